"""What a reader sees of an HTML article, and where its links lead."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.compiled import Bytes, Flags, Ints, kernel, u64
from triage.features import strings

_BLOCKS = (
    "address article aside blockquote body br center dd details div dl dt figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr html li main nav ol option p pre section summary table td th "
    "title tr ul"
).replace(" ", "|")
_TAGS = f"{_BLOCKS}|a|b|code|em|font|head|i|iframe|s|script|small|span|strong|style|sub|sup|u"
# An end tag, a tag that needs none, or a page's first tag makes a text HTML; a stray < does not.
_IS_TAG = re.compile(rf"<(?:/(?:{_TAGS})\s*>|[bh]r\s*/?>|(?:a|img)\s[^<>]*=)", re.I)
_IS_OPENING = re.compile(
    r"\s*<(?:!doctype\s+html|(?:html|head|body|div|p|article|section|h[1-6])(?:>|\s[^<>]*=))", re.I
)
# Wiki markup borrows a few tags, and a parser would swallow parts of the rest.
_IS_WIKI = re.compile(r"\[\[|\{\{|</ref>")
_NESTING = re.compile(
    r"<(/?)(?!(?:p|br|hr|li|img|t[dhr]|d[dt]|option|meta|link|input)\b)[a-z]", re.I
)
UNSEEN = ["script", "style", "template", "noscript", "iframe", "title"]
DEEPEST = 2000  # parsing takes time in the square of the depth, so deeper text stays as it is


def _too_deep(html: str) -> bool:
    if html.count("<") <= DEEPEST:
        return False
    steps = np.cumsum([-1 if closing else 1 for closing in _NESTING.findall(html)] or [0])
    return (steps - np.minimum.accumulate(np.minimum(steps, 0))).max() > DEEPEST


def _rendered(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    if _too_deep(html):
        return html
    page = LexborHTMLParser(html)
    page.strip_tags(UNSEEN)
    for block in page.css(_BLOCKS.replace("|html", "").replace("|body", "").replace("|", ",")):
        block.insert_before(" ")
        block.insert_after(" ")
    hosts = []
    for link in page.css("a[href]"):
        with suppress(ValueError):
            hosts.append(urlsplit((link.attributes["href"] or "").strip()).hostname or "")
    return " ".join([page.body.text() if page.body else "", *hosts])


def visible_text(text: str) -> str:
    if "<" in text and (
        _IS_OPENING.match(text) or (not _IS_WIKI.search(text) and _IS_TAG.search(text))
    ):
        return _rendered(text)
    return text


@kernel
def _suspects(data: Bytes, offsets: Ints, out: Flags) -> None:
    """Mark every text that `visible_text` might change, and few others."""
    for row in range(len(out)):
        start, end = u64(offsets[row]), u64(offsets[row + 1])
        found = np.uint8(0)
        for at in range(start + u64(1), end):
            before, byte = data[at - u64(1)], data[at]
            doubled = (before == byte) & ((byte == 0x5B) | (byte == 0x7B))  # [[ or {{
            found = np.uint8(found | np.uint8(before == 0x3C) | np.uint8(doubled) * np.uint8(2))
        while start < end and not 0x20 < data[start] < 0x80:  # whatever may be white space
            start += u64(1)
        out[row] = found == 1 or (found == 3 and data[start] == 0x3C)


def visible(texts: strings.Strings) -> pa.Array:
    """`visible_text` of a whole column."""
    texts, suspect = strings.whole(texts), np.empty(len(texts), bool)
    _suspects(*strings.buffers(texts), suspect)
    received = texts.filter(suspect).to_pylist() if suspect.any() else []
    seen = list(map(visible_text, received))
    if seen == received:
        return texts
    return pc.replace_with_mask(texts, suspect, pa.array(seen, texts.type))
