"""What a reader sees of an HTML article, and where its links lead."""

import html
import secrets
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa

from triage.compiled import Flags, Ints
from triage.features import strings, styles, tags, text
from triage.features.alphabet import Reading
from triage.features.text import Buffers

UNSEEN = tags.UNSEEN.split()
PAGES_A_PARSE, BYTES_A_PARSE = 64, 1 << 17  # starting the parser costs as much as a page does
# An `object` keeps open tags in, all but a form. No page can know this id, so none can forge one.
_ID = secrets.token_hex(8)
_OPEN, _CLOSE = f"<object id={_ID}><a href={_ID}></a>".encode(), b"</form></object>"


@lru_cache(maxsize=1 << 14)
def _host_of_origin(origin: str) -> str:
    try:
        return urlsplit(origin.strip()).hostname or ""
    except ValueError:
        return ""


@lru_cache(maxsize=1 << 12)
def host(href: str) -> str:
    end = href.find("/", href.find("//") + 2)
    return _host_of_origin(href[:end] if end > 0 else href)


def _parsed_together(pages: list[memoryview], has: int) -> list[str]:
    """`has` is all that was found in them. If one breaks out of its element, each goes alone."""
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    source = b"".join([piece for page in pages for piece in (_OPEN, page, _CLOSE)])
    tree = LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)
    assert tree.body
    nodes = list(tree.body.iter(include_text=True)) if len(pages) > 1 else [tree.body]
    if len(pages) > 1 and [node.id for node in nodes] != [_ID] * len(pages):
        return [_parsed_together([page], has)[0] for page in pages]
    if has & tags.HIDES:
        tree.strip_tags(UNSEEN)
    if has & tags.STYLED:
        styles.remove_hidden(tree)
    parts, page = [[node.text_lexbor()] for node in nodes], -1
    for link in tree.tags("a") if has & tags.LINKS else ():
        if (href := link.attrs.get("href") or "") == _ID:
            page += 1
        else:
            parts[page].append(host(href))
    return list(map(" ".join, parts))


def _parsed(pages: list[memoryview], found: list[int]) -> Iterator[str]:
    """The search for hidden text is slow, so a page that needs it goes alone."""
    first, size, has = 0, 0, 0
    for last, page in enumerate(pages):
        size, has = size + len(page), has | found[last]
        is_full = size >= BYTES_A_PARSE or last + 1 - first == PAGES_A_PARSE
        if is_full or last + 1 == len(pages) or (has | found[last + 1]) & tags.STYLED:
            yield from _parsed_together(pages[first : last + 1], has)
            first, size, has = last + 1, 0, 0


def _unescaped(texts: list[memoryview]) -> list[str]:
    return [html.unescape(str(one, errors="replace")) for one in texts]


class Layer(NamedTuple):
    """What a reader sees of some of the texts. A later layer replaces those that it `skips`."""

    rows: Ints
    texts: pa.Array
    skips: Flags


def _tidied(texts: Buffers, reading: Reading) -> tuple[Ints, Ints, pa.Buffer]:
    """See `tags.tidy`."""
    data, offsets = texts
    found, ends = np.empty((2, len(offsets) - 1), np.int64)
    # Untouched room is free, and Arrow's pool spares the page faults of the rest.
    room = pa.allocate_buffer(tags.GROWTH * int(offsets[-1] - offsets[0]) + 8)
    tags.tidy(data, offsets, reading == Reading.LITERAL, found, np.frombuffer(room, np.uint8), ends)
    return found, ends, room


def for_the_parser(one: str, reading: Reading) -> bytes | None:
    """None if it is not HTML."""
    [found], [end], room = _tidied(text.of_one(one), reading)
    return room[:end].to_pybytes() if found & tags.PARSE else None


def rendered(texts: Buffers, reading: Reading) -> list[Layer]:
    """For the texts that have markup. The first layer has them all."""
    found, ends, room = _tidied(texts, reading)
    if not len(rows := np.flatnonzero(found)):
        return []
    found, starts = found[rows], np.append(0, ends[rows])
    tidied = pa.LargeStringArray.from_buffers(len(rows), pa.py_buffer(starts), room)
    escaped, hard = found & tags.ENTITIES > 0, found & tags.PARSE > 0
    layers = [Layer(rows, tidied, escaped | hard)]

    def slices(chosen: Flags) -> list[memoryview]:
        whole = np.frombuffer(room, np.uint8).data
        spans = zip(starts[:-1][chosen].tolist(), starts[1:][chosen].tolist(), strict=True)
        return [whole[start:end] for start, end in spans]

    if layers[0].skips.any():
        pages, seen = slices(hard), _unescaped(slices(escaped))
        seen += _parsed(pages, found[hard].tolist())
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
