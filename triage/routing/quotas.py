"""Thresholds that depend on the run itself: a `share` or a `count` of its articles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triage.compiled import Flags, Floats
from triage.routing.routes import Thresholds
from triage.settings import Goal

UNBOUNDED = Thresholds(1, 0)


def _quota(goal: Goal, rows: float) -> int:
    """A run that nobody has paced is taken to be the day's only one."""
    count = goal.per_day if goal.count is None else goal.count
    return int((goal.share or 0) * rows + 1e-9) if count is None else count


class _Lowest:
    """Keeps the `count` + 1 lowest of a stream of values. Copies, which share a value and a key,
    count once. The two are held as a complex number, which sorts by its real part first."""

    def __init__(self, count: int) -> None:
        self._count, self._bound = count, np.inf
        self._parts: list[NDArray[Any]] = [np.empty(0, complex)]

    def add(self, values: Floats, keys: Floats) -> None:
        low = values < self._bound
        self._parts.append(values[low] + 1j * keys[low])
        if sum(map(len, self._parts)) > 2 * self._count:
            self.bound()

    def bound(self) -> float:
        """The lowest value for which there is no room."""
        self._parts = [kept := np.unique(np.concatenate(self._parts))[: self._count + 1].copy()]
        self._bound = kept[-1].real if len(kept) > self._count else np.inf
        return float(self._bound)

    def below(self, threshold: float) -> int:
        return int((self._parts[0].real < threshold).sum())


@dataclass(frozen=True)
class ThresholdPlan:
    """The thresholds as far as they are known before a run: each is a number, or a quota."""

    low: float | Goal
    high: float | Goal
    loosest: Thresholds = UNBOUNDED  # that a quota may come to

    def likely_queued(self, scores: Floats, expected_rows: float) -> Flags:
        """A generous guess at the rows of one batch that the whole run's thresholds will queue."""

        def beyond(values: Floats, end: float | Goal, sign: int) -> Flags:
            if not isinstance(end, Goal):
                return values < sign * end
            count = int(2 * _quota(end, expected_rows) / expected_rows * len(values)) + 16
            return values <= np.partition(values, place := min(count, len(values) - 1))[place]

        return beyond(scores, self.low, 1) | beyond(-scores, self.high, -1)

    def settle(
        self, batches: Iterable[Sequence[Floats]], rows: int
    ) -> tuple[Thresholds, tuple[int, int]]:
        """From batches of scores, and of keys that copies share: the thresholds, and the places
        taken of each quota. A queue never exceeds its quota; where scores tie at its edge it stays
        below."""
        low, high = self.low, self.high
        if not isinstance(low, Goal) and not isinstance(high, Goal):
            return Thresholds(low, high), (0, 0)
        lowest, highest = (
            _Lowest(_quota(e, rows) if isinstance(e, Goal) else 0) for e in (low, high)
        )
        for scores, keys in batches:
            lowest.add(scores, keys)
            highest.add(-scores, keys)
        below = min(lowest.bound(), self.loosest.low)
        above = max(-highest.bound(), self.loosest.high)
        # A quota gives way to a number. Two quotas that would overlap meet as near 0.5 as they can.
        if not isinstance(low, Goal):
            below, above = low, max(above, low)
        elif not isinstance(high, Goal):
            below, above = min(below, high), high
        elif below > above:
            below = above = min(max(0.5, above), below)
        return Thresholds(below, above), (lowest.below(below), highest.below(-above))
