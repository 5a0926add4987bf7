"""What waits for review: the queues, the edits that a person must read, and the audit's pool."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from triage import tables
from triage.records import Record
from triage.state.snapshot import State

FIRST_PAGE, LARGEST_PAGE = 20_000, 320_000  # of queue rows whose state is looked up together
ROWS_AT_ONCE = 2_000


class Waiting(NamedTuple):
    content_hash: str
    sequence: int


class Edit(Record):
    article_id: str
    content_hash: str
    queue: str
    route: str
    sequence: int
    score: float
    model_id: str
    run_id: str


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
    after: tuple[float, int] = (math.inf, 0)  # the last page's priority and sequence


def _page(state: State, page: _Page) -> str | None:
    """The name of a table of the page's rows. None if no run is unexpired."""
    columns, name = (
        "article_id, sequence, priority, category",
        f"{page.queue}_after_{page.after[1]}",
    )
    if not (table := state.unexpired(tables.QUEUE_TABLES[page.queue], columns)):
        return None
    if not state.has(name):
        # Ties go to the row that came first, so that a second export goes on where this one ends.
        rest = f"""FROM {table} WHERE priority <= $1 AND (priority < $1 OR sequence > $2)
            AND ($3::TEXT IS NULL OR category = $3)"""
        # Knowing the page's lowest priority, DuckDB reads the ids of few row groups.
        top = f"SELECT priority {rest} ORDER BY 1 DESC LIMIT {page.size}"
        [lowest] = state.rows(f"SELECT min(priority) AS p FROM ({top})", *page.after, page.category)
        state.db.execute(
            f"""CREATE TABLE {name} AS SELECT article_id, sequence, priority {rest}
            AND priority >= $4 ORDER BY priority DESC, sequence LIMIT {page.size}""",
            [*page.after, page.category, lowest["p"]],
        )
    return name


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


def prefetch(state: State, category: str | None) -> None:
    """All that a usual batch needs, since each pass over the runs takes as long as the next."""
    pages = (_page(state, _Page(queue, category, FIRST_PAGE)) for queue in tables.QUEUES)
    others = (f" UNION SELECT article_id FROM {name}" for name in (*pages, _pool(state)) if name)
    state.prefetch(_judged(state) + "".join(others))


def waiting(state: State, queue: str, category: str | None) -> Iterator[Waiting]:
    """The queue's waiting articles, its head first. It reads only as far as it is asked."""
    page = _Page(queue, category, FIRST_PAGE)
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
        page = page._replace(size=min(4 * page.size, LARGEST_PAGE), after=after)


def edits(state: State) -> list[Edit]:
    """The waiting edits of suppressed articles, and returns to a text that was promoted. The oldest
    come first, and each content once."""
    judged = _judged(state)
    if not state.rows(f"{judged} LIMIT 1"):
        return []
    state.narrow(judged)
    return state.records(
        Edit,
        """SELECT chosen.article_id, chosen.content_hash, queue, chosen.route, sequence,
            score, model_id, run_id
        FROM chosen JOIN theirs USING (sequence) JOIN runs ON number = run_of(sequence)
        WHERE (evading OR has_returned) AND status = 'waiting'
        QUALIFY row_number() OVER (PARTITION BY chosen.content_hash ORDER BY sequence) = 1
        ORDER BY sequence""",
    )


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
