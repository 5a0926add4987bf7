"""What waits for review: the queues, the edits that a person must read, and the audit's pool."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Flags
from triage.records import Record
from triage.state import votes
from triage.state.snapshot import State
from triage.state.sql import literal, scan
from triage.state.votes import Scored
from triage.workspace import files, runs
from triage.workspace.sightings import name_of

FIRST_PAGE, LARGEST_PAGE = 6_000, 384_000  # of queue rows whose state is looked up together
ROWS_AT_ONCE = 2_000
HEADS, CACHED_ROWS = "cache/heads", 30_000
KEPT_RUNS = 2  # past their expiry, for a command that opened the state a little earlier


class Waiting(NamedTuple):
    content_hash: str
    sequence: int


class Drawn(Record):
    content_hash: str
    sequence: int
    passed: bool
    draw: float
    chance: float  # of being in its run's sample


class _Page(NamedTuple):
    queue: str
    category: str | None
    size: int
    rule: str | None = None  # that sent its rows; None for those that their scores sent
    after: tuple[float, int] = (math.inf, 0)  # the last page's priority and sequence
    before: int = 0  # rows


def _have_rules(state: State) -> Flags:
    """For each run. Only theirs are sure to have `sent_by_rule`."""
    return pc.list_value_length(state.ledger["rules"]).fill_null(0).to_numpy() > 0


def _rows(state: State, page: _Page, among: Flags) -> str | None:
    """SQL for the rows of the page's queue and rule, in those of the runs that are unexpired."""
    table, ruled = tables.QUEUE_TABLES[page.queue], _have_rules(state)
    columns, parts = "article_id, sequence, priority, category", []
    if found := state.unexpired(table, f"{columns}, sent_by_rule", among & ruled):
        sender = "IS NULL" if page.rule is None else f"= {literal(page.rule)}"
        parts.append(f"SELECT {columns} FROM {found} WHERE sent_by_rule {sender}")
    if page.rule is None and (found := state.unexpired(table, columns, among & ~ruled)):
        parts.append(f"FROM {found}")
    return f"({' UNION ALL '.join(parts)})" if parts else None


def sending_rules(state: State) -> list[str]:
    """The rules that have sent unexpired articles to review."""
    unexpired = set(state.unexpired_runs())
    used = (
        rule
        for run in reversed(state.ledger.select(["run_id", "rules"]).to_pylist())
        for rule in (run["rules"] or () if run["run_id"] in unexpired else ())
    )
    return list(dict.fromkeys(r["name"] for r in used if r["matched"] and r["action"] == "review"))


def _make(state: State, name: str, page: _Page, rows: str) -> None:
    # Ties go to the row that came first, so that a second export goes on where this one ends.
    rest = f"""FROM {rows} WHERE priority <= $1 AND (priority < $1 OR sequence > $2)
        AND ($3::TEXT IS NULL OR category = $3)"""
    # Knowing the page's lowest priority, DuckDB reads the ids of few row groups.
    top = f"SELECT priority {rest} ORDER BY 1 DESC LIMIT {page.size}"
    [lowest] = state.rows(f"SELECT min(priority) AS p FROM ({top})", *page.after, page.category)
    state.db.execute(
        f"""CREATE OR REPLACE TABLE {name} AS SELECT * {rest}
        AND priority >= $4 ORDER BY priority DESC, sequence LIMIT {page.size}""",
        [*page.after, page.category, lowest["p"]],
    )


def _heads(state: State, page: _Page) -> str | None:
    """SQL for rows that hold a queue's first CACHED_ROWS. Those of each large run are cached."""
    ids, unexpired = state.ledger["run_id"].to_numpy(), state.unexpired_runs()
    is_large = (state.ledger[page.queue].to_numpy() > CACHED_ROWS) & np.isin(ids, unexpired)
    folder, paths = state.workspace / HEADS, list[Path]()
    for run_id in ids[is_large]:
        path = folder / f"{run_id}-{name_of([page.queue, page.rule, CACHED_ROWS])}.parquet"
        if not files.is_whole(path) and (own := _rows(state, page, ids == run_id)):
            _make(state, "head", _Page(page.queue, None, CACHED_ROWS, page.rule), own)
            with state.workspace.replacing(str(path)) as draft:
                state.copy("FROM head", draft)
        paths += [path] * path.exists()
    for path in folder.glob("*.parquet"):
        if runs.number(path.name) <= state.point.expired - KEPT_RUNS:
            path.unlink(missing_ok=True)
    parts = [*filter(None, [_rows(state, page, ~is_large), paths and scan(paths)])]
    return f"({' UNION ALL '.join(f'FROM {part}' for part in parts)})" if parts else None


def _page(state: State, page: _Page) -> str | None:
    """The name of a table of the page's rows. None if no run is unexpired."""
    name = f"{page.queue}_{(page.rule or '').encode().hex()}_after_{page.before}"
    if state.has(name):
        return name
    is_cached = page.category is None and page.before + page.size <= CACHED_ROWS
    rows = (
        _heads(state, page) if is_cached else _rows(state, page, np.ones(len(state.ledger), bool))
    )
    if rows:
        _make(state, name, page, rows)
    return rows and name


def _judged(state: State) -> str:
    return f"FROM {state.once_bad()} UNION SELECT article_id FROM recommendations(present())"


def _pool(state: State) -> str | None:
    """The name of a table of the unread rows of the runs' samples."""
    table = state.unexpired(tables.AUDIT, "article_id, content_hash, sequence, route, draw, chance")
    if table and not state.has("pool"):
        state.db.execute(
            f"""CREATE TABLE pool AS
            SELECT article_id, content_hash, sequence, draw, chance FROM {table}
            ANTI JOIN rulings(present()) USING (content_hash)
            ANTI JOIN handed_out() USING (content_hash)
            QUALIFY row_number() OVER (PARTITION BY route = 'pass' ORDER BY draw)
                <= {LARGEST_PAGE}"""
        )
    return table and "pool"


