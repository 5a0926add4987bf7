"""An article as a person would read it: without its markup, and with what that hid set apart."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from triage.features import markup, styles, tags
from triage.features.alphabet import NEWEST

PARAGRAPH, LINE = "\u2029", "\u2028"
CODE, CELLS, LINES = ("script", "style"), ("td", "th"), ("br", "li", "tr", "dd", "dt")
COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)
HOST = r"(?: \[[\w.-]+\])?"
END_CHARACTERS = 40  # by which a long phrase is found
Span = tuple[int, int]


class Readable(NamedTuple):
    text: str
    hidden: list[str]


def _spaced(text: str, *, keeps_lines: bool) -> str:
    text = re.sub(r"\n[ \t\r]*\n", PARAGRAPH, text)
    text = re.sub(r"[ \t\r\n]+", " ", text.replace("\n", LINE if keeps_lines else " "))

    def gap(found: re.Match[str]) -> str:
        return "\n\n" if PARAGRAPH in found[0] else "\n"

    return re.sub(f" ?[{LINE}{PARAGRAPH}][ {LINE}{PARAGRAPH}]*", gap, text).strip()


def _of_html(source: bytes) -> Readable:
    from selectolax.lexbor import LexborHTMLParser

    tree, hidden = LexborHTMLParser(b"<body>" + source), list[str]()
    assert tree.body
    unseen = [node.text_lexbor() for node in tree.css(",".join({*markup.UNSEEN} - {*CODE}))]
    tree.strip_tags(markup.UNSEEN)
    for link in tree.css("a[href]"):
        if host := markup.host(link.attrs.get("href") or ""):
            link.insert_child(f" [{host}]")
    styles.remove_hidden(tree, hidden)
    keeps_lines = not tree.css_first("p, br, div") or bool(tree.css_first("pre"))
    for node in tree.body.css(",".join({*tags.BLOCKS.split()} - {"html", "body", *CELLS})):
        for insert in (node.insert_before, node.insert_after):
            insert(LINE if node.tag in LINES else PARAGRAPH)
    return Readable(
        _spaced(tree.body.text_lexbor(), keeps_lines=keeps_lines), hidden[::-1] + unseen
    )


def of(received: str) -> Readable:
    source = markup.for_the_parser(received, NEWEST) if "<" in received else None
    text, hidden = _of_html(source) if source else (markup.visible_text(received, NEWEST), [])
    comments = [one for one in COMMENT.findall(received) if f"<!--{one[:20]}" not in text]
    return Readable(text, [*filter(None, (" ".join(one.split()) for one in hidden + comments))])


def _pattern(phrase: str) -> str:
    return rf"{HOST}\s*".join(map(re.escape, phrase.split()))


def places(spans: Iterable[Span], received: str, text: str) -> Iterator[Span]:
    """Where these spans of the text as received are in its readable `text`."""
    for start, end in spans:
        if text == received:
            yield start, end
        elif phrase := html.unescape(re.sub(r"</?\w[^<>]*>", "", received[start:end])).strip():
            earlier = received.count(received[start:end], 0, start)
            opening = re.finditer(_pattern(phrase[:END_CHARACTERS]), text)
            for first in list(islice(opening, earlier + 1))[-1:]:
                closing = re.compile(_pattern(phrase[-END_CHARACTERS:]))
                last = closing.search(text, first.start(), first.start() + 3 * (end - start) + 200)
                yield first.start(), (last or first).end()
