import tomllib

import numpy as np
import pandas as pd
import pytest

import triage
from tests.conftest import sample, shared
from triage.model import metrics, resampling
from triage.routing.goals import Validation
from triage.routing.routes import Thresholds


def noisy(count, bad_share, seed):
    """Texts whose words only hint at the label, so that a fair score is far from 0 and 1."""
    rng = np.random.default_rng(seed)
    bad = rng.random(count) < bad_share
    words = np.clip(rng.normal(20 + 3 * bad[:, None], 8, (count, 10)), 0, 45).astype(int)
    texts = [" ".join(chr(0x4E50 + word) for word in row) for row in words]
    return pd.DataFrame({"text": texts, "label": np.where(bad, "bad", "good")})


def test_a_score_does_not_depend_on_the_rest_of_the_batch(model, articles):
    together = model.score(articles)
    assert model.score(articles[7:8])[0] == model.score([articles.text[7]])[0] == together[7]
    assert (model.score(articles.text) == together).all()


def test_the_same_input_and_seed_give_the_same_model(labelled, articles):
    first, second = (triage.train(labelled, {"training": {"resampling": "down"}}) for _ in range(2))
    assert first.id == second.id
    assert (first.score(articles) == second.score(articles)).all()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_grades_are_learnt_in_each_language(model, language):
    new = sample(1000, seed=5).query("language == @language")
    means = pd.Series(model.score(new)).groupby(new.label.to_numpy()).mean()
    assert means["bad"] < 0.25 < 0.4 < means["ordinary"] < 0.6 < 0.75 < means["good"]


@pytest.mark.parametrize("method", ["up", "down", "none"])
def test_scores_are_calibrated_whatever_the_resampling(method):
    model = triage.train(noisy(4000, 0.08, seed=0), {"training": {"resampling": method}})
    assert model.card["training"]["resampling"] == method
    assert model.evaluate(noisy(6000, 0.08, seed=1))["calibration_error"] < 0.025


def test_live_shares_correct_a_balanced_labelled_set():
    model = triage.train(noisy(3000, 0.5, seed=0), {"training": {"live_shares": {"bad": 0.03}}})
    assert 1 - model.score(noisy(6000, 0.03, seed=1)).mean() == pytest.approx(0.03, abs=0.008)


def test_the_card_is_not_flattered_by_copies_or_by_up_sampling():
    random = noisy(400, 0.5, seed=0).assign(label=np.resize(["good"] * 3 + ["bad"], 400))
    model = triage.train(pd.concat([random] * 4), {"training": {"resampling": "up"}})
    assert model.card["validation"]["roc_auc"] < 0.62


@pytest.mark.parametrize(("method", "each"), [("up", 70), ("down", 10)])
def test_resampling_evens_out_the_training_side_alone(method, each):
    grades, training = np.repeat([1.0, 0.0, 0.0], [70, 10, 20]), np.arange(100) < 80
    repeats = resampling.repeats(method, grades, training, seed=0)
    assert [repeats[:70].sum(), repeats[70:80].sum(), repeats[80:].sum()] == [each, each, 0]


def test_figures_on_a_case_worked_by_hand():
    scores, grades = np.array([0.95, 0.95, 0.55, 0.05]), np.array([1, 0.5, 0, 0])
    figures = metrics.figures(Validation(scores, grades, np.ones(4)), Thresholds(0.1, 0.9)).plain()
    assert figures["confirm_good"] == {"share": 0.5, "precision": 0.5, "recall": 1}
    assert figures["confirm_bad"] == {"share": 0.25, "precision": 1, "recall": 0.5}
    assert figures["calibration_error"] == pytest.approx(0.5 * 0.2 + 0.25 * 0.55 + 0.25 * 0.05)
    assert figures["log_loss"] == pytest.approx(-np.log(0.95**2.5 * 0.05**0.5 * 0.45) / 4)


def test_too_few_labels_are_refused_with_the_counts(labelled):
    few = pd.concat([labelled.query("label == 'good'")[:30], labelled.query("label == 'bad'")[:2]])
    with pytest.raises(triage.InputError, match="30 good, 0 ordinary, 2 bad"):
        triage.train(few)


def test_an_unmapped_label_is_refused_with_the_counts(labelled):
    with pytest.raises(triage.InputError, match=r"'spam': 3 .*\[labels\]"):
        triage.train(pd.concat([labelled, labelled[:3].assign(label="spam")]))


def test_evaluation_leaves_out_what_the_model_saw(model, labelled):
    figures = model.evaluate(
        pd.concat([labelled[:50], sample(100, seed=9).eval("text = text + id")])
    )
    assert (figures["rows"], figures["seen_in_training"]) == (100, 50)
    with pytest.raises(triage.InputError, match="was trained on all"):
        model.evaluate(labelled)


@pytest.mark.parametrize("name", ["germeval", "swsr"])
def test_real_corpora_are_learnt_as_well_as_by_the_best_peer(name):
    spec = tomllib.loads(shared("corpora/corpora.toml").read_text())[name]
    train, test = (
        pd.read_parquet(shared(f"corpora/{name}/{p}.parquet")) for p in ("train", "test")
    )
    model = triage.train(train, {"labels": {"good": spec["good"], "bad": spec["bad"]}})
    assert model.evaluate(test)["average_precision_bad"] > max(spec["peers"].values()) - 0.005
