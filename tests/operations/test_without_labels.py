from pathlib import Path

import pandas as pd
import pytest

import triage
from tests.conftest import sample
from tests.site import Site

RULE = 'rules=[{name="pills", words=["miracle pills"]}]'


@pytest.fixture
def site(bare):
    Path("workspace").mkdir()
    return Site("review.capacity=300", RULE)


def test_a_site_without_labels_gets_its_first_model(site, bare):
    days = [sample(700, seed).drop_duplicates("text") for seed in (1, 2)]
    truth = pd.concat(days).set_index("id").label
    site.drop(days[0])
    first = site.run()
    assert (first.labels_needed, first.model_id, first.confirm_good) == (200, None, 0)
    assert triage.read_table("scores").score.isna().all()
    batch = site.new_items()
    assert len(batch) == 300
    assert batch[batch.queue == "confirm_bad"].reasons.str.contains("rule pills").all()
    assert (batch.queue == "audit").sum() == 300 - (batch.queue == "confirm_bad").sum() > 200
    assert "triage run" in bare.refusal("score", "in")
    assert "no model yet" in bare.text("history", days[0].id[0])
    assert bare("find", "--words", "tram")["matches"][0]["score"] is None
    bare("report")

    batch = batch.assign(verdict=truth[batch.article_id].to_numpy())
    batch[batch.queue == "audit"][:50].to_csv("inbox/some.csv")
    edited = days[0].id.iloc[-1]
    site.drop(pd.concat([days[1], pd.DataFrame({"id": [edited], "text": ["A new text."]})]))
    assert site.run().labels_needed == site.run().labels_needed == 150
    site.agreed()

    batch.to_csv("inbox/all.csv")
    Path("in/day1.csv").rename("in/day1-old.csv")
    result = site.run()
    assert (result.labels_needed, result.trained.from_verdicts) == (None, 300)
    scores = triage.read_table("scores", run_id=result.caught_up.run_id).set_index("article_id")
    assert sorted(scores.index) == sorted(truth.index)
    model = triage.load_model()
    assert scores.score[edited] == model.score("A new text.")[0]
    assert scores.score[truth == "bad"].mean() < 0.3 < 0.7 < scores.score[truth == "good"].mean()
    waiting = {*scores.index[scores.route == "confirm_bad"]} - {*batch.article_id}
    assert {one for one, decision in site.agreed().items() if decision == "pending"} == waiting
    assert site.run().caught_up is None

    site.reopen("rules=[]")
    site.run()
    routes = triage.read_table("scores").drop_duplicates("article_id", keep="last")
    assert routes.score.notna().all()
    assert ((routes.route == "confirm_bad") == (routes.score < 0.1)).all()
    assert bare("train")["from_verdicts"] == 300


def test_init_sets_it_up(bare):
    sample(60, 1).drop(columns="label").assign(section=["a", "b"] * 30).to_csv("pile.csv")
    settings = bare("init", "pile.csv")["settings"]
    assert (settings["input"]["articles"], settings["input"]["labelled"]) == (["pile.csv"], [])
    assert settings["review"]["outbox"] == "outbox"
    assert "triage run" in bare.refusal("train")
