import numpy as np
import pytest

import triage
from tests.model.test_training import noisy
from triage.model import examples, kernels, training
from triage.model.kernels import GRADIENT, PENALTY, RARITY, SCALE, WEIGHT

PLAIN, SOFTNESS = 4, 0.3
MEMBERS = [[0, 1, 4], [1, 1, 2, 4, 5], [3, 4], [0, 2, 3, 4, 5], [2, 4]]
GRADES = np.array([1, 0, 0.5, 1, 0.0])
ROWS = kernels.Rows(
    np.concatenate(MEMBERS).astype(np.uint32), np.cumsum([0, *map(len, MEMBERS)]), np.arange(5)
)


@pytest.fixture
def state():
    rng, state = np.random.default_rng(0), np.zeros((7, kernels.STATE_WIDTH), np.float32)
    state[:, SCALE], state[:, WEIGHT] = rng.uniform(0.5, 2, 7), rng.normal(size=7)
    state[:6, RARITY] = 1 / (2 * np.bincount(ROWS.ids))  # c = 2
    return state


def objective(state, weights, batch):
    total, scales = 0, state[:, SCALE].astype(float)
    for row in batch:
        ids = np.array(MEMBERS[row])
        text, rest = ids[ids < PLAIN], ids[ids >= PLAIN]
        norm = np.sqrt(SOFTNESS + (scales[text] ** 2).sum())
        logit = scales[text] @ weights[text] / norm + scales[rest] @ weights[rest]
        total += np.logaddexp(0, logit) - GRADES[row] * logit
        total += state[ids, RARITY] @ weights[ids] ** 2 / 2
    return total


def numeric_gradient(state, weights, batch):
    steps = np.eye(len(weights)) * 1e-6
    return (
        np.array(
            [
                objective(state, weights + h, batch) - objective(state, weights - h, batch)
                for h in steps
            ]
        )
        / 2e-6
    )


def add_gradient(state):
    return kernels.add_gradient(
        ROWS, np.arange(5), GRADES, state, PLAIN, SOFTNESS, np.empty(8, np.uint32)
    )


def test_the_gradient_is_the_numerical_one(state):
    expected = numeric_gradient(state, state[:, WEIGHT].astype(float), range(5))
    assert add_gradient(state)[1] == 6
    found = state[:, GRADIENT] * state[:, SCALE] + state[:, PENALTY] * state[:, WEIGHT]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_allclose(state[:6, PENALTY], 1 / 2, rtol=1e-6)


def test_huge_logits_stay_finite(state):
    state[:, WEIGHT] *= 1e30
    assert np.isfinite(add_gradient(state)[0])
    assert np.isfinite(state).all()


@pytest.mark.parametrize("adam", [True, False])
def test_steps_are_the_textbooks_on_the_batchs_features_alone(state, adam):
    weights, mean, variance = state[:, WEIGHT].astype(float), np.zeros(7), np.zeros(7)
    for step, batch in enumerate([[3, 0], [4, 1], [2]], 8):  # the last batch is short
        used = np.unique(np.concatenate([MEMBERS[row] for row in batch]))
        change = numeric_gradient(state, weights, batch)[used]
        if adam:
            mean[used] = 0.9 * mean[used] + 0.1 * change
            variance[used] = 0.999 * variance[used] + 0.001 * change**2
            change = mean[used] / (1 - 0.9**step) / np.sqrt(variance[used] / (1 - 0.999**step))
        weights[used] -= 0.1 * change
    order, touched = np.array([3, 0, 4, 1, 2]), np.empty(8, np.uint32)
    kernels.descend(
        ROWS, order, 2, GRADES, state, PLAIN, SOFTNESS, touched, np.full(3, 0.1), 8 * adam
    )
    np.testing.assert_allclose(state[:, WEIGHT], weights, atol=1e-4)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_mini_batches_do_about_as_well_and_stop_early(solver):
    labelled, test = noisy(3000, 0.4, seed=0), noisy(4000, 0.4, seed=1)
    model, again = (triage.train(labelled, {"training": {"solver": solver}}) for _ in range(2))
    batch = triage.train(labelled).evaluate(test)["average_precision_bad"]
    assert model.evaluate(test)["average_precision_bad"] > batch - 0.01
    assert model.id == again.id
    losses = model.card["training"]["losses"]
    assert 2 <= len(losses) < 30
    assert set(losses[0]) == {"epoch", "training", "validation"}


def test_a_large_sorted_set_streams_from_disk(bare, monkeypatch):
    for name, value in {"BATCH_ROWS": 1000, "MEMORY_IDS": 0, "TUNING_ROWS": 2000}.items():
        monkeypatch.setattr(training, name, value)
    monkeypatch.setattr(examples, "BLOCK_ROWS", 16)
    monkeypatch.setattr(examples, "CHUNK_IDS", 30_000)
    noisy(6000, 0.5, seed=0).sort_values("label").to_parquet("sorted.parquet")
    noisy(3000, 0.5, seed=1).to_parquet("test.parquet")
    assert bare("train", "sorted.parquet")["training"]["solver"] == "adam"
    figures = bare("evaluate", "test.parquet")
    assert figures["roc_auc"] > 0.75
    assert figures["calibration_error"] < 0.04
