"""The files that hold every row that a run saw. Small runs are read from a cache that merges them,
so that thousands of runs cost about what one of their total size would."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import xxhash

from triage import tables
from triage.workspace import files, reviews, runs
from triage.workspace.folder import Workspace

CACHE, INDEX = "cache/sightings", "cache/index"
# What is left of the rows of pruned runs.
REVIEWED = "pruned/sightings"  # all rows of the articles that people have read
FORGOTTEN = "pruned/forgotten"  # one for each version of the others; not part of the state
CONTINUED = "pruned/continued.parquet"  # those of them whose articles are in kept runs too
BLOCK_RUNS = 32
SMALL_ROWS, LESSER_ROWS = 30_000, 300_000
ROW_BYTES = 50  # roughly, in Parquet


def of_runs(workspace: Workspace, run_ids: Sequence[str]) -> list[Path]:
    return [
        path
        for table in ("scores", tables.UNSCORED)
        for path in runs.table_files(workspace, table, run_ids)
    ]


def continued(workspace: Workspace) -> list[Path]:
    return [workspace / CONTINUED] if (workspace / CONTINUED).exists() else []


class Group(NamedTuple):
    """Sightings that never change, so that a cache of them can go by their `name`."""

    name: str
    paths: list[Path]
    run_ids: Sequence[str]  # none for what is left of pruned runs
    rows: int

    @property
    def last_run(self) -> int:
        return max(map(runs.number, self.run_ids), default=0)


def name_of(parts: Iterable[object]) -> str:
    return xxhash.xxh3_128_hexdigest(" ".join(map(str, parts)).encode())


def _merged(workspace: Workspace, run_ids: list[str]) -> Path:
    name = f"{CACHE}/{name_of(run_ids)}.parquet"
    if not files.is_whole(workspace / name):
        parts = (files.read_table(p, tables.SIGHTINGS.names) for p in of_runs(workspace, run_ids))
        with workspace.replacing(name) as draft:
            files.write_table(pa.concat_tables(parts), draft)
    return workspace / name


def _of_pruned(workspace: Workspace) -> list[Group]:
    if not (paths := reviews.paths(workspace, REVIEWED) + continued(workspace)):
        return []
    sizes = [path.stat().st_size for path in paths]
    return [
        Group(
            name_of([*workspace.names(runs.PRUNED)[-1:], *sizes]),
            paths,
            (),
            sum(sizes) // ROW_BYTES,
        )
    ]


def groups(workspace: Workspace, ledger: pa.Table) -> list[Group]:
    """A run is a group by itself until its block is over. Then its block's lesser runs are one."""
    counts = ledger["scored"].to_numpy() + ledger[tables.UNSCORED].fill_null(0).to_numpy()
    sizes = dict(zip(ledger["run_id"].to_pylist(), counts.tolist(), strict=True))
    present = [run_id for run_id in runs.ids(workspace) if sizes.get(run_id)]
    found = _of_pruned(workspace)

    def add(run_ids: list[str], paths: list[Path]) -> None:
        found.append(Group(name_of(run_ids), paths, run_ids, sum(map(sizes.__getitem__, run_ids))))

    for block, members in groupby(present, lambda run_id: runs.number(run_id) // BLOCK_RUNS):
        singly = list(members)
        if block < runs.number(present[-1]) // BLOCK_RUNS:
            if lesser := [run_id for run_id in singly if sizes[run_id] <= LESSER_ROWS]:
                small = [run_id for run_id in lesser if sizes[run_id] <= SMALL_ROWS]
                others = of_runs(workspace, [one for one in lesser if one not in small])
                add(lesser, [_merged(workspace, small), *others] if small else others)
            singly = [run_id for run_id in singly if run_id not in lesser]
        for run_id in singly:
            add([run_id], of_runs(workspace, [run_id]))
    return found


def indexes(workspace: Workspace) -> dict[Path, str]:
    """The files of state/index.py, each with its group's name."""
    return {path: path.name.partition("-")[0] for path in (workspace / INDEX).glob("*.arrows")}


def drop_stale_indexes(workspace: Workspace, present: Sequence[Group]) -> None:
    names = {group.name for group in present}
    for path, name in indexes(workspace).items():
        if name not in names:
            with suppress(OSError):
                path.unlink()
