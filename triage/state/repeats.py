"""Keeps the current versions of the articles that were seen more than once, as they would be if
nobody had reviewed them. It is a cache, which each run brings up to date for its own articles."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from triage.compiled import Codes, Hashes, Ints
from triage.state import index
from triage.state.checkpoints import START
from triage.state.snapshot import State
from triage.workspace import runs, sightings

CACHE = f"{sightings.INDEX}/repeats.npz"
KEYS_AT_ONCE, ROWS_AT_ONCE = 2_000_000, 1_500_000


class Versions(NamedTuple):
    """In the order of their ids' keys."""

    id_keys: Hashes
    content_keys: Hashes
    kinds: Codes  # see `index.kind`


NONE = Versions(np.empty(0, np.uint64), np.empty(0, np.uint64), np.empty(0, np.uint32))


def ranges(columns: Sequence[Hashes]) -> Iterator[list[slice]]:
    """Cuts sorted columns of keys alike, so that the parts of one range fit in memory together."""
    count = sum(map(len, columns)) // KEYS_AT_ONCE + 1
    bounds = np.array([2**64 // count * n for n in range(1, count)], np.uint64)
    cuts = [[0, *np.searchsorted(keys, bounds).tolist(), len(keys)] for keys in columns]
    return ([slice(*own[n : n + 2]) for own in cuts] for n in range(count))


def _repeated(state: State, through: int) -> Iterator[tuple[Hashes, Ints]]:
    """The ids of the runs after `through` that were seen more than once, and how often."""

    def id_keys(*, are_new: bool) -> Iterator[Hashes]:
        groups = (one for one in state.index.groups if (one.last_run > through) == are_new)
        return (segment["id_keys"] for one in groups for segment in state.index.segments(one))

    for parts in ranges(columns := list(id_keys(are_new=True))):
        own = np.concatenate([NONE.id_keys, *(c[p] for c, p in zip(columns, parts, strict=True))])
        wanted = index.distinct(own)
        known = [keys[index.places(keys, wanted)] for keys in id_keys(are_new=False)]
        own = np.sort(np.concatenate([own, *known])) if any(map(len, known)) else own
        keys, counts = np.unique(own[1:][own[1:] == own[:-1]], return_counts=True)
        yield keys, counts + 1


def _worked_out(state: State, keys: Hashes) -> Versions:
    state.db.execute("CREATE OR REPLACE TABLE theirs AS FROM no_sightings")
    state.index.insert("theirs", "article_id", keys)
    unreviewed = state.articles("theirs", START.changed(run=state.point.run))
    found = state.ask(
        f"SELECT hash(article_id), hash(content_hash), {index.kind('first')} FROM {unreviewed}"
    )
    return Versions(*(column.to_numpy() for column in found.columns))


def _stamp(state: State, through: int) -> str:
    """Of all that was seen up to a run."""
    groups = state.index.groups
    pruned = [group.name for group in groups if not group.run_ids]
    kept = [run for group in groups for run in group.run_ids if runs.number(run) <= through]
    return sightings.name_of([index.VERSION, *sorted(pruned + kept)])


def _cached(state: State) -> tuple[Versions, int]:
    """With the last run that it knows, or -1."""
    with (
        suppress(OSError, BadZipFile, ValueError, EOFError),
        np.load(state.workspace / CACHE) as stored,
    ):
        through = int(stored["through"])
        if through <= state.point.run and stored["stamp"] == _stamp(state, through):
            return Versions(*(stored[name] for name in Versions._fields)), through
    return NONE, -1


def current(state: State) -> Versions:
    known, through = _cached(state)
    if through == state.point.run:
        return known
    parts = [NONE]
    for keys, counts in _repeated(state, through):
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // ROWS_AT_ONCE)) + 1
        parts += (_worked_out(state, some) for some in np.split(keys, cuts) if len(some))
    fresh = Versions(*map(np.concatenate, zip(*parts, strict=True)))
    stays = ~np.isin(known.id_keys, fresh.id_keys)
    both: list[Any] = [np.concatenate([known[n][stays], fresh[n]]) for n in range(len(fresh))]
    order = np.argsort(both[0])
    found = Versions(*(column[order] for column in both))
    if sum(group.rows for group in state.index.groups) >= index.LEAST_ROWS:
        with state.workspace.replacing(CACHE) as draft, draft.open("wb") as file:
            np.savez(
                file,
                through=state.point.run,
                stamp=_stamp(state, state.point.run),
                **found._asdict(),
            )
    return found
