"""Reads a queue from its head, so that no family of near copies and no author fills a batch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

from triage.compiled import Codes
from triage.review import copies
from triage.review.items import Item
from triage.routing.quotas import places_of_one_author
from triage.state.queues import Waiting
from triage.state.snapshot import State
from triage.tables import QUEUE_TABLES
from triage.workspace import lookup

TEXTS_AT_ONCE = 2_000
LEAST_FAMILY, FAMILY_SHARE = 3, 0.02  # of a batch, for one family of near copies


def fetched(state: State, queue: str, sequences: Sequence[int]) -> list[Item]:
    table = QUEUE_TABLES.get(queue, queue)
    rows = lookup.by_sequence(state.workspace, sequences, state.scratch, [table])
    return [Item.of_row(rows[sequence], queue) for sequence in sequences]


def _signatures(items: Sequence[Item]) -> list[Codes | None]:
    return copies.signatures(pa.array([item.text or "" for item in items], pa.large_string()))


@dataclass
class Places:
    """What all heads share, in a batch of `size`."""

    size: int
    author_column: str | None
    contents: set[str]  # that have been read, or must not be
    authors: Counter[str] = field(default_factory=Counter)

    def give(self, item: Item) -> bool:
        """Whether its author has a place left."""
        if author := item.cell(self.author_column):
            self.authors[author] += 1
        return self.authors[author] <= places_of_one_author(self.size)


class QueueHead:
    """It is read as far as it is needed. Items past their family's or their author's places are
    spare: they fill only what room nothing else wants."""

    def __init__(
        self, state: State, queue: str, waiting: Iterator[Waiting], places: Places
    ) -> None:
        self._state, self._queue, self._waiting, self._places = state, queue, waiting, places
        self._families = copies.Families()
        self.items: list[Item] = []
        self._copies: list[Item] = []
        self._floods: list[Item] = []

    @property
    def spare(self) -> list[Item]:
        return self._copies + self._floods

    def count_in(self, items: Sequence[Item]) -> None:
        """Items that are in the batch for another reason use up their families' places too."""
        for signature in _signatures(items):
            self._families.join(signature)

    def _distinct(self) -> Iterator[int]:
        for content_hash, sequence in self._waiting:
            if content_hash not in self._places.contents:
                self._places.contents.add(content_hash)
                yield sequence

    def fill(self, count: int) -> int:
        """Read on until there are `count` items, if the queue has them. Returns how many it has."""
        most = max(LEAST_FAMILY, int(FAMILY_SHARE * self._places.size))
        while len(self.items) < count:
            enough = max(count - len(self.items), TEXTS_AT_ONCE if self.spare else 0)
            items = fetched(self._state, self._queue, list(islice(self._distinct(), enough)))
            if not items:
                break
            for item, signature in zip(items, _signatures(items), strict=True):
                has_place = self._places.give(item)
                if has_place and self._families.join(signature) <= most:
                    self.items.append(item)
                elif len(spare := self._copies if has_place else self._floods) < self._places.size:
                    spare.append(item)
        return min(len(self.items), count)

    def drop(self, contents: set[str]) -> None:
        self.items, self._copies, self._floods = (
            [item for item in items if item.content_hash not in contents]
            for items in (self.items, self._copies, self._floods)
        )
