"""What a reader sees of an HTML article, and where its links lead."""

import threading
from functools import lru_cache
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.compiled import Flags
from triage.features import strings, tags, text
from triage.features.text import Buffers

UNSEEN = tags.UNSEEN.split()
# The parser takes and drops the GIL for each page, so two threads at it are slower than one.
_parsing = threading.Lock()


@lru_cache(maxsize=1 << 14)
def _host(origin: str) -> str:
    try:
        return urlsplit(origin.strip()).hostname or ""
    except ValueError:
        return ""


def _parsed(pages: list[bytes], found: list[int]) -> list[str]:
    from selectolax.lexbor import LexborHTMLParser

    seen = []
    for html, has in zip(pages, found, strict=True):
        page = LexborHTMLParser(html)
        if has & tags.HIDES:
            page.strip_tags(UNSEEN)
        parts = [body.text_lexbor() if (body := page.body) else ""]
        for link in page.tags("a") if has & tags.LINKS else ():
            href = link.attrs.get("href") or ""
            end = href.find("/", href.find("//") + 2)
            parts.append(_host(href[:end] if end > 0 else href))
        seen.append(" ".join(parts))
    return seen


def rendered(texts: Buffers) -> tuple[Flags, pa.Array | None]:
    """Which of the texts are HTML, and what a reader sees of those, if there are any."""
    data, offsets = texts
    found, ends = np.empty((2, len(offsets) - 1), np.int64)
    out = np.empty(2 * (offsets[-1] - offsets[0]), np.uint8)  # untouched room costs nothing
    tags.space_out(data, offsets, found, out, ends)
    is_html = found > 0
    if not is_html.any():
        return is_html, None
    found, starts = found[is_html], np.append(0, ends[is_html])
    spaced = pa.LargeStringArray.from_buffers(len(found), pa.py_buffer(starts), pa.py_buffer(out))
    hard = found & tags.PARSE > 0
    if not hard.any():
        return is_html, spaced
    pages = [out[a:b].tobytes() for a, b in zip(starts[:-1][hard], starts[1:][hard], strict=True)]
    with _parsing:
        seen = pa.array(_parsed(pages, found[hard].tolist()), spaced.type)
    return is_html, seen if hard.all() else pc.replace_with_mask(spaced, hard, seen)


def visible(texts: strings.Strings) -> pa.Array:
    texts = strings.whole(texts)
    is_html, seen = rendered(strings.buffers(texts))
    return texts if seen is None else pc.replace_with_mask(texts, is_html, seen.cast(texts.type))


def visible_text(one: str) -> str:
    seen = rendered(text.of_one(one))[1] if "<" in one else None
    return one if seen is None else seen[0].as_buffer().to_pybytes().decode(errors="replace")
