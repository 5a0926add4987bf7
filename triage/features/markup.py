"""What a reader sees of an HTML article, and where its links lead."""

import html
import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa

from triage.compiled import Flags, Ints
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


class Layer(NamedTuple):
    """What a reader sees of some of the texts. A later layer replaces those that it `skips`."""

    rows: Ints
    texts: pa.Array
    skips: Flags


def rendered(texts: Buffers, reading: Reading) -> list[Layer]:
    """For the texts that have markup. The first layer has them all."""
    data, offsets = texts
    found, ends = np.empty((2, len(offsets) - 1), np.int64)
    # Untouched room is free, and Arrow's pool spares the page faults of the rest.
    room = pa.allocate_buffer(tags.GROWTH * int(offsets[-1] - offsets[0]) + 8)
    out = np.frombuffer(room, np.uint8)
    tags.tidy(data, offsets, reading == Reading.LITERAL, found, out, ends)
    if not len(rows := np.flatnonzero(found)):
        return []
    found, starts = found[rows], np.append(0, ends[rows])
    tidied = pa.LargeStringArray.from_buffers(len(rows), pa.py_buffer(starts), room)
    escaped, hard = found & tags.ENTITIES > 0, found & tags.PARSE > 0
    layers = [Layer(rows, tidied, escaped | hard)]

    def copies(chosen: Flags) -> list[bytes]:
        spans = zip(starts[:-1][chosen].tolist(), starts[1:][chosen].tolist(), strict=True)
        return [out[start:end].tobytes() for start, end in spans]

    if layers[0].skips.any():
        pages, seen = copies(hard), _unescaped(copies(escaped))
        with _parsing:
            seen += _parsed(pages, found[hard].tolist()) if pages else ()
        redone = np.concatenate([rows[escaped], rows[hard]])
        layers.append(Layer(redone, pa.array(seen, tidied.type), np.zeros(len(seen), bool)))
    return layers


def visible(texts: strings.Strings, reading: Reading) -> pa.Array:
    texts = strings.whole(texts)
    if not (layers := rendered(strings.buffers(texts), reading)):
        return texts
    places, parts = np.arange(len(texts)), [texts]
    for layer in layers:
        places[layer.rows] = sum(map(len, parts)) + np.arange(len(layer.rows))
        parts.append(layer.texts.cast(texts.type))
    return pa.concat_arrays(parts).take(places)


def visible_text(one: str, reading: Reading) -> str:
    layers = rendered(text.of_one(one), reading) if "<" in one or "&" in one else []
    return layers[-1].texts[0].as_buffer().to_pybytes().decode(errors="replace") if layers else one
