"""Holds the rows of a run that is being built against what the workspace knows."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from triage import tables
from triage.state.snapshot import State
from triage.workspace import files, reviews, sightings

MEMORY = "250MB"  # less than usual, since the scoring threads still hold theirs
# `sightings` of a run that is being built. `route` is null for a scored row.
SCHEMA = pa.schema(
    map(tables.SIGHTINGS.field, ("article_id", "content_hash", "route", "updated", "sequence"))
)


def take(state: State, rows: Iterable[pa.Table], reread: Sequence[tuple[int, int]]) -> None:
    """Make the tables `arrivals`, and of those articles what the kept runs have, `sighted`, and
    what only pruned ones knew, `recalled`."""
    state.db.execute(f"SET memory_limit = '{MEMORY}'")
    files.write_parts((table.cast(SCHEMA) for table in rows), SCHEMA, path := state.scratch / "new")
    state.view("arrivals", [path], SCHEMA)
    state.db.execute("CREATE TABLE arrived_keys AS SELECT hash(article_id) AS key FROM arrivals")
    state.add_rereads(reread)
    state.index.update()
    state.db.execute("CREATE TABLE sighted AS FROM no_sightings")
    if state.index.groups:
        state.index.insert("sighted", "article_id", state.keys("FROM arrived_keys"))
    forgotten = reviews.paths(state.workspace, sightings.FORGOTTEN)
    state.view("recalled", forgotten, tables.SIGHTINGS)
    if forgotten:
        theirs = "SEMI JOIN arrived_keys ON hash(article_id) = key"
        state.db.execute(
            f"""CREATE TABLE met_before AS FROM recalled {theirs};
            CREATE TABLE met_again AS FROM met_before ANTI JOIN sighted USING (article_id);
            CREATE OR REPLACE VIEW recalled AS FROM met_again"""
        )


def write_unchanged(state: State, path: Path) -> int:
    """Write the sequence numbers of unchanged.sql, as sorted 64-bit integers."""
    state.run("unchanged.sql")
    with path.open("wb") as file:
        for batch in state.db.sql("FROM unchanged ORDER BY sequence").to_arrow_reader():
            file.write(batch[0].to_numpy())
        return file.tell() // 8


def write_recalled(state: State, path: Path) -> None:
    """Write the recalled rows of the articles that stay in the run, if there are any."""
    if not state.rows("FROM recalled LIMIT 1"):
        return
    dropped = "ANTI JOIN unchanged USING (sequence)" if state.has("unchanged") else ""
    state.db.execute(f"CREATE TABLE staying AS SELECT article_id FROM arrivals {dropped}")
    path.parent.mkdir(parents=True, exist_ok=True)
    state.copy("FROM recalled SEMI JOIN staying USING (article_id)", path)
