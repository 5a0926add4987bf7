"""Chooses a batch: the heads of the queues, and the audit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from triage import tables
from triage.review import copies
from triage.state.snapshot import State, scan
from triage.tables import AUDIT, CONFIRM_BAD, CONFIRM_GOOD, PASS
from triage.workspace import lookup, runs
from triage.workspace.lookup import Row

FIRST_PAGE, LARGEST_PAGE = 20_000, 320_000  # of queue rows whose state is looked up together
TEXTS_AT_ONCE = 2_000
LEAST_FAMILY, FAMILY_SHARE = 3, 0.02  # of a batch, for one family of near copies
PASSED_SHARE = 2 / 3  # of the audit, at least


@dataclass(frozen=True)
class Request:
    size: int
    queue: str | None = None
    category: str | None = None


def _table(state: State, name: str) -> str | None:
    paths = runs.table_files(state.workspace, name, state.unexpired_runs())
    return scan(paths, ", filename = 'path', file_row_number = true") if paths else None


def _waiting(state: State, queue: str, category: str | None) -> Iterator[Row]:
    """The places of the queue's waiting articles, its head first."""
    table, size, after = _table(state, f"queues/{queue}"), FIRST_PAGE, (math.inf, 0)
    while table:
        # Ties go to the row that came first, so that a second export goes on where this one ends.
        rest = f"""FROM {table} WHERE priority <= $1 AND (priority < $1 OR sequence > $2)
            AND ($3::TEXT IS NULL OR category = $3)"""
        # Knowing the page's lowest priority, DuckDB reads the ids of few row groups.
        lowest = (
            f"SELECT min(priority) AS p FROM (SELECT priority {rest} ORDER BY 1 DESC LIMIT {size})"
        )
        state.db.execute(
            f"""CREATE OR REPLACE TABLE page AS
            SELECT article_id, sequence, priority, path, file_row_number {rest} AND priority >= $4
            ORDER BY priority DESC, sequence LIMIT {size}""",
            [*after, category, state.rows(lowest, *after, category)[0]["p"]],
        )
        ends = state.rows(
            """SELECT priority, sequence, count(*) OVER () AS n FROM page
            ORDER BY priority, sequence DESC LIMIT 1"""
        )
        if not ends:
            return
        state.narrow("SELECT article_id FROM page")
        found = state.ask(
            """SELECT content_hash, path, file_row_number FROM page JOIN chosen USING (sequence)
            WHERE status = 'waiting' AND NOT evading ORDER BY priority DESC, sequence"""
        )
        for batch in found.to_batches(TEXTS_AT_ONCE):
            yield from batch.to_pylist()
        if ends[0]["n"] < size:
            return
        size, after = min(4 * size, LARGEST_PAGE), (ends[0]["priority"], ends[0]["sequence"])


def _fetched(places: list[Row]) -> list[Row]:
    return lookup.at([(place["path"], place["file_row_number"]) for place in places])


class _Head:
    """A queue's head, read as far as it is needed. Near copies past their family's places are
    spare: they fill only what room nothing else wants."""

    def __init__(self, state: State, queue: str, request: Request, taken: set[str]) -> None:
        asked = request.queue in (None, queue)
        self._places = _waiting(state, queue, request.category) if asked else iter(())
        self._queue, self._size, self._taken = queue, request.size, taken
        self._families = copies.Families()
        self.rows: list[Row] = []
        self.spare: list[Row] = []

    def _distinct(self) -> Iterator[Row]:
        for place in self._places:
            if place["content_hash"] not in self._taken:
                self._taken.add(place["content_hash"])
                yield place

    def fill(self, count: int) -> int:
        """Read on until there are `count` rows, if the queue has them. Returns how many it has."""
        most = max(LEAST_FAMILY, int(FAMILY_SHARE * self._size))
        while len(self.rows) < count:
            enough = max(count - len(self.rows), TEXTS_AT_ONCE if self.spare else 0)
            rows = _fetched(list(islice(self._distinct(), enough)))
            if not rows:
                break
            texts = pa.array([row["text"] or "" for row in rows], pa.large_string())
            for row, signature in zip(rows, copies.signatures(texts), strict=True):
                if self._families.join(signature) <= most:
                    self.rows.append(row | {"queue": self._queue})
                elif len(self.spare) < self._size:
                    self.spare.append(row | {"queue": self._queue})
        return min(len(self.rows), count)

    def drop(self, contents: set[str]) -> None:
        self.rows, self.spare = (
            [row for row in rows if row["content_hash"] not in contents]
            for rows in (self.rows, self.spare)
        )


