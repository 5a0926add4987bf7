"""Which of the articles that were read again can still be routed afresh."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from triage.state.snapshot import State
from triage.workspace import files

_GIVEN = pa.schema(
    {
        "article_id": pa.string(),
        "content_hash": pa.string(),
        "part": pa.int64(),
        "place": pa.int64(),
    }
)


def current_rows(
    state: State, parts: Iterable[pa.Table], count: int, *, unscored: bool = False
) -> Iterator[pa.Table]:
    """For each of `count` tables of articles, the unexpired current versions among them, each once:
    its `place` there, the `sequence` of its last row, and the `run` that set its thresholds.
    `unscored` keeps only those that no model has scored."""
    numbered = (
        pa.table(
            [*own.select(_GIVEN.names[:2]).columns, np.full(len(own), n), np.arange(len(own))],
            schema=_GIVEN,
        )
        for n, own in enumerate(parts)
    )
    files.write_parts(numbered, _GIVEN, path := state.scratch / "given")
    state.view("given_rows", [path], _GIVEN)
    state.table("revisions", state.ledger.select(["run_id", "is_revision", "is_catching_up"]))
    state.narrow("SELECT article_id FROM given_rows")
    state.db.execute(
        f"""CREATE TABLE scoring_runs AS SELECT article_id, content_hash, max(number) AS run
        FROM theirs JOIN runs ON number = run_of(sequence) JOIN revisions USING (run_id)
        WHERE is_routed(route) AND (is_revision IS NOT true OR is_catching_up)
        GROUP BY ALL HAVING count(score) = 0 OR NOT {unscored};
        CREATE TABLE current AS SELECT sequence, run, article_id, content_hash
        FROM chosen JOIN scoring_runs USING (article_id, content_hash)
        WHERE NOT gone AND run_of(first) > {state.point.expired};
        CREATE TABLE matched AS SELECT min(part << 32 | place) AS spot, sequence, run
        FROM given_rows JOIN current USING (article_id, content_hash) GROUP BY ALL;
        CREATE TABLE revisable AS
        SELECT spot >> 32 AS part, spot & 4294967295 AS place, sequence, run
        FROM matched ORDER BY spot"""
    )
    for part in range(count):
        yield state.ask(
            "SELECT place, sequence, run FROM revisable WHERE part = ? ORDER BY place", part
        )
