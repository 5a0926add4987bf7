import pytest
from selectolax.lexbor import LexborHTMLParser

import triage
from tests.model.test_columns import NO_TEXT, xor


def titles(page):
    return [node.text() for node in LexborHTMLParser(page).css("h3")]


def test_a_saved_model_has_its_card(trained_workspace):
    [path] = trained_workspace.glob("models/*/card.html")
    page = path.read_text("utf-8")
    expected = {
        "Precision and recall",
        "Calibration",
        "Scores and thresholds",
        "Strongest words towards bad",
    }
    assert expected <= set(titles(page))
    assert "://" not in page


@pytest.mark.parametrize("name", ["<script>$^^$</script>"])
def test_two_numeric_columns_get_a_boundary_and_their_names_stay_text(name):
    settings = {
        "features": {"numeric": [name, "y"], "crosses": [[name, "y"]]},
        "training": {"solver": "adam"},
    }
    page = triage.train(xor(0).rename(columns={"x": name}), NO_TEXT | settings).card_html()
    assert {"Decision boundary", f"Effect of {name}", "Loss by epoch"} <= set(titles(page))
    assert not LexborHTMLParser(page).css("script")