def _evading(state: State, request: Request) -> list[Row]:
    """The edits of suppressed articles, which go first whatever they score."""
    if request.queue not in (None, CONFIRM_BAD) or not state.rows(
        f"FROM {state.tainted()} LIMIT 1"
    ):
        return []
    state.narrow(f"FROM {state.tainted()}")
    found = state.rows(
        """SELECT chosen.article_id, chosen.content_hash, chosen.route, sequence,
            score, model_id, run_id
        FROM chosen JOIN theirs USING (sequence) JOIN runs ON number = sequence >> 40
        WHERE evading AND status = 'waiting'
        QUALIFY sequence = min(sequence) OVER (PARTITION BY chosen.content_hash)
        ORDER BY sequence"""
    )
    whole = lookup.by_sequence(state.workspace, [row["sequence"] for row in found])
    rows = [
        row | whole.get(row["sequence"], {}) | {"queue": CONFIRM_BAD, "_edited": True}
        for row in found
    ]
    return [row for row in rows if request.category in (None, row.get("category"))]


def _audit(state: State, slots: int, excluded: set[str]) -> list[Row]:
    """The unread contents with the lowest draws, among the passed and among the queued. An item's
    chance is the draw up to which its kind was taken, as far as its run's sample reaches."""
    table = _table(state, AUDIT)
    if not table or not slots:
        return []
    state.db.execute(
        f"""CREATE OR REPLACE TABLE pool AS
        SELECT article_id, content_hash, sequence, draw, chance, path, file_row_number FROM {table}
        ANTI JOIN rulings(present()) USING (content_hash)
        ANTI JOIN handed_out(present()) USING (content_hash)
        QUALIFY row_number() OVER (PARTITION BY route = '{PASS}' ORDER BY draw) <= {LARGEST_PAGE}"""
    )
    state.narrow("SELECT article_id FROM pool")
    found = state.rows(
        f"""FROM (
            SELECT content_hash, route = '{PASS}' AS passed, draw, chance, path, file_row_number
            FROM pool JOIN chosen USING (article_id, content_hash) WHERE NOT gone AND NOT evading
            QUALIFY pool.sequence = max(pool.sequence) OVER (PARTITION BY content_hash)
        ) QUALIFY row_number() OVER (PARTITION BY passed ORDER BY draw) <= {slots + 1}
        ORDER BY draw"""
    )
    found = [row for row in found if row["content_hash"] not in excluded]
    passed, queued = ([row for row in found if row["passed"] == kind] for kind in (True, False))
    fair = sum(row["passed"] for row in found[:slots])
    count = min(max(fair, math.ceil(PASSED_SHARE * slots), slots - len(queued)), len(passed))
    drawn = []
    for kind, taken in ((passed, count), (queued, slots - count)):
        reach = kind[taken]["draw"] if taken < len(kind) else 1.0
        drawn += [place | {"chance": min(place["chance"], reach)} for place in kind[:taken]]
    # By content hash, the order tells a reviewer nothing about the score.
    drawn.sort(key=lambda place: place["content_hash"])
    rows = zip(_fetched(drawn), drawn, strict=True)
    return [row | {"queue": AUDIT, "chance": place["chance"]} for row, place in rows]


def _shares(good: _Head, bad: _Head, room: int, good_share: float) -> tuple[int, int]:
    """How many rows each queue gets. One takes what the other leaves."""
    from_bad = bad.fill(room - good.fill(int(room * good_share)))
    return good.fill(room - from_bad), from_bad


def choose(state: State, request: Request) -> list[Row]:
    size, share, good_share = request.size, state.review.audit_share, state.review.good_share
    if request.queue == tables.AUDIT:
        return _audit(state, size, set())
    share = 0 if request.queue or request.category else share
    slots = round(size * share)
    edits = _evading(state, request)[: size - slots]
    edited = {row["content_hash"] for row in edits}
    taken = set(edited)
    good, bad = (_Head(state, queue, request, taken) for queue in (CONFIRM_GOOD, CONFIRM_BAD))
    bad.rows += edits
    # A batch that the queues cannot fill has an audit in proportion. The audit is drawn without
    # regard to the heads, or it would be no fair sample.
    found = sum(_shares(good, bad, size - slots, good_share)) + len(good.spare) + len(bad.spare)
    if share < 1:
        slots = min(slots, math.ceil(found * share / (1 - share) - 1e-9))
    audit = _audit(state, slots, edited)
    audited = {row["content_hash"] for row in audit}
    taken |= audited
    good.drop(audited)
    bad.drop(audited)
    room = size - len(audit)
    good_share = min(good_share, 1 - len(edits) / room) if room else 0
    from_good, from_bad = _shares(good, bad, room, good_share)
    left = room - from_good - from_bad
    spare_bad = bad.spare[: max(left - len(good.spare), left - int(left * good_share))]
    spare_good = good.spare[: left - len(spare_bad)]
    return [*bad.rows[:from_bad], *spare_bad, *good.rows[:from_good], *spare_good, *audit]
