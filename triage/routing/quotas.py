"""Thresholds that depend on the run itself: a `share` or a `count` of its articles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    """Keeps the `count` + 1 lowest of a stream of values, up to a `limit`. Copies, which share a
    value and a key, count once. Of one author's values only the lowest few count."""

    def __init__(self, count: int, limit: float) -> None:
        self._count, self._bound, self._size = count, limit, 0
        self._parts = [(np.empty(0), np.empty(0, np.uint64), np.empty(0, np.uint64))]

    def add(self, values: Floats, keys: Floats, authors: Hashes) -> None:
        low = np.flatnonzero(values < self._bound)
        values = values[low]
        copies = strings.mixed(keys[low].view(np.uint64), values.view(np.uint64))
        self._parts.append((values, copies, authors[low]))
        self._size += len(low)
        if self._size > 2 * self._count:
            self.bound()

    def bound(self) -> float:
        """The lowest value for which there is no room, or else the limit."""
        values, copies, authors = map(np.concatenate, zip(*self._parts, strict=True))
        kept = np.argsort(copies)
        kept = kept[np.diff(copies[kept], prepend=~copies[kept[:1]]) > 0]
        if authors.any():
            kept = kept[np.lexsort((values[kept], authors[kept]))]
            ranks = np.arange(len(kept)) - np.searchsorted(authors[kept], authors[kept])
            kept = kept[(ranks < places_of_one_author(self._count)) | (authors[kept] == NO_AUTHOR)]
        if len(kept) > self._count:
            kept = kept[np.argpartition(values[kept], self._count)[: self._count + 1]]
            self._bound = values[kept[-1]]
        self._parts, self._size = [(values[kept], copies[kept], authors[kept])], len(kept)
        return float(self._bound)

    def below(self, threshold: float) -> int:
        return int((self._parts[0][0] < threshold).sum())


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
            _Lowest(_quota(end, rows) if isinstance(end, Goal) else 0, limit)
            for end, limit in ((low, self.loosest.low), (high, -self.loosest.high))
        )
        for scores, keys, authors in batches:
            lowest.add(scores, keys, authors)
            highest.add(-scores, keys, authors)
        below, above = lowest.bound(), -highest.bound()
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
