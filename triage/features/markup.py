"""What a reader sees of an HTML article, and where its links lead."""

import html
import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.compiled import Flags
from triage.features import strings, tags, text
from triage.features.alphabet import Reading
from triage.features.text import Buffers

UNSEEN = tags.UNSEEN.split()
HIDING = re.compile(
    r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden|font(-size)?\s*:\s*0*\.?0+(?![\d.]))",
    re.IGNORECASE,
)
# The parser takes and drops the GIL for each page, so two threads at it are slower than one.
_parsing = threading.Lock()


@lru_cache(maxsize=1 << 14)
def _host(origin: str) -> str:
    try:
        return urlsplit(origin.strip()).hostname or ""
    except ValueError:
        return ""


def _is_hidden(attributes: Mapping[str, str | None]) -> bool:
    return "hidden" in attributes or bool(HIDING.search(attributes.get("style") or ""))


def _parsed(pages: list[bytes], found: list[int]) -> list[str]:
    from selectolax.lexbor import LexborHTMLParser

    seen = []
    for source, has in zip(pages, found, strict=True):
        page = LexborHTMLParser(source)
        if has & tags.HIDES:
            page.strip_tags(UNSEEN)
        if has & tags.STYLED:
            styled = page.css("[hidden], [style]")
            for node in reversed([node for node in styled if _is_hidden(node.attributes)]):
                node.decompose()
        parts = [body.text_lexbor() if (body := page.body) else ""]
        for link in page.tags("a") if has & tags.LINKS else ():
            href = link.attrs.get("href") or ""
            end = href.find("/", href.find("//") + 2)
            parts.append(_host(href[:end] if end > 0 else href))
        seen.append(" ".join(parts))
    return seen


def _unescaped(texts: list[bytes]) -> list[str]:
    return [html.unescape(one.decode(errors="replace")) for one in texts]


def rendered(texts: Buffers, reading: Reading) -> tuple[Flags, pa.Array | None]:
    """Which of the texts have markup, and what a reader sees of those, if there are any."""
    data, offsets = texts
    found, ends = np.empty((2, len(offsets) - 1), np.int64)
    # Untouched room is free, and Arrow's pool spares the page faults of the rest.
    out = np.frombuffer(
        pa.allocate_buffer(tags.GROWTH * int(offsets[-1] - offsets[0]) + 8), np.uint8
    )
    tags.tidy(data, offsets, reading == Reading.LITERAL, found, out, ends)
    has_markup = found > 0
    if not has_markup.any():
        return has_markup, None
    found, starts = found[has_markup], np.append(0, ends[has_markup])
    seen = pa.LargeStringArray.from_buffers(len(found), pa.py_buffer(starts), pa.py_buffer(out))

    def copies(chosen: Flags) -> list[bytes]:
        spans = zip(starts[:-1][chosen].tolist(), starts[1:][chosen].tolist(), strict=True)
        return [out[start:end].tobytes() for start, end in spans]

    if (escaped := found & tags.ENTITIES > 0).any():
        seen = pc.replace_with_mask(seen, escaped, pa.array(_unescaped(copies(escaped)), seen.type))
    if (hard := found & tags.PARSE > 0).any():
        pages = copies(hard)
        with _parsing:
            parsed = pa.array(_parsed(pages, found[hard].tolist()), seen.type)
        seen = parsed if hard.all() else pc.replace_with_mask(seen, hard, parsed)
    return has_markup, seen


def visible(texts: strings.Strings, reading: Reading) -> pa.Array:
    texts = strings.whole(texts)
    has_markup, seen = rendered(strings.buffers(texts), reading)
    return texts if seen is None else pc.replace_with_mask(texts, has_markup, seen.cast(texts.type))


def visible_text(one: str, reading: Reading) -> str:
    seen = rendered(text.of_one(one), reading)[1] if "<" in one or "&" in one else None
    return one if seen is None else seen[0].as_buffer().to_pybytes().decode(errors="replace")
