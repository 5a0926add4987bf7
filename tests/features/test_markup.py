import random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from triage.features import markup, tags
from triage.features.alphabet import NEWEST


def seen(one):
    return markup.visible_text(one, NEWEST)


PAGE = """<!DOCTYPE html><html><head><title>x</title><style>p {}</style></head><body>
<h1>Mira<b>cle</b></h1><p>pills&nbsp;&amp; <a href="https://Spam.example/a?b">more</a><br>today</p>
<script>var a = "<p>";</script><!-- hidden --></body></html>"""


def test_html_is_scored_on_what_a_reader_sees_and_queued_as_received(cli):
    cli.score({"text": [PAGE, "Miracle pills & more today spam.example"]})
    assert cli.table("scores").score.nunique() == 1
    assert PAGE in cli.table("audit").text.tolist()


@pytest.mark.parametrize(
    "text", ["if a<b and c>d", "I <3 you > them", "<user> said", "[[a]] [[b]]<br />c", "x <a y"]
)
def test_a_stray_bracket_is_text(text):
    assert seen(text) == text


PIECES = ["<", "</", ">", "/", " ", "=", "[[", "好", "&", "p", "BR", "a", "div", "ref", "!doctype"]
PIECES += ["</b>", "<br>", "<a h=", "<!--", "-->", "&amp;", "&eacute;", " hidden", "title"]
PIECES += ["<table>", "<td>", "<form>", "</object>", "<object>", "<svg>", "<select>", "<frameset>"]
PIECES += ['<a href="//a.example">', "<template>", "</template>", "<b>", "</body>"]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join)))
def test_a_text_is_rendered_alike_in_any_batch(texts):
    assert markup.visible(pa.array(texts, pa.string()), NEWEST).to_pylist() == list(
        map(seen, texts)
    )


@pytest.mark.parametrize(
    "hidden",
    [
        "<div hidden>no</div>",
        '<p STYLE="color: red; Display : none">no <b hidden>no</b></p>',
        "<span style='visibility:hidden'>no</span>",
        '<i style="font-size:0.0px">no</i>',
        "<!-- no -->",
        '<div style="opacity:0">no</div>',
        '<b style="display:none !important;display:block">no</b>',
        '<b style="font-size:0">no<i style="font-size:2em">no</i></b>',
        '<b style="display:&#110;one">no</b><b style="display:/* */none">no</b>',
    ],
)
@pytest.mark.parametrize("before", ["", "[[a]] {{b}} "])
def test_hidden_text_does_not_count(before, hidden):
    assert seen(f"{before}Buy {hidden} now").split() == f"{before}Buy now".split()


@pytest.mark.parametrize(
    "shown", ["x<y so", "a<b and c>d", "the <title> tag", "a <script> tag", "<textarea>", "<!-- so"]
)
def test_visible_text_stays(shown):
    assert seen(f"{shown} Buy<br>now").split() == f"{shown} Buy now".split()
    assert seen('<i style="font-size:0.8em">Buy</i>') == "Buy"


@pytest.mark.parametrize(
    "page",
    [
        '<div style="font-size:0">no<p><span style="font-size:16px">Buy</span></p></div>',
        '<div style="visibility:hidden">no<p style="visibility:visible">Buy</p></div>',
        '<p style="display:none;display:block">Buy</p><video>no</video>',
        '<p hidden style="display:block;opacity:0.5">Buy</p>',
    ],
)
def test_a_style_that_is_undone_hides_nothing(page):
    assert seen(page).split() == ["Buy"]


def test_entities_need_no_tags():
    assert seen("&#102&#x72ee") == "f\u72ee"
    assert seen("&#102;ree&nbsp;caf&eacute; &amp; R&D") == "free café & R&D"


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
    assert seen(html).split() == page.body.text().split()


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
    assert seen(f'<a href="{href}">x</a><a>y</a>').split() == f"xy {host}".split()


def test_html_too_deep_to_parse_quickly_is_text():
    fits, deep = ("<div>" * depth + "x" for depth in (tags.DEEPEST, tags.DEEPEST + 1))
    assert seen(fits).split() == ["x"]
    assert seen(deep) == deep


@pytest.mark.parametrize(
    ("piece", "end"), [("<!--", "-->"), ("<title></b>", "</title>"), ('<a =" ="', ">")]
)
def test_no_markup_takes_quadratic_time(piece, end):
    """It would take hours, and meet the tests' timeout."""
    assert seen(f"<p>Buy{piece * 400_000}{end}").split()[0].startswith("Buy")


def test_no_page_changes_how_its_neighbours_are_read():
    rng, whole = random.Random(0), [piece for piece in PIECES if piece.endswith(">")] + ["x", "y"]
    for _ in range(400):
        pages = ["<p>" + "".join(rng.choices(whole, k=rng.randrange(5))) for _ in range(3)]
        assert markup.visible(pa.array(pages), NEWEST).to_pylist() == list(map(seen, pages))
