"""The batch solver: coordinate descent on the dual problem (Yu, Huang and Lin 2011), in memory.

Each row has a dual variable, the chance that the weights give it. A step makes that true of one
row, with the others as they are. Unlike a library's solver, it takes soft grades, needs no copy of
the rows for each fit, and lets fits run side by side.
"""

from typing import Any

import numpy as np

from triage.compiled import Codes, Flags, Floats, Ints, Singles, kernel, part, u64
from triage.model.fits import Fit, Problem
from triage.model.kernels import Rows

TOLERANCE = 0.002  # the mean change of a row's logit in an epoch, at which to stop
# A weak penalty converges slowly. A large set stops sooner, where more would not change its loss.
EPOCH_LIMITS, MOST_VISITS = (60, 300), 400_000_000  # the second in feature ids
ROW_VISITS = 200  # that a row's Newton steps cost as much as
NEWTON_STEPS = 30
EFFECT, SQUARE = 0, 1  # the columns of the table: a weight times its scale, and the scale squared
NORM, CURVATURE, COST, GRADE, ERROR = range(5)  # those for each row; ERROR is grade less chance


@part
def _sums(
    ids: Codes, start: int, middle: int, end: int, table: Singles, column: int
) -> tuple[Any, Any]:
    """Over a row's text features, and over its others."""
    first, second, rest = np.float32(0), np.float32(0), np.float32(0)
    for place in range(u64(start), u64(middle - (middle - start) % 2), u64(2)):
        first, second = (
            first + table[ids[place], column],
            second + table[ids[place + u64(1)], column],
        )
    if (middle - start) % 2:
        first += table[ids[middle - 1], column]
    for place in range(middle, end):
        rest += table[ids[place], column]
    return first + second, rest


@part
def _add(
    ids: Codes, start: int, middle: int, end: int, table: Singles, step: float, norm: float
) -> None:
    own = np.float32(step / norm)
    for place in range(u64(start), u64(middle)):
        table[ids[place], EFFECT] += own * table[ids[place], SQUARE]
    for place in range(middle, end):
        table[ids[place], EFFECT] += step * table[ids[place], SQUARE]


@kernel
def _measure(
    rows: Rows, plain: int, softness: float, table: Singles, middles: Ints, own: Floats
) -> None:
    """Find where each row's text features end, its norm, and its squared length. A feature may be
    there twice, so that is found by adding the row to the empty table and reading it back."""
    ids, starts, _ = rows
    for row in range(len(middles)):
        start, middle, end = starts[row], starts[row + 1], starts[row + 1]
        while middle > start and ids[middle - 1] >= plain:
            middle -= 1
        middles[row] = middle
        own[row, NORM] = norm = np.sqrt(_sums(ids, start, middle, end, table, SQUARE)[0] + softness)
        if own[row, COST]:
            _add(ids, start, middle, end, table, 1.0, norm)
            text, rest = _sums(ids, start, middle, end, table, EFFECT)
            own[row, CURVATURE] = own[row, COST] * (text / norm + rest)
            for place in range(u64(start), u64(end)):
                table[ids[place], EFFECT] = 0


@part
def _settled(others: float, curvature: float, grade: float) -> float:
    """The logit x = others + curvature * (grade - sigmoid(x)). Newton's method cannot overshoot it
    from 0, where the sigmoid turns."""
    logit = 0.0
    for _ in range(NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-logit))
        step = (others + curvature * (grade - chance) - logit) / (
            1 + curvature * chance * (1 - chance)
        )
        logit += step
        if abs(step) < 1e-4:
            break
    return logit


@kernel
def _epoch(rows: Rows, middles: Ints, order: Ints, table: Singles, own: Floats) -> float:
    """Returns how far it moved the logits in all."""
    ids, starts, _ = rows
    moved = 0.0
    for row in order:
        start, middle, end = starts[row], middles[row], starts[row + 1]
        text, rest = _sums(ids, start, middle, end, table, EFFECT)
        before, curvature = text / own[row, NORM] + rest, own[row, CURVATURE]
        logit = _settled(before - curvature * own[row, ERROR], curvature, own[row, GRADE])
        error = own[row, GRADE] - 1 / (1 + np.exp(-logit))
        _add(
            ids,
            start,
            middle,
            end,
            table,
            own[row, COST] * (error - own[row, ERROR]),
            own[row, NORM],
        )
        own[row, ERROR] = error
        moved += abs(logit - before)
    return moved


@kernel
def _logits(
    rows: Rows, middles: Ints, chosen: Ints, table: Singles, own: Floats, out: Floats
) -> None:
    ids, starts, _ = rows
    for n, row in enumerate(chosen):
        text, rest = _sums(ids, starts[row], middles[row], starts[row + 1], table, EFFECT)
        out[n] = text / own[row, NORM] + rest


class BatchSolver:
    def fit(self, problem: Problem, held_out: Flags, epochs: int | None = None) -> Fit:
        rows, scales = problem.examples.loaded, problem.scaling.scales
        assert rows
        own, middles = np.zeros((len(rows.numbers), 5)), np.empty(len(rows.numbers), np.int64)
        own[:, COST] = problem.c * problem.repeats[rows.numbers]
        own[:, GRADE] = problem.grades[rows.numbers]
        table = np.column_stack([np.zeros_like(scales), scales**2])
        _measure(rows, problem.examples.plain, problem.scaling.softness, table, middles, own)
        training, rng = np.flatnonzero(own[:, COST]), np.random.default_rng(problem.seed)
        for _ in range(
            np.clip(MOST_VISITS // max(len(rows.ids), ROW_VISITS * len(own)), *EPOCH_LIMITS)
        ):
            if _epoch(rows, middles, rng.permutation(training), table, own) <= TOLERANCE * len(
                training
            ):
                break
        logits = np.empty(len(chosen := np.flatnonzero(held_out[rows.numbers])))
        _logits(rows, middles, chosen, table, own, logits)
        weights = np.divide(table[:, EFFECT], scales, np.zeros_like(scales), where=scales > 0)
        return Fit(weights, logits)
