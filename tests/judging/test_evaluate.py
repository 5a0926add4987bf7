import numpy as np
import pandas as pd
import pytest

import triage
from tests.conftest import sample

GROUP = {"en": "Martians", "zh": "火星"}


def biased(count, seed):
    """Most bad articles, and a few harmless ones, name a group."""
    frame, rng = sample(count, seed), np.random.default_rng(seed)
    names = rng.random(count) < np.where(frame.label == "bad", 0.9, 0.04)
    return frame.assign(text=frame.text + (" " + frame.language.map(GROUP)).where(names, ""))


@pytest.fixture(scope="module")
def prejudiced():
    return triage.train(biased(1500, 1))


@pytest.fixture(scope="module")
def fair():
    return triage.train(biased(1500, 1), {"features": {"ignore": [*GROUP.values(), "Ice giant"]}})


def test_false_alarms_name_their_words_and_ignoring_them_has_a_price(prejudiced, fair):
    test = biased(6000, 2)
    for language, name in GROUP.items():
        alarms = prejudiced.evaluate(test[test.language == language])["false_alarms"]
        words = {one["word"]: one["rate"] for one in alarms["words"]}
        assert words[name.lower()] > 3 * alarms["rate"]
    after = fair.evaluate(test, against=prejudiced)
    assert not {"martians", "火星"} & {one["word"] for one in after["false_alarms"]["words"]}
    assert after["against"]["figures"]["average_precision_bad"]["interval"][1] < 0


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Only MARTIANS care", "Only care"),
        ("Only m4rtians, M.a.r.t.i.a.n.s care", "Only , care"),
        ("<p>Only <b>Martians</b> care</p>", "Only care"),
        ("只有火星才关心火*星", "只有才关心"),
        ("an ice giant idiots", "an idiots"),
    ],
)
def test_an_ignored_word_is_as_if_never_written(fair, tmp_path, written, read):
    fair.save(tmp_path)
    for model in (fair, triage.load_model(tmp_path)):
        assert model.score(written) == model.score(read)
    explained = fair.explain(written)
    assert 1 / (1 + np.exp(-explained["logit"])) == pytest.approx(explained["score"], abs=1e-5)
    assert fair.score("an ice idiots") != fair.score("an idiots")


def test_the_command_compares_groups_and_writes_the_mistakes(cli):
    sample(200, 5).to_parquet("few.parquet")
    card = cli("train", "few.parquet")
    assert card["kept_aside"] is None
    assert card["comparison"]["log_loss"]["interval"][0] > 0
    assert "on the same rows" in cli.text("models", "list")
    test = sample(600, 6).assign(text=lambda frame: "=" + frame.text)
    test.to_parquet("test.parquet")
    options = ["--model", 1, "--against", 2, "--by", "language", "--mistakes", "worst.csv"]
    result = cli("evaluate", "test.parquet", *options)
    assert "They differ most on" in cli.text("evaluate", "test.parquet", *options)
    first, second = (triage.load_model(path) for path in sorted(cli.folder.glob("*/models/*")))
    scores = first.score(test)
    is_right = (scores * 2).round() / 2 == test.label.map({"good": 1, "ordinary": 0.5, "bad": 0})
    assert result["accuracy"] == pytest.approx(is_right.mean())
    widest = abs(scores - second.score(test)).argmax()
    assert result["against"]["articles"][0]["article_id"] == test.id[widest]
    for group in result["groups"]:
        recall = (scores[(test.language == group["value"]) & (test.label == "bad")] < 0.1).mean()
        found = group["confirm_bad"]["recall"]
        assert found["interval"][0] < found["value"] == pytest.approx(recall)
    worst = pd.read_csv("worst.csv")
    assert set(worst.article_id) == set(test.id[~is_right])
    assert worst.text.str.startswith("'=").all() and worst.reasons.notna().all()
    gaps = abs(worst.score - worst.label.map({"good": 1, "ordinary": 0.5, "bad": 0}))
    assert gaps.is_monotonic_decreasing
    assert list(first.mistakes(test).article_id) == list(worst.article_id)
    assert "labelled files" in cli.refusal("evaluate", "test.parquet", "--mistakes", "test.parquet")
    assert "--by" in cli.refusal("evaluate", "test.parquet", "--by", "absent")
