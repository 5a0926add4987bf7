"""Labelled articles as rows of feature ids, in blocks that may live on disk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pyarrow as pa

from triage.compiled import Codes, Flags, Ints
from triage.features import columns, markup, strings, text
from triage.features.alphabet import NEWEST, Alphabet
from triage.features.scratch import TEXT_BUCKETS
from triage.model.kernels import Rows

# Feature ids: the text's buckets, then the intercept, "at least this long" and the columns.
INTERCEPT = TEXT_BUCKETS
FIRST_COLUMN = INTERCEPT + text.LENGTH_BINS
BLOCK_ROWS = 256
BLOCK_IDS = 250_000
CHUNK_IDS = 8_000_000  # that are in memory at once, and shuffled together

# Subwords multiply the cost of training by about eight, and add little to long texts.
SUBWORDS_UP_TO_MEAN_BYTES = 1000
SUBWORDS_UP_TO_TOTAL_BYTES = 10_000_000


class Store(Protocol):
    """A list of tables, or something like one on disk."""

    def append(self, table: pa.Table, /) -> None: ...
    def __getitem__(self, index: int, /) -> pa.Table: ...
    def __len__(self) -> int: ...


def rows_where(store: Store, wanted: Flags) -> Iterator[pa.Table]:
    """Of each of its tables. `wanted` covers them end to end."""
    first = 0
    for table in map(store.__getitem__, range(len(store))):
        yield table.filter(wanted[first : first + len(table)])
        first += len(table)


def rows_at(store: Store, places: Ints) -> pa.Table:
    """In the order of the `places`, which are distinct."""
    wanted = np.zeros(sum(len(store[index]) for index in range(len(store))), bool)
    wanted[places] = True
    found = pa.concat_tables(rows_where(store, wanted), promote_options="default")
    return found.take(np.argsort(np.argsort(places)))


@dataclass(frozen=True, eq=False)
class Examples:
    store: Store
    bounds: Ints  # the first row of each block, and the end of the last
    sizes: Ints  # the number of ids in each row
    buckets: Codes  # what each id stands for
    layout: columns.Layout
    has_text: bool
    subwords: bool
    loaded: Rows | None = None  # all the rows, if they are in memory

    @property
    def plain(self) -> int:
        """The first id that is not the text's."""
        return int(np.searchsorted(self.buckets, INTERCEPT))

    def _read(self, blocks: Sequence[int] | Ints) -> Rows:
        ids = np.concatenate([self.store[block]["id"].to_numpy() for block in blocks])
        numbers = np.concatenate([np.arange(*self.bounds[block : block + 2]) for block in blocks])
        return Rows(ids, _starts(self.sizes[numbers]), numbers)

    def chunks(self, shuffle: np.random.Generator | None = None) -> Iterator[Rows]:
        if self.loaded:
            yield self.loaded
            return
        count = len(self.store)
        order = shuffle.permutation(count) if shuffle else np.arange(count)
        for blocks in np.array_split(order, min(count, self.sizes.sum() // CHUNK_IDS + 1)):
            yield self._read(blocks)

    def in_memory(self, chosen: Flags | None = None) -> Self:
        """The same, or only the `chosen` rows, with small ids for the features that occur."""
        numbers = np.arange(len(self.sizes)) if chosen is None else np.flatnonzero(chosen)
        starts = _starts(self.sizes[numbers])
        ids, used, filled = np.empty(starts[-1], np.uint32), np.zeros(len(self.buckets), bool), 0
        for rows in self.chunks():
            part = rows.ids
            if chosen is not None:
                part = part[np.repeat(chosen[rows.numbers], np.diff(rows.starts))]
            used[part] = True
            ids[filled : filled + len(part)] = part
            filled += len(part)
        renumbered = (np.cumsum(used) - 1).astype(np.uint32)
        for start in range(0, len(ids), CHUNK_IDS):
            ids[start : start + CHUNK_IDS] = renumbered[ids[start : start + CHUNK_IDS]]
        return replace(self, buckets=self.buckets[used], loaded=Rows(ids, starts, numbers))


def _starts(sizes: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])


def wants_subwords(total_bytes: int, rows: int) -> bool:
    return total_bytes <= max(SUBWORDS_UP_TO_TOTAL_BYTES, SUBWORDS_UP_TO_MEAN_BYTES * rows)


def encode(
    articles: pa.Table, layout: columns.Layout, tables: Alphabet, subwords: bool
) -> tuple[Codes, Ints]:
    """The articles' feature ids in a row, and how many each has."""
    ids, sizes, tokens = text.list_features(
        strings.buffers(markup.visible(articles["text"], NEWEST)), tables, subwords
    )
    # Every length bin up to the article's own is set, so that neighbouring bins learn together.
    # The first is set for all: it is the intercept.
    bins = np.arange(text.LENGTH_BINS)
    lengths = np.broadcast_to(INTERCEPT + bins, (len(sizes), len(bins)))
    others = np.hstack([lengths, FIRST_COLUMN + layout.buckets(articles)])
    is_set = np.ones(others.shape, bool)
    is_set[:, : len(bins)] = bins <= text.length_bins(tokens)[:, None]
    extra = is_set.sum(axis=1)
    is_text = np.repeat(np.tile([True, False], len(sizes)), np.column_stack([sizes, extra]).ravel())
    out = np.empty(len(is_text), np.uint32)
    out[is_text], out[~is_text] = ids, others[is_set]
    return out, sizes + extra


def gather(
    encoded: Iterable[tuple[Codes, Ints]],
    store: Store,
    layout: columns.Layout,
    has_text: bool,
    subwords: bool,
) -> Examples:
    bounds, all_sizes = [0], []
    for ids, sizes in encoded:
        starts, first = _starts(sizes), bounds[-1]
        step = int(np.clip(BLOCK_IDS * len(sizes) // len(ids), 1, BLOCK_ROWS))
        for row in range(0, len(sizes), step):
            end = min(row + step, len(sizes))
            store.append(pa.table({"id": ids[starts[row] : starts[end]]}))
            bounds.append(first + end)
        all_sizes.append(sizes)
    buckets = np.arange(FIRST_COLUMN + columns.BUCKETS * bool(layout.terms), dtype=np.uint32)
    sizes = np.concatenate(all_sizes)
    return Examples(store, np.array(bounds), sizes, buckets, layout, has_text, subwords)
