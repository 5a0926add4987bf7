"""Figures of weighted rows, each with how much every row moves it (the infinitesimal jackknife).

That gives an interval without resampling, and for two models on the same rows a paired one.
"""

from typing import Any, NamedTuple

import numpy as np

from triage.compiled import Flags, Floats, Ints

Z = 1.96  # for 95%
Interval = tuple[float, float]


class Measured(NamedTuple):
    value: float
    influences: Floats

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.linalg.norm(self.influences))

    def minus(self, other: "Measured") -> "Measured":
        return Measured(self.value - other.value, self.influences - other.influences)

    def interval(self) -> Interval:
        return self.value - Z * self.error, self.value + Z * self.error


def wilson(rate: float, rows: float) -> Interval:
    """The 95% interval of a rate that was seen on this many rows."""
    middle, scale = rate + Z * Z / (2 * rows), 1 + Z * Z / rows
    half = Z * float(np.sqrt(max(rate * (1 - rate), 0) / rows + (Z / (2 * rows)) ** 2))
    return max((middle - half) / scale, 0.0), min((middle + half) / scale, 1.0)


def bounded(share: Measured, rows: int) -> Interval:
    """Of a figure from 0 to 1: Wilson's, at the sample size that would give its error. A perfect
    figure has no error to go by, so its `rows` stand in."""
    spread = share.value * (1 - share.value)
    return wilson(share.value, spread / share.error**2 if min(spread, share.error) > 1e-9 else rows)


def surprise(hits: Floats | Ints, trials: Floats | Ints, rate: float) -> Floats:
    """The G statistic of so many hits, if `rate` were their chance."""

    def term(seen: Any, expected: Any) -> Floats:
        return seen * np.log(np.maximum(seen, 1e-9) / np.maximum(expected, 1e-9))

    return 2 * (term(hits, trials * rate) + term(trials - hits, trials * (1 - rate)))


def mean(values: Floats, weights: Floats) -> Measured:
    value = float(np.average(values, weights=weights))
    return Measured(value, weights * (values - value) / weights.sum())


def _by_rank(found: Flags, ranking: Floats, weights: Floats) -> tuple[Ints, Any, Any]:
    """Each row's rank, which ties share, and the weight of the found and the others at each."""
    ranks = np.unique(-ranking, return_inverse=True)[1]
    return ranks, np.bincount(ranks, weights * found), np.bincount(ranks, weights * ~found)


def average_precision(found: Flags, ranking: Floats, weights: Floats) -> Measured | None:
    if not weights[found].any() or not weights[~found].any():
        return None
    ranks, hits, others = _by_rank(found, ranking, weights)
    queued = np.maximum(np.cumsum(hits + others), 1e-300)
    precisions, shares = np.cumsum(hits) / queued, hits / hits.sum()

    def from_here_on(values: Floats) -> Floats:
        return np.cumsum(values[::-1])[::-1][ranks]

    value = min(float(shares @ precisions), 1.0)
    own = (precisions[ranks] - value) / hits.sum() + from_here_on(shares / queued)
    return Measured(value, weights * (found * own - from_here_on(shares * precisions / queued)))


def roc_auc(found: Flags, ranking: Floats, weights: Floats) -> Measured | None:
    if not weights[found].any() or not weights[~found].any():
        return None
    ranks, hits, others = _by_rank(found, ranking, weights)
    beaten = 1 - (np.cumsum(others) - others / 2) / others.sum()
    beaten_by = (np.cumsum(hits) - hits / 2) / hits.sum()
    value = float(hits @ beaten / hits.sum())
    pulls = ((beaten[ranks] - value) / hits.sum(), (beaten_by[ranks] - value) / others.sum())
    return Measured(value, weights * np.where(found, *pulls))


def macro_f1(true: Floats, guessed: Floats, weights: Floats) -> Measured:
    parts = []
    for grade in np.union1d(true[weights > 0], guessed[weights > 0]):
        mentions = (true == grade).astype(float) + (guessed == grade)
        # F1 is the share of a grade's mentions, as a label or a guess, that are right.
        parts.append(mean((mentions == 2).astype(float), weights * mentions))
    values, influences = zip(*parts, strict=True)
    return Measured(float(np.mean(values)), np.mean(influences, axis=0))
