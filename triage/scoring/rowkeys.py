"""Sums up each file's rows in a few numbers, which do not depend on its name, format or packing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage.compiled import Hashes, Ints
from triage.features import strings

SAMPLE_ROWS = 16  # from each end of a file


class Rows(NamedTuple):
    """Consecutive rows of one file."""

    ids: Hashes
    keys: Hashes  # of the id, the content and the time together
    contents: Hashes
    sequences: Ints


def of(*versions: pa.Table) -> pa.Table:
    """The keys of the rows of these tables, in the order of their `sequence`."""
    parts = []
    for table in filter(len, versions):
        ids, contents = (
            strings.keys(table["article_id"]),
            strings.keys_of_hashes(table["content_hash"]),
        )
        times = table["updated"].cast(pa.int64()).fill_null(0).to_numpy().view(np.uint64)
        keys = strings.mixed(strings.mixed(ids, contents), times)
        columns = dict(zip(Rows._fields, (ids, keys, contents, table["sequence"]), strict=True))
        source = strings.whole(table["source"]).dictionary_encode()
        parts.append(pa.table(columns | {"source": source}))
    return parts[0] if len(parts) == 1 else pa.concat_tables(parts).sort_by("sequences")


def by_file(tables: Iterable[pa.Table]) -> Iterator[tuple[str, Rows]]:
    """Cuts the tables that `of` made where the file changes."""
    for table in tables:
        source, columns = (
            strings.whole(table["source"]),
            [table[n].to_numpy() for n in Rows._fields],
        )
        starts = np.flatnonzero(np.diff(source.indices.to_numpy(), prepend=-1)).tolist()
        for start, end in zip(starts, [*starts[1:], len(table)], strict=True):
            yield source[start].as_py(), Rows(*(column[start:end] for column in columns))


@dataclass
class Sums:
    """Of a file's rows so far. A sum is the same whatever the order of the rows."""

    rows: int = 0
    fingerprint: int = 0
    id_fingerprint: int = 0
    head: list[tuple[int, int]] = field(default_factory=list)  # keys of ids and contents
    tail: list[tuple[int, int]] = field(default_factory=list)

    def add(self, rows: Rows) -> tuple[Hashes, Hashes]:
        """Returns both fingerprints as they were after each row."""
        whole = np.cumsum(rows.keys) + np.uint64(self.fingerprint)
        ids = np.cumsum(rows.ids) + np.uint64(self.id_fingerprint)
        self.fingerprint, self.id_fingerprint = int(whole[-1]), int(ids[-1])
        self.rows += len(whole)

        def pairs(part: slice) -> list[tuple[int, int]]:
            return list(zip(rows.ids[part].tolist(), rows.contents[part].tolist(), strict=True))

        self.head += pairs(slice(SAMPLE_ROWS - len(self.head)))
        self.tail = [*self.tail, *pairs(slice(-SAMPLE_ROWS, None))][-SAMPLE_ROWS:]
        return whole, ids

    def sample(self) -> str:
        pairs = dict(self.head + self.tail).items()
        return "".join(f"{id_key >> 32:08x}{content >> 32:08x}" for id_key, content in pairs)


def sampled(sample: str) -> dict[str, str]:
    """The contents in a `Sums.sample`, by id."""
    return {sample[at : at + 8]: sample[at + 8 : at + 16] for at in range(0, len(sample), 16)}
