import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.features import markup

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


@given(
    st.lists(
        st.lists(st.sampled_from(["<", "p", ">", "</b>", "<br>", "[[", " ", "好", "<a h="])).map(
            "".join
        )
    )
)
def test_a_column_is_rendered_as_its_texts_are(texts):
    assert markup.visible(pa.array(texts, pa.string())).to_pylist() == list(
        map(markup.visible_text, texts)
    )
