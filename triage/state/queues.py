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


def waiting(state: State, queue: str, category: str | None) -> Iterator[Waiting]:
    """The queue's waiting articles, its head first. It reads only as far as it is asked."""
    table = state.unexpired(tables.QUEUE_TABLES[queue], "article_id, sequence, priority, category")
    size, after = FIRST_PAGE, (math.inf, 0)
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
            SELECT article_id, sequence, priority {rest} AND priority >= $4
            ORDER BY priority DESC, sequence LIMIT {size}""",
            [*after, category, state.rows(lowest, *after, category)[0]["p"]],
        )
        last = state.rows(
            """SELECT priority, sequence, count(*) OVER () AS n FROM page
            ORDER BY priority, sequence DESC LIMIT 1"""
        )
        if not last:
            return
        state.narrow("SELECT article_id FROM page")
        found = state.ask(
            """SELECT content_hash, sequence FROM page JOIN chosen USING (sequence)
            WHERE status = 'waiting' AND NOT evading AND NOT has_returned
            ORDER BY priority DESC, sequence"""
        )
        for batch in found.to_batches(ROWS_AT_ONCE):
            yield from (Waiting(**row) for row in batch.to_pylist())
        if last[0]["n"] < size:
            return
        size, after = min(4 * size, LARGEST_PAGE), (last[0]["priority"], last[0]["sequence"])


def edits(state: State) -> list[Edit]:
    """The waiting edits of suppressed articles, and returns to a text that was promoted. The oldest
    come first, and each content once."""
    judged = f"FROM {state.once_bad()} UNION SELECT article_id FROM recommendations(present())"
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
    table = state.unexpired(tables.AUDIT, "article_id, content_hash, sequence, route, draw, chance")
    if not table:
        return []
    state.db.execute(
        f"""CREATE OR REPLACE TABLE pool AS
        SELECT article_id, content_hash, sequence, draw, chance FROM {table}
        ANTI JOIN rulings(present()) USING (content_hash)
        ANTI JOIN handed_out() USING (content_hash)
        QUALIFY row_number() OVER (PARTITION BY route = 'pass' ORDER BY draw) <= {LARGEST_PAGE}"""
    )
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
