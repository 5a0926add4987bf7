import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from triage.features import markup, strings, tags

PAGE = """<!DOCTYPE html><html><head><title>x</title><style>p {}</style></head><body>
<h1>Mira<b>cle</b></h1><p>pills&nbsp;&amp; <a href="https://Spam.example/a?b">more</a><br>today</p>
<script>var a = "<p>";</script><!-- hidden --></body></html>"""


def test_html_is_scored_on_what_a_reader_sees_and_queued_as_received(cli):
    cli.score({"text": [PAGE, "Miracle pills & more today spam.example"]})
    assert cli.table("scores").score.nunique() == 1
    assert PAGE in cli.table("audit").text.tolist()


@pytest.mark.parametrize(
    "text", ["if a<b and c>d", "I <3 you > them", "<user> said", "[[a]] b<br />c", "x <a y"]
)
def test_a_stray_bracket_is_text(text):
    assert markup.visible_text(text) == text


def either(names):
    return f"(?:{'|'.join(names.split())})"


BARE = r" */?>"
IS_TAG = rf"</{either(f'{tags.BLOCKS} {tags.INLINE}')}{BARE}|<[bh]r{BARE}|<(a|img) [^<>]*="
IS_OPENING = rf" *<(!doctype(?![\w!-])|{either(tags.OPENINGS)}({BARE}| [^<>]*=))"
IS_WIKI = rf"\[\[|\{{\{{|</ref{BARE}"
PIECES = ["<", "</", ">", "/", " ", "=", "[[", "好", "&", "p", "BR", "a", "div", "ref", "!doctype"]
PIECES += ["</b>", "<br>", "<a h=", "blockquote", "blockquotes", "1"]


@settings(max_examples=500)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join)))
def test_a_text_is_html_if_it_opens_like_a_page_or_has_a_tag_and_is_not_wiki_markup(texts):
    def has(pattern, one, how=re.search):
        return bool(how(pattern, one, re.I | re.ASCII))

    is_html, _ = markup.rendered(strings.buffers(pa.array(texts, pa.string())))
    assert is_html.tolist() == [
        has(IS_OPENING, one, re.match) or (has(IS_TAG, one) and not has(IS_WIKI, one))
        for one in texts
    ]
    column = markup.visible(pa.array(texts, pa.string()))
    assert column.to_pylist() == list(map(markup.visible_text, texts))


def element(inside):
    names = st.sampled_from(["p", "div", "b", "span", "blockquote", "template", "SECTION"])
    return st.builds(
        "<{0}{1}>{2}</{0}>".format,
        names,
        st.sampled_from(["", " ", ' title="a <p> b"']),
        st.lists(inside, max_size=3).map("".join),
    )


LEAVES = ["a", "好", " ", "&lt;p&gt;", "<br />", "<hr>", "<!-- <p> -->", "<script>'<br>'</script>"]


@given(st.recursive(st.sampled_from(LEAVES), element))
def test_words_part_where_the_parsers_tree_has_a_block(body):
    html = f"<div>x{body}y</div>"
    page = LexborHTMLParser(html)
    page.strip_tags(markup.UNSEEN)
    for block in page.body.css(",".join(tags.BLOCKS.split())):
        block.insert_before(" ")
        block.insert_after(" ")
    assert markup.visible_text(html).split() == page.body.text().split()


@pytest.mark.parametrize(
    ("href", "host"),
    [
        (" HTTPS://user@A.example:80/b//c ", "a.example"),
        ("//a.example?b=/c", "a.example"),
        ("/b?to=https://a.example/", ""),
        ("http://[broken/", ""),
        ("mailto:a@b.example", ""),
    ],
)
def test_a_link_adds_its_host(href, host):
    assert markup.visible_text(f'<a href="{href}">x</a><a>y</a>').split() == f"xy {host}".split()


def test_html_too_deep_to_parse_quickly_is_text():
    fits, deep = ("<div>" * depth + "x" for depth in (tags.DEEPEST, tags.DEEPEST + 1))
    assert markup.visible_text(fits).split() == ["x"]
    assert markup.visible_text(deep) == deep
