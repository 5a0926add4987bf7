"""Finds sightings by id or by content, without reading all the runs. It is a cache.

Each group of sightings has an Arrow file, which is read in place. A segment of it holds up to half
a million rows in the order of their contents' keys, and beside them their ids' keys in order. The
keys are DuckDB's hashes.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from triage import tables
from triage.compiled import Hashes, Ints
from triage.parallel import in_threads
from triage.state.sql import scan
from triage.workspace.sightings import INDEX, Group, drop_stale_indexes

if TYPE_CHECKING:
    from triage.state.snapshot import State

VERSION = f"1-{duckdb.__version__}"  # since another may hash differently
LEAST_ROWS = 20_000  # smaller runs are quicker to read whole, all together
SEGMENT_ROWS, ROWS_AT_ONCE = 500_000, 50_000
KEYS = {"article_id": "id_keys", "content_hash": "content_keys"}
ROUTE_CODES = len(tables.ROUTES) + 1  # the last for a row that has no route
_CODED = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    [
        *(f.with_type(_CODED) if f.name in ("route", "model_id") else f for f in tables.SIGHTINGS),
        ("content_keys", pa.uint64()),
        ("kinds", pa.uint32()),  # see `kind`
        ("id_keys", pa.uint64()),  # these two are in an order of their own
        ("id_rows", pa.uint32()),
    ]
)
END = b"\xff\xff\xff\xff\0\0\0\0"  # of an Arrow stream that is whole


def kind(first: str) -> str:
    """SQL for one number that holds a row's route, and the run of the sequence number `first`."""
    routes = " ".join(f"WHEN '{route}' THEN {code}" for code, route in enumerate(tables.ROUTES))
    return f"(run_of({first}) * {ROUTE_CODES} + CASE route {routes} ELSE 3 END)::UINTEGER"


def distinct(keys: Hashes) -> Hashes:
    """It sorts them where they are. np.unique would hash them, which takes ten times as long."""
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


def places(keys: Hashes, wanted: Hashes) -> Ints:
    """Where the sorted `keys` have one of the `wanted`, which are sorted and distinct."""
    if not len(keys) or not len(wanted):
        return np.empty(0, np.int64)
    if len(keys) < len(wanted):
        return np.flatnonzero(wanted.take(np.searchsorted(wanted, keys), mode="clip") == keys)
    starts = np.searchsorted(keys, wanted)
    is_there = keys.take(starts, mode="clip") == wanted
    starts = starts[is_there]
    counts = np.searchsorted(keys, wanted[is_there], "right") - starts
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


class Segment:
    def __init__(self, rows: pa.RecordBatch) -> None:
        self.rows = rows

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.rows[name].to_numpy()

    def find(self, column: str, wanted: Hashes) -> Ints:
        """The rows whose id or content has one of these keys."""
        found = places(self[KEYS[column]], wanted)
        return np.sort(self["id_rows"][found]) if column == "article_id" else found


