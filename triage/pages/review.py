"""A batch as one page to review in. review.js has its behaviour, and gets only JSON from here."""

import base64
import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from importlib import resources
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from triage.pages import readable
from triage.pages.readable import Span
from triage.settings import Settings
from triage.tables import CONFIRM_GOOD

OPENING = re.compile(rb"<!doctype html>\n<!-- triage batch (\d+) -->")
PIECE, OPENING_CHARACTERS, LONGEST_ASIDE = 2000, 80, 5000  # characters
CONTEXT, MOST_COMPARED = 60, 3000  # characters round a change; and tokens that are aligned
TOKEN = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.")
Piece = tuple[str, str]  # its text, and the tag that shows it, if any


def _cut(text: str, length: int = LONGEST_ASIDE) -> str:
    return text if len(text) <= length else text[:length] + "…"


def _pieces(text: str, spans: Sequence[Span]) -> list[Piece]:
    """They are short, so that the page can show a giant text a part at a time."""
    edges = {*range(0, len(text), PIECE), len(text), *(min(n, len(text)) for s in spans for n in s)}
    return [
        (text[start:end], "mark" if any(first <= start < last for first, last in spans) else "")
        for start, end in pairwise(sorted(edges))
    ]


def _in_common(old: list[str], new: list[str]) -> int:
    """At their start."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _changes(before: str, after: str) -> Iterator[Piece]:
    old, new = TOKEN.findall(before), TOKEN.findall(after)
    head = _in_common(old, new)
    tail = _in_common(old[head:][::-1], new[head:][::-1])
    start, end = "".join(new[:head]), "".join(new[len(new) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    steps: Any = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MOST_COMPARED:
        steps = SequenceMatcher(None, old, new).get_opcodes()
    yield "…" * (len(start) > CONTEXT) + start[-CONTEXT:], ""
    for step, *bounds in steps:
        gone, come = "".join(old[slice(*bounds[:2])]), "".join(new[slice(*bounds[2:])])
        if step != "equal":
            yield from ((_cut(gone), "del"), (_cut(come), "ins"))
        else:
            yield f"{come[:CONTEXT]} … {come[-CONTEXT:]}" if len(come) > 3 * CONTEXT else come, ""
    yield _cut(end, CONTEXT), ""


def _lead(row: Mapping[str, Any], text: str, spans: Sequence[Span]) -> int:
    """Where to open it. An article that is good, or too thin, is so as a whole."""
    reasons = row["reasons"] or ""
    is_thin = reasons.startswith("“length") and len(text) < LONGEST_ASIDE
    if row["queue"] == CONFIRM_GOOD or is_thin or not spans:
        return 0
    wordy = (start for start, end in spans if any(map(str.isalnum, text[start:end])))
    return min(next(wordy, spans[0][0]), len(text))


def _article(row: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    text, hidden = readable.of(row["text"])
    given = ((one["start"], one["end"]) for one in row.get("highlights") or ())
    spans = list(readable.places(given, row["text"], text))
    pieces, starts = _pieces(text, spans), [0]
    for piece, _ in pieces:
        starts.append(starts[-1] + len(piece))
    earlier = row.get("earlier_text")
    return {
        **{name: row.get(name) for name in ("article_id", "queue", "score", "reasons")},
        "copies": row.get("identical_copies"),
        "columns": [(name, _cut(row[name], 500)) for name in columns if row[name]],
        "pieces": pieces,
        "lead": starts.index(_lead(row, text, spans)),
        "length": len(text),
        "hidden": _cut("\n\n".join(hidden)),
        "changes": earlier and [one for one in _changes(readable.of(earlier).text, text) if one[0]],
    }


def _data(value: object) -> str:
    """No text can end the element, or start a comment in it."""
    content = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
    return f'<script type="application/json">{content}</script>\n'


def _source(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def write(
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str],
    batch_id: int,
    reviewer: str | None,
    settings: Settings,
    path: Path,
) -> None:
    """`columns` are shown beside each text. The script precedes the articles, so that the first
    one shows while the browser still reads the others."""
    index, articles = [], path.with_suffix(".articles")
    with articles.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            file.write(_data(article := _article(row, columns)))
            start = "".join(text for text, _ in article["pieces"][:12])[: 2 * OPENING_CHARACTERS]
            index.append((row["review_id"], " ".join(start.split())[:OPENING_CHARACTERS]))
    style, script = _source("review.css"), _source("review-words.js") + _source("review.js")
    batch: dict[str, Any] = {"id": batch_id, "reviewer": reviewer, "items": index}
    batch |= {"grades": settings.labels.in_use, "grounds": settings.review.grounds}
    opening = _source("review.html").format(
        batch=batch_id,
        style=style,
        script=script,
        style_hash=_allowed(style),
        script_hash=_allowed(script),
        data=_data(batch),
    )
    with path.open("wb") as page, articles.open("rb") as rest:
        page.write(opening.encode())
        shutil.copyfileobj(rest, page)
        page.write(b"<i></i></div>\n")
    articles.unlink()


def batch_of(start: bytes) -> int | None:
    """The batch's number, if a file that starts so is such a page."""
    return int(found[1]) if (found := OPENING.match(start)) else None
