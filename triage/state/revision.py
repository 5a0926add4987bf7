"""Which of the articles that were read again are the ones that rules can still route."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from triage.state.snapshot import State

_KEYS = pa.schema({"article_id": pa.string(), "content_hash": pa.string()})


def current_rows(state: State, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """For each table of articles, the unexpired current versions among them, each once: its
    `place` there, the `sequence` of its last row, and the `run` that last scored it."""
    schema = _KEYS.append(pa.field("part", pa.int64())).append(pa.field("place", pa.int64()))
    numbered = [
        pa.table(
            [*table.select(_KEYS.names).columns, np.full(len(table), n), np.arange(len(table))],
            schema=schema,
        )
        for n, table in enumerate(parts)
    ]
    state.table("given_rows", pa.concat_tables([schema.empty_table(), *numbered]))
    state.table("revisions", state.ledger.select(["run_id", "is_revision"]))
    state.narrow("SELECT article_id FROM given_rows")
    state.db.execute(
        f"""CREATE TABLE scoring_runs AS SELECT article_id, content_hash, max(number) AS run
        FROM theirs JOIN runs ON number = run_of(sequence) JOIN revisions USING (run_id)
        WHERE score IS NOT NULL AND is_revision IS NOT true GROUP BY ALL;
        CREATE TABLE revisable AS SELECT DISTINCT ON (sequence) part, place, sequence, run
        FROM given_rows JOIN chosen USING (article_id, content_hash)
        JOIN scoring_runs USING (article_id, content_hash)
        WHERE NOT gone AND run_of(first) > {state.point.expired} ORDER BY part, place"""
    )
    for part in range(len(numbered)):
        yield state.ask(
            "SELECT place, sequence, run FROM revisable WHERE part = ? ORDER BY place", part
        )
