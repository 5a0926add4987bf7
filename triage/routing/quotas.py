"""Thresholds that depend on the run itself: a `share` or a `count` of its articles."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from triage.compiled import Flags, Floats
from triage.routing.routes import Thresholds
from triage.settings import Goal


def _quota(goal: Goal, rows: float) -> int:
    return goal.count if goal.count is not None else int((goal.share or 0) * rows + 1e-9)


class _Lowest:
    """Finds the (`count` + 1)th lowest of a stream of values, keeping only about `count`."""

    def __init__(self, count: int) -> None:
        self._count, self._bound = count, np.inf
        self._parts: list[Floats] = [np.empty(0)]

    def add(self, values: Floats) -> None:
        self._parts.append(values[values < self._bound])
        if sum(map(len, self._parts)) > 2 * self._count:
            self.bound()

    def bound(self) -> float:
        values = np.concatenate(self._parts)
        if len(values) > self._count:
            values = np.partition(values, self._count)[: self._count + 1].copy()
            self._bound = values[-1]
        self._parts = [values]
        return float(self._bound)


@dataclass(frozen=True)
class ThresholdPlan:
    """The thresholds as far as they are known before a run: each is a number, or a quota."""

    low: float | Goal
    high: float | Goal

    def likely_queued(self, scores: Floats, expected_rows: float) -> Flags:
        """A generous guess at the rows of one batch that the whole run's thresholds will queue."""

        def beyond(values: Floats, end: float | Goal, sign: int) -> Flags:
            if not isinstance(end, Goal):
                return values < sign * end
            count = int(2 * _quota(end, expected_rows) / expected_rows * len(values)) + 16
            return values <= np.partition(values, place := min(count, len(values) - 1))[place]

        return beyond(scores, self.low, 1) | beyond(-scores, self.high, -1)

    def settle(self, batches: Iterable[Floats], rows: int) -> Thresholds:
        """A queue never exceeds its quota; where scores tie at its edge it stays below."""
        low, high = self.low, self.high
        if not isinstance(low, Goal) and not isinstance(high, Goal):
            return Thresholds(low, high)
        lowest, highest = (
            _Lowest(_quota(e, rows) if isinstance(e, Goal) else 0) for e in (low, high)
        )
        for scores in batches:
            lowest.add(scores)
            highest.add(-scores)
        below, above = min(lowest.bound(), 1.0), max(-highest.bound(), 0.0)
        # A quota gives way to a number. Two quotas that would overlap meet as near 0.5 as they can.
        if not isinstance(low, Goal):
            return Thresholds(low, max(above, low))
        if not isinstance(high, Goal):
            return Thresholds(min(below, high), high)
        if below > above:
            below = above = min(max(0.5, above), below)
        return Thresholds(below, above)
