"""Thresholds that depend on the run itself: a `share` or a `count` of its articles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage.compiled import Flags, Floats, Hashes
from triage.features import strings
from triage.routing.routes import Thresholds
from triage.settings import Goal
from triage.tables import carried

UNBOUNDED = Thresholds(1, 0)
LEAST_PLACES, AUTHORS_SHARE = 3, 0.01
NO_AUTHOR = 0  # in place of an author's key


def _quota(goal: Goal, rows: float) -> int:
    """A run that nobody has paced is taken to be the day's only one."""
    count = goal.per_day if goal.count is None else goal.count
    return int((goal.share or 0) * rows + 1e-9) if count is None else count


def places_of_one_author(places: int) -> int:
    """Of a quota or a batch."""
    return max(LEAST_PLACES, int(AUTHORS_SHARE * places))


class _Lowest:
    """Keeps the `count` + 1 lowest of a stream of values. Copies, which share a value and a key,
    count once. The two are held as a complex number, which sorts by its real part first. Of one
    author's values only the lowest few count."""

    def __init__(self, count: int) -> None:
        self._count, self._bound = count, np.inf
        self._parts: list[NDArray[Any]] = [np.empty(0, complex)]
        self._authors = [np.empty(0, np.uint64)]

    def add(self, values: Floats, keys: Floats, authors: Hashes) -> None:
        low = values < self._bound
        self._parts.append(values[low] + 1j * keys[low])
        self._authors.append(authors[low])
        if sum(map(len, self._parts)) > 2 * self._count:
            self.bound()

    def bound(self) -> float:
        """The lowest value for which there is no room."""
        values, firsts = np.unique(np.concatenate(self._parts), return_index=True)
        authors, ranks = np.concatenate(self._authors)[firsts], np.zeros(len(values), int)
        if authors.any():
            order = np.argsort(authors, kind="stable")
            ranks[order] = np.arange(len(order)) - np.searchsorted(authors[order], authors[order])
        counts = (ranks < places_of_one_author(self._count)) | (authors == NO_AUTHOR)
        kept = np.flatnonzero(counts)[: self._count + 1]
        self._parts, self._authors = [values[kept]], [authors[kept]]
        self._bound = values[kept[-1]].real if len(kept) > self._count else np.inf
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
        self, batches: Iterable[Sequence[Any]], rows: int
    ) -> tuple[Thresholds, tuple[int, int]]:
        """From batches of scores, of keys that copies share and of authors' keys: the thresholds,
        and the places taken of each quota. Where scores tie at its edge, it stays unfilled."""
        low, high = self.low, self.high
        if not isinstance(low, Goal) and not isinstance(high, Goal):
            return Thresholds(low, high), (0, 0)
        lowest, highest = (
            _Lowest(_quota(e, rows) if isinstance(e, Goal) else 0) for e in (low, high)
        )
        for scores, keys, authors in batches:
            lowest.add(scores, keys, authors)
            highest.add(-scores, keys, authors)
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


def author_keys(articles: pa.Table, author: str | None) -> Hashes:
    """Articles without an author have nothing in common."""
    if not author or carried(author) not in articles.column_names:
        return np.zeros(len(articles), np.uint64)
    names = pc.utf8_trim_whitespace(strings.whole(articles[carried(author)]).fill_null(""))
    return strings.keys(names) * (np.diff(strings.buffers(names)[1]) > 0)