def _first_pages(state: State, category: str | None) -> list[_Page]:
    firsts = [_Page(queue, category, FIRST_PAGE) for queue in tables.QUEUES]
    return firsts + [
        _Page(tables.CONFIRM_BAD, category, FIRST_PAGE, r) for r in sending_rules(state)
    ]


def update_caches(state: State) -> None:
    state.index.update()
    for page in _first_pages(state, None):
        _heads(state, page)


def prefetch(state: State, category: str | None) -> None:
    """All that a usual batch needs."""
    state.index.update()
    pages = (_page(state, page) for page in _first_pages(state, category))
    names = filter(None, (*pages, _pool(state), _wave_rows(state)))
    state.prefetch(_judged(state) + "".join(f" UNION SELECT article_id FROM {n}" for n in names))


def waiting(state: State, queue: str, category: str | None, rule: str | None) -> Iterator[Waiting]:
    """The waiting articles that a rule, or else their scores, sent to the queue, its head first.
    It reads only as far as it is asked."""
    page = _Page(queue, category, FIRST_PAGE, rule)
    while name := _page(state, page):
        last = state.rows(
            f"""SELECT priority, sequence, count(*) OVER () AS n FROM {name}
            ORDER BY priority, sequence DESC LIMIT 1"""
        )
        if not last:
            return
        state.narrow(f"SELECT article_id FROM {name}")
        found = state.ask(
            f"""SELECT content_hash, sequence FROM {name} JOIN chosen USING (sequence)
            WHERE status = 'waiting' AND NOT evading AND NOT has_returned
            ORDER BY priority DESC, sequence"""
        )
        state.db.execute(f"DROP TABLE {name}")
        for batch in found.to_batches(ROWS_AT_ONCE):
            yield from (Waiting(**row) for row in batch.to_pylist())
        if last[0]["n"] < page.size:
            return
        after = last[0]["priority"], last[0]["sequence"]
        page = page._replace(
            size=min(4 * page.size, LARGEST_PAGE), after=after, before=page.before + page.size
        )


def edits(state: State) -> dict[str, list[Scored]]:
    """The waiting edits of suppressed articles, for confirm_bad, and returns to a text that was
    promoted, for confirm_good. The oldest come first, and each content once."""
    judged = _judged(state)
    if not state.rows(f"{judged} LIMIT 1"):
        return {}
    state.narrow(judged)

    def of(queue: str) -> list[Scored]:
        is_edit = f"(evading OR has_returned) AND status = 'waiting' AND queue = '{queue}'"
        oldest = {one.content_hash: one for one in reversed(votes.scored_versions(state, is_edit))}
        return sorted(oldest.values(), key=lambda one: one.sequence)

    return {queue: of(queue) for queue in tables.QUEUES}


def _wave_rows(state: State) -> str:
    """The name of a table of the unexpired waves' members."""
    if not state.has("members"):
        state.table("waves", state.ledger.select(["run_id", "waves"]))
        state.db.execute(
            f"""CREATE TABLE members AS SELECT unnest(wave.ids) AS article_id,
                unnest(wave.contents) AS content_hash, wave.articles AS size
            FROM (SELECT unnest(waves) AS wave FROM waves JOIN runs USING (run_id)
                WHERE number > {state.point.expired})"""
        )
    return "members"


def wave_members(state: State) -> list[tuple[Scored, int]]:
    """Those that nobody has read or holds, the newest first, each with the size of its wave."""
    if not (
        members := state.rows(
            f"FROM {_wave_rows(state)} ANTI JOIN handed_out() USING (content_hash)"
        )
    ):
        return []
    state.narrow("SELECT article_id FROM members")
    sizes = {row["content_hash"]: row["size"] for row in members}
    unread = {
        v.content_hash: v for v in votes.scored_versions(state, "status IN ('passed', 'waiting')")
    }
    return [(one, sizes[content]) for content, one in reversed(unread.items()) if content in sizes]


def by_author(state: State, column: str, names: Sequence[str]) -> dict[str, int]:
    """How many unexpired articles each of these authors has."""
    quoted, has_column = column.replace('"', '""'), pc.equal(state.ledger["author"], column)
    among = has_column.fill_null(False).to_numpy()
    if not (table := state.unexpired("scores", f'article_id, trim("{quoted}") AS name', among)):
        return {}
    state.table("asked", pa.table({"name": pa.array(names, pa.string())}))
    found = state.rows(
        f"""SELECT name, count(DISTINCT article_id) AS n FROM {table}
        SEMI JOIN asked USING (name) GROUP BY name"""
    )
    return {row["name"]: row["n"] for row in found}


def audit_pool(state: State, most: int) -> list[Drawn]:
    """The unread contents with the lowest draws: `most` passed ones, and `most` queued ones."""
    if not _pool(state):
        return []
    state.narrow("SELECT article_id FROM pool")
    return state.records(
        Drawn,
        f"""FROM (
            SELECT content_hash, pool.sequence, route = 'pass' AS passed, draw, chance
            FROM pool JOIN chosen USING (article_id, content_hash) WHERE NOT gone AND NOT evading
            QUALIFY pool.sequence = max(pool.sequence) OVER (PARTITION BY content_hash)
        ) QUALIFY row_number() OVER (PARTITION BY passed ORDER BY draw) <= {most}
        ORDER BY draw""",
    )
