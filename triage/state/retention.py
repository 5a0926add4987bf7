"""Finds what an erasure has to reach, and what a prune has to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from triage import tables
from triage.records import Record
from triage.state.snapshot import State, scan
from triage.workspace import runs, sightings


class Export(Record):
    batch_id: int
    file: str
    assigned: str | None


@dataclass(frozen=True)
class Traces:
    """Where some articles and their identical copies are."""

    versions: pa.Table  # as `tables.ERASED`; the content is null for an id that no run has
    sequences: list[int]
    batches: list[int]
    exports: list[Export]


def traces(state: State, ids: pa.Array) -> Traces:
    state.table("asked", pa.table({"article_id": ids}))
    state.db.execute(
        """CREATE TABLE doomed AS
        SELECT DISTINCT present() AS erased_at, article_id, content_hash
        FROM asked LEFT JOIN (FROM sightings SEMI JOIN asked USING (article_id))
        USING (article_id)"""
    )
    theirs = "SEMI JOIN doomed USING (content_hash)"
    return Traces(
        state.ask("FROM doomed").cast(tables.ERASED),
        state.ask(f"SELECT sequence FROM sightings {theirs}")[0].to_pylist(),
        state.ask(f"SELECT DISTINCT batch_id FROM items {theirs}")[0].to_pylist(),
        state.records(
            Export,
            f"""SELECT DISTINCT batch_id, export_file AS file, assigned FROM items {theirs}
            WHERE queue != 'override' ORDER BY ALL""",
        ),
    )


def write_reviewed(state: State, run_ids: Sequence[str], path: Path) -> Path:
    """These runs' rows of the articles that people have read, in some version."""
    rows = scan(runs.table_files(state.workspace, "scores", run_ids))
    return state.copy(
        f"""SELECT {", ".join(sightings.SCHEMA.names)} FROM {rows} WHERE article_id IN (
            SELECT article_id FROM sightings WHERE content_hash IN (
                SELECT content_hash FROM items UNION SELECT content_hash FROM verdicts))""",
        path,
    )
