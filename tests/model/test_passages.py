import random

import numpy as np
import pandas as pd
import pytest

import triage
from tests.conftest import sample


@pytest.fixture(scope="module")
def pages(model):
    """Harmless pages, and the same with a bad text in the middle."""
    rng, texts = random.Random(0), sample(1500, 5).text
    scores = model.score(texts)
    harmless, bad = list(texts[scores > 0.5]), list(texts[scores < 0.1])
    parts = [(rng.sample(harmless, 20), rng.choice(bad)) for _ in range(100)]
    return [(" ".join(own), " ".join([*own[:9], one, *own[9:]]), one) for own, one in parts]


def test_buried_text_is_found_and_harmless_pages_pass(model, pages):
    harmless, buried, _ = zip(*pages, strict=True)
    # Generated texts borrow each other's sentences; benchmarks/robustness.py has real ones.
    assert (model.score(buried) < 0.1).mean() >= 0.5
    assert (model.score(harmless) < 0.1).mean() <= 0.03


def test_the_passage_leads_the_reasons_which_add_up(cli, model, pages):
    _, page, bad = min(pages, key=lambda one: model.score([one[1]])[0])
    explained = model.explain(page)
    logit = sum(part["contribution"] for part in explained["parts"])
    assert 1 / (1 + np.exp(-logit)) == pytest.approx(explained["score"], rel=1e-3)
    cli.score({"text": [page]})
    cli("review", "export", "b.parquet", "--queue", "confirm_bad")
    [item] = pd.read_parquet("b.parquet").itertuples()
    lead, start = item.highlights[0], page.index(bad)
    assert lead["start"] < start + len(bad)
    assert start < lead["end"]
    assert "length" not in item.reasons


def test_reasons_are_quoted_from_the_text_as_received(model):
    text = "<p>馬上點擊，免費領取紅包！</p> <b>M1racle</b> PILLS, buy today! Miracle pills"
    parts = [part for part in model.explain(text)["parts"] if "start" in part]
    assert len({part["feature"] for part in parts}) == len(parts) > 2
    for part in parts:
        assert text[part["start"] : part["end"]].replace("</b>", "") == part["feature"]


def test_where_bad_means_thin_no_passage_counts():
    rng, words = random.Random(0), [f"word{chr(97 + n % 26)}{n}x" for n in range(300)]
    sizes = {"good": 200, "bad": 15}
    rows = [(" ".join(rng.choices(words, k=sizes[grade])), grade) for grade in [*sizes] * 250]
    model = triage.train(pd.DataFrame(rows, columns=["text", "label"]))
    assert model.score([rows[0][0]])[0] > 0.9
