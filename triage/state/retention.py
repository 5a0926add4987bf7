"""Finds what an erasure has to reach, and what a prune has to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from triage import tables
from triage.records import Record
from triage.state.snapshot import State
from triage.state.sql import scan
from triage.workspace import reviews, runs, sightings


class Export(Record):
    batch_id: int
    file: str
    assigned: str | None


@dataclass(frozen=True)
class Traces:
    """Where some articles and their identical copies are."""

    versions: pa.Table  # as `tables.ERASED`; the content is null for an id that no run has
    sequences: list[int]
    verdicts: list[int]  # the numbers of the files with a reason or a note on them
    batches: list[int]
    exports: list[Export]


def traces(state: State, ids: pa.Array) -> Traces:
    state.table("asked", pa.table({"article_id": ids}))
    state.view("forgotten", reviews.paths(state.workspace, sightings.FORGOTTEN), tables.SIGHTINGS)
    state.db.execute(
        """CREATE VIEW ever AS FROM sightings UNION ALL FROM forgotten
        UNION ALL BY NAME SELECT article_id, content_hash FROM every_item WHERE queue = 'label';
        CREATE TABLE doomed AS SELECT DISTINCT clock() AS erased_at, article_id, content_hash
        FROM asked LEFT JOIN (FROM ever SEMI JOIN asked USING (article_id))
        USING (article_id)"""
    )
    theirs = "SEMI JOIN doomed USING (content_hash)"
    return Traces(
        state.ask("FROM doomed").cast(tables.ERASED),
        state.ask(f"SELECT sequence FROM ever {theirs}")[0].drop_null().to_pylist(),
        state.ask(
            f"""SELECT DISTINCT verdict_file_of(sequence) FROM every_verdict {theirs}
            WHERE coalesce(reason, note) IS NOT NULL"""
        )[0].to_pylist(),
        state.ask(f"SELECT DISTINCT batch_id FROM every_item {theirs}")[0].to_pylist(),
        state.records(
            Export,
            """SELECT DISTINCT batch_id, export_file AS file, assigned FROM every_item
            WHERE export_file IS NOT NULL AND (content_hash IN (SELECT content_hash FROM doomed)
                OR earlier_hash IN (SELECT content_hash FROM doomed))
            ORDER BY ALL""",
        ),
    )


def write_remains(state: State, run_ids: Sequence[str], folder: Path) -> dict[str, Path]:
    """Write what outlives these runs. Returns the files, by their places in `sightings`."""
    workspace, columns = state.workspace, ", ".join(tables.SIGHTINGS.names)
    leaving = sightings.of_runs(workspace, run_ids) + sightings.continued(workspace)
    staying = sightings.of_runs(workspace, sorted({*runs.ids(workspace)} - {*run_ids}))
    state.view("leaving", leaving, tables.SIGHTINGS)
    state.view("staying", staying, tables.SIGHTINGS)
    state.db.execute(
        """CREATE TABLE reviewed AS SELECT DISTINCT article_id FROM sightings
        WHERE content_hash IN (
            SELECT content_hash FROM items UNION SELECT content_hash FROM verdicts);
        CREATE VIEW unreviewed AS FROM seen('leaving', present())
        ANTI JOIN reviewed USING (article_id) WHERE route != 'recalled'"""
    )
    reviewed = state.copy("FROM leaving SEMI JOIN reviewed USING (article_id)", folder / "reviewed")
    # `flagged` tells a site that was last told about then that the article is no longer pending.
    state.db.execute(
        """CREATE TABLE merged AS FROM repeated_keys('leaving', present());
        CREATE VIEW versions AS FROM unreviewed SEMI JOIN merged ON hash(article_id) = key"""
    )
    forgotten = state.copy(
        """SELECT article_id, content_hash, NULL::DOUBLE AS score,
            if(is_rejected, 'rejected', 'recalled') AS route, NULL::TEXT AS model_id, updated,
            sequence, flagged
        FROM (
            SELECT article_id, content_hash, bool_and(route = 'rejected') AS is_rejected,
                max(updated) AS updated,
                coalesce(max(sequence) FILTER (NOT reread), min(sequence)) AS sequence,
                max(sequence) FILTER (route = 'confirm_bad') AS flagged
            FROM with_reread('versions') GROUP BY article_id, content_hash
            UNION ALL
            SELECT article_id, content_hash, route = 'rejected', updated, sequence,
                if(route = 'confirm_bad', sequence, NULL)
            FROM unreviewed ANTI JOIN merged ON hash(article_id) = key
        )""",
        folder / "forgotten",
        "parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 16, PARQUET_VERSION v2",
    )
    archive = scan([*reviews.paths(workspace, sightings.FORGOTTEN), forgotten])
    continued = state.copy(
        f"""SELECT {columns} FROM {archive}
        SEMI JOIN staying USING (article_id) ANTI JOIN reviewed USING (article_id)
        QUALIFY 1 = row_number() OVER (
            PARTITION BY article_id, content_hash ORDER BY sequence DESC)""",
        folder / "continued",
    )
    return {
        sightings.REVIEWED: reviewed,
        sightings.FORGOTTEN: forgotten,
        sightings.CONTINUED: continued,
    }
