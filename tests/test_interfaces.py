"""A row's result depends neither on its batch nor on the interface."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import triage
from tests.conftest import sample
from triage.ingest import reader
from triage.ingest.formats import frames

SETTINGS = """[input]
articles = ["a.jsonl"]
[features]
numeric = ["views"]
categorical = ["language"]
[routing]
impact = "views"
[training]
resampling = "none"
"""
VIEWS = [1.234, 7, "1.234", "1,5", "1,200", "inf", "n/a", None, "1 200", "12"]
TEXTS = ["", " ", "<p>Buy <b>pills</b></p>", "half \ud83d", "\x1c", "7"]


@pytest.fixture(scope="module")
def with_views(labelled):
    frame = labelled[:400].assign(views=np.where(labelled.label[:400] == "bad", 1.3, 900))
    model = triage.train(frame, {"features": {"numeric": ["views"], "categorical": ["language"]}})
    return model.with_category("zh", frame.assign(category=frame.language))


def random_rows(seed):
    rng, frame = random.Random(seed), sample(60, seed).drop(columns="label").astype(object)
    frame["text"] = pd.Series(
        [rng.choice([text] * 20 + TEXTS) for text in frame.text], dtype=object
    )
    return frame.assign(views=pd.Series(rng.choices(VIEWS, k=60), dtype=object))


def results(frame):
    """By id, for the rows that were scored."""
    columns = ["score", "route", "category", "category_scores", "priority"]
    found = frame[frame.score.notna()].set_index("article_id")[columns]
    return found.astype(object).where(found.notna(), None).to_dict("index")


@pytest.fixture
def prepared(bare, with_views, request):
    bare.settings(SETTINGS)
    with_views.save("workspace")
    rows = random_rows(request.param)
    lines = (json.dumps(row) + "\n" for row in rows.to_dict("records"))
    (bare.folder / "a.jsonl").write_text("".join(lines))
    return triage.load_model(settings="triage.toml"), rows


def stored(cli):
    queued = pd.concat([cli.table("confirm_good"), cli.table("confirm_bad")])
    return results(cli.table("scores").merge(queued[["article_id", "priority"]], how="left"))


@pytest.mark.parametrize("prepared", range(3), indirect=True)
def test_batches_the_api_and_the_command_line_agree(bare, prepared, monkeypatch):
    model, rows = prepared
    routed = model.route(rows)
    assert set(routed.route) == {"confirm_good", "confirm_bad", "pass", "rejected"}
    np.testing.assert_array_equal(model.score(rows), routed.score)
    bare("score")
    assert stored(bare) == results(routed)
    assert sorted(bare.table("rejected").reason) == sorted(routed.reason.dropna())
    monkeypatch.setattr(reader, "BATCH_ROWS", 1)
    for size in (1, 7):
        monkeypatch.setattr(frames, "ROWS_AT_ONCE", size)
        assert results(model.route(rows.sample(frac=1, random_state=size))) == results(routed)


@pytest.mark.slow
@pytest.mark.xdist_group("prefect")
@pytest.mark.parametrize("prepared", [3], indirect=True)
def test_the_flow_agrees_with_them(bare, prepared, server):
    model, rows = prepared
    assert bare.process("run", env=server.environment).status == 0
    assert stored(bare) == results(model.route(rows))


def test_any_number_of_texts_score_alike_whatever_a_category_needs(model, with_views, tmp_path):
    with_views.save(tmp_path)
    model.save(tmp_path)  # reads only text, and its category more
    loaded, texts = triage.load_model(tmp_path), [*sample(30, 3).text, *TEXTS]
    one_by_one = [loaded.score([text])[0] for text in texts]
    np.testing.assert_array_equal(loaded.score(texts), one_by_one)
    np.testing.assert_array_equal(model.score(texts), one_by_one)
    np.testing.assert_array_equal(loaded.score(pd.DataFrame({"text": texts[:30]})), one_by_one[:30])