def _sorted(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    given = pa.concat_batches(batches)
    batches.clear()
    order = np.argsort(given["content_keys"].to_numpy())
    columns = dict(
        zip(given.column_names, in_threads(lambda one: one.take(order), given.columns), strict=True)
    )
    id_rows = np.argsort(keys := columns["id_keys"].to_numpy())
    return pa.record_batch(columns | {"id_keys": keys[id_rows], "id_rows": id_rows}, SCHEMA)


class Index:
    def __init__(self, state: "State", groups: list[Group]) -> None:
        self._state = state
        self._large = [one for one in groups if one.rows >= LEAST_ROWS or len(one.run_ids) != 1]
        small = [one for one in groups if one.rows < LEAST_ROWS and len(one.run_ids) == 1]
        paths, run_ids = [p for one in small for p in one.paths], [one.run_ids[0] for one in small]
        rest = Group("small", paths, run_ids, sum(one.rows for one in small))
        self.groups = [*self._large, rest] if small else self._large
        self._making = threading.Lock()
        self._small: dict[str, list[Segment]] = {}

    def _path(self, group: Group) -> Path:
        return self._state.workspace / INDEX / f"{group.name}-{VERSION}.arrows"

    def _made(self, group: Group) -> Iterator[pa.RecordBatch]:
        columns, pending = ", ".join(tables.SIGHTINGS.names), []
        found = self._state.db.sql(
            f"""SELECT {columns}, hash(content_hash) AS content_keys, {kind("sequence")} AS kinds,
                hash(article_id) AS id_keys FROM {scan(group.paths)}"""
        )
        for batch in found.to_arrow_reader(ROWS_AT_ONCE):
            pending.append(batch.cast(SCHEMA.remove(len(SCHEMA) - 1)))
            if sum(map(len, pending)) >= SEGMENT_ROWS:
                yield _sorted(pending)
        if pending:
            yield _sorted(pending)

    def _mapped(self, group: Group) -> list[Segment] | None:
        with suppress(OSError, pa.ArrowException), pa.memory_map(str(self._path(group))) as file:
            found = list(map(Segment, pa.ipc.open_stream(file)))
            return found if file.read_at(len(END), file.size() - len(END)) == END else None
        return None

    def _stored(self, group: Group) -> Iterator[Segment] | None:
        """Pages that were read stay in memory while their mapping lives, so each has its own."""
        if (every := self._mapped(group)) is None:
            return None
        return ((self._mapped(group) or every)[place] for place in range(len(every)))

    def _write(self, group: Group) -> None:
        workspace = self._state.workspace
        for older in (workspace / INDEX).glob(f"{group.name}-*"):
            older.unlink(missing_ok=True)
        with (
            workspace.replacing(str(self._path(group))) as draft,
            pa.OSFile(str(draft), "wb") as file,
            pa.ipc.new_stream(file, SCHEMA) as writer,
        ):
            for batch in self._made(group):
                writer.write_batch(batch)
        pa.default_memory_pool().release_unused()

    def _missing(self) -> Iterator[Group]:
        return (group for group in self._large if self._mapped(group) is None)

    def update(self) -> None:
        """Index what is new, and drop the files of groups that are no more."""
        if next(self._missing(), None):
            with self._state.workspace.lock("indexing"):
                for group in self._missing():
                    self._write(group)
                drop_stale_indexes(self._state.workspace, self.groups)

    def segments(self, group: Group) -> Iterable[Segment]:
        if stored := self._stored(group):
            return stored
        with self._making:
            if group.name not in self._small:
                self._small[group.name] = list(map(Segment, self._made(group)))
        return self._small[group.name]

    def insert(self, table: str, column: str, wanted: Hashes) -> None:
        """Add the sightings whose id or content has one of the keys, which are sorted."""
        state, unindexed, pending = self._state, list[Path](), list[pa.Table]()

        def found(group: Group) -> list[pa.Table] | None:
            if (segments := self._stored(group)) is None:
                return None
            names = tables.SIGHTINGS.names
            parts = (one.rows.select(names).take(one.find(column, wanted)) for one in segments)
            return [pa.table(part.cast(tables.SIGHTINGS)) for part in parts]

        def flush() -> None:
            state.db.register("found_rows", pa.concat_tables(pending).combine_chunks())
            state.db.execute(f"INSERT INTO {table} FROM found_rows")
            state.db.unregister("found_rows")
            pending.clear()

        for group, parts in zip(self.groups, in_threads(found, self.groups), strict=True):
            unindexed += group.paths if parts is None else ()
            pending += filter(len, parts or ())
            if sum(map(len, pending)) >= ROWS_AT_ONCE:
                flush()
        if pending:
            flush()
        if unindexed:
            columns = ", ".join(tables.SIGHTINGS.names)
            state.table("wanted_keys", pa.table({"key": wanted}))
            state.db.execute(
                f"""INSERT INTO {table} SELECT {columns} FROM {scan(unindexed)}
                SEMI JOIN wanted_keys ON hash({column}) = key"""
            )
