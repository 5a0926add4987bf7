"""What a reader sees of an HTML article, and where its links lead."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.features import strings

_BLOCKS = (
    "address article aside blockquote body br center dd details div dl dt figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr html li main nav ol option p pre section summary table td th "
    "title tr ul"
).replace(" ", "|")
_TAGS = f"{_BLOCKS}|a|b|code|em|font|head|i|iframe|s|script|small|span|strong|style|sub|sup|u"
# These patterns run in both RE2 and re. An end tag, a tag that needs none, or a start tag at the
# very start makes a text HTML; a stray < does not.
_TAG = rf"(?i)<(?:/(?:{_TAGS})\s*>|[bh]r\s*/?>|(?:a|img)\s[^<>]*=)"
_OPENING = (
    r"(?i)^\s*<(?:!doctype\s+html|(?:html|head|body|div|p|article|section|h[1-6])(?:>|\s[^<>]*=))"
)
# Wiki markup borrows a few tags, and a parser would swallow parts of the rest.
_WIKI = r"\[\[|\{\{|</ref>"
_IS_TAG, _IS_OPENING, _IS_WIKI = (re.compile(one, re.ASCII) for one in (_TAG, _OPENING, _WIKI))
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
        _IS_OPENING.match(text) or (_IS_TAG.search(text) and not _IS_WIKI.search(text))
    ):
        return _rendered(text)
    return text


def visible(texts: strings.Strings) -> pa.Array:
    """`visible_text` of a whole column, which looks at few texts one by one."""
    texts = strings.whole(texts)
    data, starts = strings.buffers(texts)
    if not (data[starts[0] : starts[-1]] == ord("<")).any():
        return texts
    opening = pc.match_substring_regex(texts, _OPENING).to_numpy(zero_copy_only=False)
    tagged = np.flatnonzero(pc.match_substring_regex(texts, _TAG).to_numpy(zero_copy_only=False))
    wiki = pc.match_substring_regex(texts.take(tagged), _WIKI).to_numpy(zero_copy_only=False)
    is_html = opening.copy()
    is_html[tagged[~wiki]] = True
    if not is_html.any():
        return texts
    rendered = [_rendered(html) for html in texts.filter(is_html).to_pylist()]
    return pc.replace_with_mask(texts, is_html, pa.array(rendered, texts.type))
