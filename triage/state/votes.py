"""What has been handed out, and what reviewers have said about it."""

from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from triage.records import Record
from triage.state.snapshot import State


class HandedOut(Record):
    review_id: str
    article_id: str
    content_hash: str
    queue: str
    assigned: str | None


class Verdict(Record):
    """A row of `tables.VERDICTS`, before it is numbered and stamped."""

    article_id: str
    content_hash: str
    verdict: str
    reviewer: str | None
    override: bool
    review_id: str | None = None  # these three of a vote
    queue: str | None = None
    saved_at: datetime | None = None
    reason: str | None = None  # these two of an override
    overturned: str | None = None


class RuledItem(Record):
    review_id: str
    verdict: str
    chance: float | None  # of being drawn, for an audit's


def of_reviews(state: State, review_ids: Sequence[str]) -> tuple[list[HandedOut], list[Verdict]]:
    """The items with these ids, and the votes on them, oldest first."""
    state.table("asked", pa.table({"review_id": pa.array(review_ids, pa.string())}))
    items = (
        f"SELECT {', '.join(HandedOut.model_fields)} FROM items SEMI JOIN asked USING (review_id)"
    )
    votes = """SELECT * EXCLUDE (sequence, received_at) FROM verdicts
        SEMI JOIN asked USING (review_id) ORDER BY sequence"""
    return state.records(HandedOut, items), state.records(Verdict, votes)


def is_in_a_batch(state: State, content_hash: str) -> bool:
    return bool(state.rows("SELECT 1 FROM items WHERE content_hash = ? LIMIT 1", content_hash))


def ruled_items(state: State) -> list[RuledItem]:
    """The first item of each content on which a verdict stands."""
    return state.records(
        RuledItem,
        """SELECT review_id, verdict, chance FROM items JOIN rulings(present()) USING (content_hash)
        QUALIFY row_number() OVER (PARTITION BY content_hash ORDER BY batch_id) = 1""",
    )


def workload(state: State, since: datetime) -> int:
    """The items handed out since then, and the earlier ones that reviewers still have."""
    [load] = state.rows(
        """SELECT count(*) AS n FROM items WHERE queue != 'override' AND (
            exported_at >= ?::TIMESTAMPTZ OR exported_at > present() - patience()
            AND review_id NOT IN (SELECT review_id FROM verdicts WHERE NOT override))""",
        since.isoformat(),
    )
    return load["n"]
