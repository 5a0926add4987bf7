"""What has been handed out, and what reviewers have said about it."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from triage import tables
from triage.records import Record
from triage.state.snapshot import State
from triage.workspace import reviews


class HandedOut(Record):
    review_id: str
    article_id: str
    content_hash: str
    queue: str
    assigned: str | None
    route: str | None
    seen_through: int | None
    is_erased: bool


class Verdict(Record):
    """A row of `tables.VERDICTS`, before it is numbered and stamped."""

    article_id: str
    content_hash: str
    verdict: str
    reviewer: str | None
    override: bool
    seen_through: int | None
    ground: str | None = None
    review_id: str | None = None  # these six of a vote
    note: str | None = None
    route: str | None = None
    unsigned: bool | None = None
    queue: str | None = None
    saved_at: datetime | None = None
    reason: str | None = None  # these two of an override
    overturned: str | None = None


class RuledItem(Record):
    review_id: str
    content_hash: str
    verdict: str
    chance: float | None  # of being drawn, for an audit's


def of_reviews(state: State, review_ids: Sequence[str]) -> tuple[list[HandedOut], list[Verdict]]:
    """The items with these ids, and the votes on them, oldest first."""
    state.table("asked", pa.table({"review_id": pa.array(review_ids, pa.string())}))
    items = f"""SELECT {", ".join(HandedOut.model_fields)} FROM (
        SELECT *, EXISTS (FROM erased WHERE content_hash = every_item.content_hash) AS is_erased
        FROM every_item SEMI JOIN asked USING (review_id))"""
    votes = """SELECT * EXCLUDE (sequence, received_at) FROM every_verdict
        SEMI JOIN asked USING (review_id) ORDER BY sequence"""
    return state.records(HandedOut, items), state.records(Verdict, votes)


class Reading(NamedTuple):
    """All that one returned file said."""

    file: str | None
    said: frozenset[tuple[str, str]]  # review ids, and what was said of each


def readings(state: State, review_ids: Sequence[str]) -> list[Reading]:
    """Those that have one of the ids, oldest first. Format 1 kept only a file's news."""
    state.table("asked", pa.table({"review_id": pa.array(review_ids, pa.string())}))
    state.view("returned", reviews.paths(state.workspace, reviews.RETURNS), tables.RETURNS)
    found = state.rows(
        """WITH said AS (
            FROM returned UNION ALL SELECT -epoch_us(saved_at), NULL, review_id, verdict
            FROM verdicts WHERE route IS NULL AND NOT override
        ) SELECT file, list([review_id, verdict]) AS said FROM said
        WHERE reading IN (SELECT reading FROM said SEMI JOIN asked USING (review_id))
        GROUP BY reading, file ORDER BY reading"""
    )
    return [Reading(row["file"], frozenset(map(tuple, row["said"]))) for row in found]


def ties(state: State) -> dict[str, set[str]]:
    """Who has voted, on each content that has votes and no ruling."""
    found = state.rows(
        """SELECT content_hash, list(reviewer) AS voters FROM votes(present())
        ANTI JOIN rulings(present()) USING (content_hash) GROUP BY ALL"""
    )
    return {row["content_hash"]: set(row["voters"]) for row in found}


def filed_texts(state: State, contents: Sequence[str]) -> dict[str, str]:
    """The texts of those of the contents that a batch has."""
    if not contents:
        return {}
    state.table("asked", pa.table({"content_hash": pa.array(contents, pa.string())}))
    found = state.rows(
        """SELECT DISTINCT ON (content_hash) content_hash, text FROM items
        SEMI JOIN asked USING (content_hash) WHERE text IS NOT NULL"""
    )
    return {row["content_hash"]: row["text"] for row in found}


class Scored(Record):
    """What the state has of a scored row."""

    article_id: str
    content_hash: str
    route: str
    score: float | None  # these two are None before there is a model
    model_id: str | None
    run_id: str
    sequence: int


def first_sightings(state: State, prefixes: Sequence[str]) -> list[Scored]:
    """Of each version whose content hash starts with one of the prefixes, all of one length."""
    state.table("asked", pa.table({"prefix": pa.array(prefixes, pa.string())}))
    return state.records(
        Scored,
        f"""SELECT DISTINCT ON (article_id, content_hash) {", ".join(Scored.model_fields)}
        FROM sightings SEMI JOIN asked ON left(content_hash, {len(prefixes[0])}) = prefix
        JOIN runs ON number = run_of(sequence) WHERE is_routed(route) ORDER BY sequence""",
    )


def scored_versions(state: State, condition: str = "true") -> list[Scored]:
    """The current versions of the articles that the state was narrowed to, oldest first."""
    return state.records(
        Scored,
        f"""SELECT DISTINCT ON (sequence) chosen.article_id, chosen.content_hash, chosen.route,
            score, model_id, run_id, sequence
        FROM chosen JOIN theirs USING (sequence) JOIN runs ON number = run_of(sequence)
        WHERE is_routed(theirs.route) AND {condition} ORDER BY sequence""",
    )


def standing_on(state: State, contents: Sequence[str]) -> set[str]:
    """The verdicts that stand on any of the contents."""
    query = "SELECT verdict FROM rulings(present()) WHERE list_contains(?, content_hash)"
    return {row["verdict"] for row in state.rows(query, list(contents))}


def ruled_items(state: State) -> list[RuledItem]:
    """The first item with a text of each content on which a verdict stands."""
    return state.records(
        RuledItem,
        """SELECT review_id, content_hash, verdict, chance
        FROM items JOIN rulings(present()) USING (content_hash)
        QUALIFY row_number() OVER (
            PARTITION BY content_hash ORDER BY text IS NULL, batch_id) = 1""",
    )


def workload(state: State, since: datetime) -> int:
    """The items handed out since then, and the earlier ones that reviewers still have."""
    [load] = state.rows(
        """SELECT count(*) AS n FROM items WHERE export_file IS NOT NULL AND (
            exported_at >= ?::TIMESTAMPTZ OR exported_at > clock() - patience()
            AND review_id NOT IN (SELECT review_id FROM verdicts WHERE NOT override))""",
        since.isoformat(),
    )
    return load["n"]


def taken(state: State) -> set[str]:
    """The contents that reviewers hold, or on which a verdict stands."""
    found = state.ask("FROM handed_out() UNION SELECT content_hash FROM rulings(present())")
    return set(found[0].to_pylist())


def is_answered(state: State, batch_id: int) -> bool:
    """Whether any of the batch's items has a verdict."""
    query = """SELECT 1 FROM every_item SEMI JOIN every_verdict USING (review_id)
        WHERE batch_id = ? LIMIT 1"""
    return bool(state.rows(query, batch_id))
