"""Counts the articles by how they stand, from the index.

An article that nobody has reviewed or erased stands as any other with its route and its run does.
So the rules are applied to the few others, and to one made-up article of each kind.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triage import tables
from triage.compiled import Bytes, Hashes, Ints
from triage.parallel import in_threads
from triage.state import index, repeats
from triage.state.index import ROUTE_CODES
from triage.state.snapshot import State
from triage.workspace.sightings import Group

OPEN = ("waiting", "handed out", "expired")
STANDINGS = [(queue, status) for queue in tables.QUEUES for status in OPEN]
OTHER = len(STANDINGS)
_STANDING = "CASE {} ELSE {} END::UTINYINT".format(
    " ".join(
        f"WHEN queue = '{q}' AND status = '{s}' THEN {n}" for n, (q, s) in enumerate(STANDINGS)
    ),
    OTHER,
)
_REVIEWED = """SELECT content_hash FROM rulings(present()) UNION FROM handed_out()
    UNION SELECT content_hash FROM erased WHERE content_hash IS NOT NULL"""


class Count(NamedTuple):
    articles: int
    contents: int  # that differ; not counted among the expired
    first_run: int | None


class _Part(NamedTuple):
    """Articles in the order of their contents' keys."""

    keys: Hashes
    standings: Bytes  # places in STANDINGS


def _distinct(parts: Sequence[_Part], wanted: Sequence[int]) -> Ints:
    """The number of contents with each of these standings."""

    def count(cuts: list[slice]) -> list[int]:
        found = []
        for standing in wanted:
            own = (
                p.keys[c].compress(p.standings[c] == standing)
                for p, c in zip(parts, cuts, strict=True)
            )
            found.append(len(index.distinct(np.concatenate([np.empty(0, np.uint64), *own]))))
        return found

    return np.sum([*in_threads(count, repeats.ranges([part.keys for part in parts]))], axis=0)


class Census:
    def __init__(self, state: State) -> None:
        state.index.update()
        self._state = state

    @cached_property
    def _by_kind(self) -> Bytes:
        state = self._state
        state.db.execute(
            f"""CREATE OR REPLACE TABLE made_up AS FROM no_sightings UNION ALL BY NAME
            SELECT concat(chr(0), number, route) AS article_id, '' AS content_hash, route,
                last_of_run(number) AS sequence
            FROM runs, unnest({list(tables.ROUTES)}) AS _(route)"""
        )
        found = state.ask(
            f"SELECT {index.kind('first')}, {_STANDING} FROM {state.articles('made_up')}"
        )
        standings = np.full((state.point.run + 1) * ROUTE_CODES, OTHER, np.uint8)
        standings[found[0].to_numpy()] = found[1].to_numpy()
        return standings

    def standings(self) -> dict[tuple[str, str], Count]:
        """By queue and status."""
        state, by_kind = self._state, self._by_kind
        repeated = repeats.current(state)
        others = f"SELECT article_id FROM erased UNION ALL {state.retracted_articles()}"
        state.narrow(f"{state.with_contents(_REVIEWED)} UNION ALL {others}")
        reviewed = state.keys("SELECT hash(article_id) FROM theirs")
        found = state.ask(f"SELECT hash(content_hash), {_STANDING}, run_of(first) FROM chosen")
        keys, standings, runs = (column.to_numpy() for column in found.columns)
        is_plain = ~np.isin(repeated.id_keys, reviewed)
        kinds, apart = repeated.kinds[is_plain], np.union1d(reviewed, repeated.id_keys)
        keys = np.concatenate([keys, repeated.content_keys[is_plain]])
        order = np.argsort(keys)
        parts = [_Part(keys[order], np.concatenate([standings, by_kind[kinds]])[order])]

        def seen_once(group: Group) -> tuple[Ints, list[Bytes]]:
            sizes, found = np.zeros(len(by_kind), np.int64), []
            for segment in state.index.segments(group):
                rows, kinds = segment.find("article_id", apart), segment["kinds"]
                sizes += np.bincount(kinds, minlength=len(sizes))
                sizes -= np.bincount(kinds[rows], minlength=len(sizes))
                if group.last_run > state.point.expired:
                    found.append(by_kind.take(kinds))
                    found[-1][rows] = OTHER
            return sizes, found

        sizes, groups = np.bincount(kinds, minlength=len(by_kind)), state.index.groups
        for group, (counts, own) in zip(groups, in_threads(seen_once, groups), strict=True):
            sizes += counts
            parts += map(_Part, (one["content_keys"] for one in state.index.segments(group)), own)
        unexpired = [n for n, (_, status) in enumerate(STANDINGS) if status != "expired"]
        contents = dict(zip(unexpired, _distinct(parts, unexpired).tolist(), strict=True))

        def count(n: int) -> Count:
            plain, theirs = np.flatnonzero((by_kind == n) & (sizes > 0)), runs[standings == n]
            first = min([*(plain // ROUTE_CODES).tolist(), *theirs.tolist()], default=None)
            return Count(int(sizes[plain].sum()) + len(theirs), contents.get(n, 0), first)

        return {standing: count(n) for n, standing in enumerate(STANDINGS)}

    def passed(self) -> int:
        """The different contents that the unexpired runs let pass."""
        point = self._state.point
        runs, routes = np.divmod(np.arange((point.run + 1) * ROUTE_CODES), ROUTE_CODES)
        is_wanted = ((runs > point.expired) & (routes == tables.ROUTES.index(tables.PASS))).view(
            np.uint8
        )
        known = self._state.index
        segments = (
            s for one in known.groups if one.last_run > point.expired for s in known.segments(one)
        )
        parts = in_threads(
            lambda one: _Part(one["content_keys"], is_wanted.take(one["kinds"])), segments
        )
        return int(_distinct(list(parts), [1])[0])
