"""The mini-batch solvers, Adam and plain SGD. They hold one chunk of rows at a time."""

from dataclasses import dataclass

import numpy as np

from triage.compiled import Flags, Singles
from triage.model import calibration, kernels
from triage.model.card import EpochLoss
from triage.model.fits import Fit, Problem

MOST_EPOCHS = 30
PATIENCE = 2  # epochs without a gain, after which training stops
LEAST_GAIN = 0.002  # the share of the validation loss that an epoch must save
NO_LOSS = 0.0001
# The rate falls with the rows seen, so a large set needs fewer epochs than a small one.
DECAY_ROWS = 60_000
ADAM_RATE, ADAM_BATCH = 0.14, 32
SGD_RATE, SGD_BATCH = 4.0, 2


@dataclass(frozen=True)
class MiniBatchSolver:
    name: str

    def _epoch(self, problem: Problem, state: Singles, epoch: int, steps: int) -> tuple[float, int]:
        """Returns the mean training loss, and the steps taken so far."""
        rng = np.random.default_rng([problem.seed, epoch])
        examples, adam, total = problem.examples, self.name == "adam", problem.repeats.sum()
        size = ADAM_BATCH if adam else SGD_BATCH
        rate = ADAM_RATE * np.sqrt(problem.c / 3) if adam else SGD_RATE / _dense_square(problem)
        if not adam:
            rate = min(rate, problem.c / size)  # or the penalty alone could overshoot zero
        decay = size / min(total, DECAY_ROWS)
        touched, loss = np.empty(len(state) + 1, np.uint32), 0.0
        began = steps
        for rows in examples.chunks(rng):
            repeats = problem.repeats[rows.numbers].astype(np.int64)
            order = rng.permutation(np.repeat(np.arange(len(repeats)), repeats))
            batches = -(-len(order) // size)
            rates = rate / (1 + decay * (steps + np.arange(batches))) ** (1.5 if adam else 1)
            # The rate also decays to zero within each epoch. Otherwise the last few batches would
            # shift every score, and one fit's calibration would not hold for the next.
            rates *= np.maximum(1 - (steps - began + np.arange(batches)) * size / total, 0)
            form = (examples.plain, problem.scaling.softness)
            first = steps + 1 if adam else 0
            loss += kernels.descend(
                rows, order, size, problem.grades, state, *form, touched, rates, first
            )
            steps += batches
        return loss / total, steps

    def fit(self, problem: Problem, held_out: Flags, epochs: int | None = None) -> Fit:
        """Train for `epochs`, or else until the loss on the `held_out` rows stops falling."""
        state, uses = problem.scaling.state(), problem.scaling.uses
        used = problem.scaling.scales > 0
        state[used, kernels.RARITY] = 1 / (problem.c * uses[used])
        grades, weights = problem.grades[held_out], problem.weights[held_out]
        best, least = Fit(state[:, kernels.WEIGHT].copy(), np.zeros(len(grades))), np.inf
        losses: list[EpochLoss] = []
        steps = stale = 0
        for epoch in range(1, (epochs or MOST_EPOCHS) + 1 if problem.repeats.any() else 0):
            training, steps = self._epoch(problem, state, epoch, steps)
            if not len(grades):
                continue
            logits = problem.logits(state, held_out)
            validation = calibration.calibrated_loss(logits, grades, weights)
            losses.append(EpochLoss(epoch=epoch, training=training, validation=validation))
            stale = 0 if validation < least * (1 - LEAST_GAIN) - NO_LOSS else stale + 1
            if validation < least or epochs:
                best, least = (
                    Fit(state[:, kernels.WEIGHT].copy(), logits, losses, epoch),
                    validation,
                )
            if stale == PATIENCE and not epochs:
                break
        return best if len(grades) else Fit(state[:, kernels.WEIGHT].copy(), best.held_out)


def _dense_square(problem: Problem) -> float:
    """A row's mean squared norm: 1 for its text, and the rest. It bounds SGD's stable rate."""
    scaling, plain = problem.scaling, problem.examples.plain
    return 1 + float(
        (scaling.scales[plain:] ** 2 * scaling.uses[plain:]).sum() / problem.repeats.sum()
    )
