"""All that happened to one article."""

from datetime import datetime

from triage.records import Record
from triage.state.snapshot import State
from triage.workspace import lookup


class Event(Record):
    """Which fields are set depends on the kind of event."""

    event: str
    at: datetime
    content_hash: str = ""
    article_id: str | None = None  # another's, if it happened to an identical copy
    run_id: str | None = None
    model_id: str | None = None
    score: float | None = None
    route: str | None = None
    rules: list[str] | None = None
    batch_id: int | None = None
    review_id: str | None = None
    queue: str | None = None
    assigned: str | None = None
    verdict: str | None = None
    reviewer: str | None = None
    ground: str | None = None
    note: str | None = None
    reason: str | None = None
    overturned: str | None = None


class History(Record):
    article_id: str
    content_hash: str
    decision: str
    status: str
    queue: str | None
    verdict: str | None
    ground: str | None
    events: list[Event]


def history(state: State, article_id: str) -> History:
    current = state.article(article_id)
    ours = "content_hash IN (SELECT content_hash FROM theirs)"
    queries = [
        """SELECT if(route = 'rejected', route, 'scored') AS event, finished_at AS at, content_hash,
            run_id, model_id, score, route, sequence
        FROM (SELECT DISTINCT ON (sequence) * FROM seen('theirs', present()))
        JOIN runs ON number = run_of(sequence) ORDER BY sequence""",
        f"""SELECT 'handed out' AS event, exported_at AS at, content_hash, article_id, batch_id,
            review_id, queue, assigned
        FROM items WHERE {ours} AND queue != 'override' ORDER BY batch_id, review_id""",
        f"""SELECT if(override, 'override', 'verdict') AS event, received_at AS at, content_hash,
            article_id, review_id, verdict, reviewer, ground, note, reason, overturned
        FROM verdicts WHERE {ours} ORDER BY sequence""",
        """SELECT 'expired' AS event, finished_at + expiry() AS at, content_hash
        FROM chosen JOIN runs ON number = run_of(first) WHERE status = 'expired'""",
        """SELECT 'erased' AS event, min(erased_at) AS at
        FROM erased SEMI JOIN chosen USING (article_id) GROUP BY article_id""",
    ]
    sighted = state.rows(queries.pop(0))
    numbers = [row["sequence"] for row in sighted]
    stored = lookup.by_sequence(state.workspace, numbers, state.scratch, ["scores"])
    for row in sighted:
        if names := stored.get(row.pop("sequence"), {}).get("rules"):
            row["rules"] = names
    events = [Event(**row) for row in sighted]
    events += [event for query in queries for event in state.records(Event, query)]
    return History(
        **current.fields("sequence", "is_erased"), events=sorted(events, key=lambda event: event.at)
    )
