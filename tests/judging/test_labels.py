from pathlib import Path

import pandas as pd

from tests.conftest import sample
from tests.desk import Desk
from triage.training import retraining


def test_checked_labels_are_corrected_and_decide_nothing(bare):
    truth = sample(1000, 3).query("label != 'ordinary'").drop_duplicates("text")
    given, flipped = truth.copy(), truth.index[::20]
    given.loc[flipped, "label"] = truth.label[flipped].map({"good": "bad", "bad": "good"})
    twin = truth.iloc[[1]].assign(id="twin", label="ordinary")
    pd.concat([given, twin]).to_csv("labels.csv", index=False)
    before = Path("labels.csv").read_bytes()
    bare("train", "labels.csv")
    assert "labelled files" in bare.refusal("labels", "check", "labels.csv", "--force")
    bare("labels", "check", "doubts.csv", "--size", len(flipped) + 1)
    batch = pd.read_csv("doubts.csv")
    assert truth.id[flipped].isin(batch.article_id).mean() >= 0.8
    assert batch.reasons.str.contains("copies are labelled").sum() == 1
    batch.assign(verdict=batch.text.map(truth.set_index("text").label)).to_csv("doubts.csv")
    assert bare("review", "import", "doubts.csv")["imported"] == len(batch)

    desk = Desk("input.labelled=labels.csv")
    bare.score(truth.drop(columns="label"))
    assert set(desk.decisions().values()) <= {"normal", "pending"}
    assert bare("review", "status")["reviewers"] == []
    card = retraining.retrain(desk.project)
    assert (card.kept_aside, card.corrected) == (None, len(batch) + 1)
    assert card.labels["ordinary"] == 0
    assert Path("labels.csv").read_bytes() == before

    bare("labels", "check", "more.csv", "--size", 5)
    more = pd.read_csv("more.csv")
    assert not {*more.text} & {*batch.text}
    assert bare("erase", more.article_id[0])["exports"][0]["file"] == "more.csv"
    stored = pd.read_parquet("workspace/reviews/batches/0000002.parquet")
    assert stored.text.isna().sum() == 1
