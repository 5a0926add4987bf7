import numpy as np
import pytest
from sklearn import metrics as reference

from triage.model import measures


def rows(seed, count=300):
    rng = np.random.default_rng(seed)
    found = rng.random(count) < 0.3
    return found, (found + rng.normal(0, 0.8, count)).round(1), rng.random(count) + 0.1


def macro_f1(found, ranking, weights):
    return measures.macro_f1(found * 1.0, (ranking > 0.5) * 1.0, weights)


def their_macro_f1(found, ranking, sample_weight):
    return reference.f1_score(found, ranking > 0.5, average="macro", sample_weight=sample_weight)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (measures.average_precision, reference.average_precision_score),
        (measures.roc_auc, reference.roc_auc_score),
        (macro_f1, their_macro_f1),
    ],
)
def test_a_figure_is_scikit_learns_and_an_influence_its_slope(ours, theirs, seed):
    found, ranking, weights = rows(seed)
    measured = ours(found, ranking, weights)
    assert measured.value == pytest.approx(theirs(found, ranking, sample_weight=weights))
    for row in range(8):
        heavier = weights * (1 + 1e-5 * (np.arange(len(weights)) == row))
        slope = (ours(found, ranking, heavier).value - measured.value) / 1e-5
        assert measured.influences[row] == pytest.approx(slope, abs=1e-6)


def test_the_interval_of_a_difference_holds_the_truth_nineteen_times_in_twenty():
    def difference(seed, count):
        found, ranking, weights = rows(seed, count)
        noisier = ranking + np.random.default_rng([seed, 1]).normal(0, 0.4, count)
        first, second = (measures.average_precision(found, r, weights) for r in (ranking, noisier))
        return first.minus(second)

    truth = difference(0, 400_000).value
    intervals = [difference(seed, 600).interval() for seed in range(1, 401)]
    assert 0.92 < np.mean([low <= truth <= high for low, high in intervals]) < 0.98
