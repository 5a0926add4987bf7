"""What else the workspace has of the articles in a batch: their copies and earlier versions."""

from collections.abc import Sequence

import pyarrow as pa

from triage.records import Record
from triage.state.snapshot import State

MOST_ROWS = 50


class Kin(Record):
    """The fields of a batch."""

    identical_copies: int | None
    earlier_hash: str | None
    earlier_sequence: int | None


def of(state: State, versions: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Kin]:
    """By id and content. Of the earlier versions, it takes the last that a person has had."""
    ids, contents = (pa.array([one[n] for one in versions], pa.string()) for n in (0, 1))
    state.table("asked", pa.table({"article_id": ids, "content_hash": contents}))
    state.gather("copies", "content_hash", "SELECT content_hash FROM asked")
    state.gather("versions_of", "article_id", "SELECT article_id FROM asked")
    found = state.rows(
        """WITH counts AS (
            SELECT content_hash, count(DISTINCT article_id) AS identical_copies
            FROM copies GROUP BY ALL
        ), lasts AS (
            SELECT article_id, content_hash, max(sequence) AS last FROM versions_of GROUP BY ALL
        ), earlier AS (
            SELECT DISTINCT ON (article_id, own.content_hash) article_id, own.content_hash,
                old.content_hash AS earlier_hash, old.sequence AS earlier_sequence
            FROM (FROM lasts SEMI JOIN asked USING (article_id, content_hash)) AS own
            JOIN versions_of AS old USING (article_id)
            WHERE old.content_hash != own.content_hash AND old.sequence < last AND is_routed(route)
            ORDER BY old.content_hash IN (SELECT content_hash FROM items) DESC, old.sequence DESC
        ) FROM asked JOIN counts USING (content_hash)
        LEFT JOIN earlier USING (article_id, content_hash)"""
    )
    return {(row.pop("article_id"), row.pop("content_hash")): Kin(**row) for row in found}


def rows_of(state: State, contents: Sequence[str]) -> list[int]:
    """The sequence numbers of a few rows of each content, the likeliest to have their text."""
    state.table("asked", pa.table({"content_hash": pa.array(contents, pa.string())}))
    state.gather("copies", "content_hash", "FROM asked")
    found = state.ask(
        f"""SELECT sequence FROM copies WHERE is_routed(route) QUALIFY row_number() OVER (
            PARTITION BY content_hash ORDER BY route = 'pass', sequence DESC) <= {MOST_ROWS}"""
    )
    return found[0].to_pylist()
