import numpy as np
import pytest

import triage
from tests.conftest import sample
from tests.desk import Desk
from triage.training import retraining

ENDS = {
    "bad": ("removed", "confirm_bad", "confirm_good"),
    "good": ("featured", "confirm_good", "confirm_bad"),
}


def history(count, seed, end):
    frame = sample(count, seed)
    return frame.assign(label=np.where(frame.label == end, ENDS[end][0], "kept"))


@pytest.mark.parametrize("end", ["bad", pytest.param("good", marks=pytest.mark.slow)])
def test_one_end_is_off_until_it_has_labels(bare, end):
    word, queue, other = ENDS[end]
    history(900, 1, end).to_csv("history.csv", index=False)
    labels = bare("init", "history.csv")["settings"]["labels"]
    assert labels == {end: [word], "ordinary": ["kept"], other[8:]: []}
    card = bare("train", "--set", "routing.high={count=50}")
    assert card["validation"][other]["share"] == 0
    assert card["validation"]["calibration_error"] < 0.05

    test = history(900, 2, end)
    run = bare.score(
        test, "--set", "routing.high={precision=0.9}", "--set", "routing.low={count=50}"
    )
    assert run[queue] > 40 and run[other] == 0
    scores = bare.table("scores").score
    assert scores.mean() == pytest.approx(
        np.where(test.label == word, end == "good", 0.5).mean(), abs=0.02
    )
    assert f"{other} is off" in bare.text("thresholds")
    explained = bare("explain", test.text[0])
    assert sum(part["contribution"] for part in explained["parts"]) == pytest.approx(
        explained["logit"]
    )
    assert 1 / (1 + np.exp(-explained["logit"])) == pytest.approx(scores[0], abs=1e-5)

    both = triage.train(history(900, 1, end), {"labels": {end: word, other[8:]: "kept"}})
    ranks = [np.argsort(one) for one in (both.score(test), scores.to_numpy())]
    assert (ranks[0] == ranks[1]).all()

    sample(900, 1).to_csv("history.csv", index=False)
    assert retraining.retrain(Desk().project).kept_aside is None
    assert bare.score(sample(300, 3))[other] > 0


@pytest.mark.slow
def test_the_gate_is_as_strict_on_half_the_scale(bare):
    labels = history(900, 1, "bad")
    labels.to_csv("history.csv", index=False)
    bare("init", "history.csv")
    bare("train")
    labels.loc[::8, "label"] = "removed"
    labels.to_csv("history.csv", index=False)
    assert "log loss" in retraining.retrain(Desk().project).kept_aside
