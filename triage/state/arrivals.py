"""Holds the rows of a run that is being built against what the workspace knows."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from triage import tables
from triage.state.snapshot import State
from triage.workspace import reviews, sightings

# `sightings` of a run that is being built. `route` is null for a scored row.
SCHEMA = pa.schema(
    map(tables.SIGHTINGS.field, ("article_id", "content_hash", "route", "updated", "sequence"))
)
_COLUMNS = ", ".join(SCHEMA.names)

_UNCHANGED = f"""
    WITH met AS NOT MATERIALIZED (
        SELECT {_COLUMNS}, false AS arrived FROM seen('sightings', present())
        SEMI JOIN arrivals USING (article_id)
        UNION ALL SELECT {_COLUMNS}, false FROM recalled
        UNION ALL SELECT *, true FROM arrivals
    ), repeated AS MATERIALIZED (
        SELECT hash(article_id) AS key FROM met GROUP BY key HAVING count(*) > 1
    ), versions AS MATERIALIZED (
        SELECT article_id, content_hash, bool_or(NOT arrived AND route != 'rejected') AS is_known,
            (max(recency(updated, sequence)) FILTER (route IS NULL) % (1::HUGEINT << 64))::BIGINT
                AS last_row
        FROM met SEMI JOIN repeated ON hash(article_id) = key GROUP BY ALL
    ), edited AS MATERIALIZED (
        SELECT article_id FROM versions GROUP BY ALL HAVING count(*) > 1
    ), edits AS (
        SELECT *, recency(updated, sequence) AS place
        FROM met SEMI JOIN edited USING (article_id) JOIN versions USING (article_id, content_hash)
    ), candidates AS MATERIALIZED (
        -- Of an edited article: the first row of each new version, and the last word.
        SELECT *, route IS NULL AND NOT is_known AND place = min(place) FILTER (route IS NULL)
            OVER (PARTITION BY article_id, content_hash) AS is_debut
        FROM with_reread('edits')
        QUALIFY is_debut OR NOT reread AND (route IS NOT NULL
            OR place = max(place) FILTER (NOT reread) OVER (PARTITION BY article_id))
    ), news AS (
        SELECT last_row AS sequence FROM versions ANTI JOIN edited USING (article_id)
        WHERE NOT is_known
        UNION ALL
        SELECT sequence FROM candidates QUALIFY is_debut
            OR content_hash != lag(content_hash) OVER (PARTITION BY article_id ORDER BY place)
    )
    SELECT sequence FROM arrivals SEMI JOIN repeated ON hash(article_id) = key
    ANTI JOIN news USING (sequence) WHERE route IS NULL"""


def take(state: State, rows: Iterable[pa.Table], reread: Sequence[tuple[int, int]]) -> None:
    """Make the tables `arrivals`, and `recalled`: what pruned runs knew of those articles."""
    batches = (batch for table in rows for batch in table.cast(SCHEMA).to_batches())
    state.table("arrivals", pa.RecordBatchReader.from_batches(SCHEMA, batches))
    state.add_rereads(reread)
    state.view("forgotten", reviews.paths(state.workspace, sightings.FORGOTTEN), tables.SIGHTINGS)
    state.db.execute(
        """CREATE TABLE recalled AS FROM forgotten
        SEMI JOIN arrivals USING (article_id) ANTI JOIN sightings USING (article_id)"""
    )


def write_unchanged(state: State, path: Path) -> int:
    """Write, as sorted 64-bit integers, the arrivals that `triage run` skips: their id and content
    were scored before. A row that takes an article back to an earlier content is news all the same.
    """
    state.db.execute(f"CREATE TABLE unchanged AS {_UNCHANGED}")
    state.db.execute("DELETE FROM arrivals WHERE sequence IN (FROM unchanged)")
    with path.open("wb") as file:
        for batch in state.db.sql("FROM unchanged ORDER BY sequence").to_arrow_reader():
            file.write(batch[0].to_numpy())
        return file.tell() // 8


def write_recalled(state: State, path: Path) -> None:
    """Write the recalled rows of the articles that stay in the run, if there are any."""
    theirs = "FROM recalled SEMI JOIN arrivals USING (article_id)"
    if state.rows(f"{theirs} LIMIT 1"):
        path.parent.mkdir(parents=True, exist_ok=True)
        state.copy(theirs, path)
