"""Builds the dashboard's tables from the runs' summaries, the cards and the state's figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.dashboard.schemas import TABLES
from triage.model.measures import wilson
from triage.workspace.summary import BreakdownCount, Measure

MOST_VALUES = 100
LONGEST_VALUE = 80


def breakdown(counts: Mapping[tuple[str, str | None, str], int]) -> list[BreakdownCount]:
    """A run's counts by dimension, value and route, with the rare values taken together."""
    totals: dict[str, Counter[str | None]] = {}
    for (dimension, value, _), count in counts.items():
        totals.setdefault(dimension, Counter())[value] += count
    common = {
        (d, value) for d, values in totals.items() for value, _ in values.most_common(MOST_VALUES)
    }
    merged = Counter[tuple[str, str | None, str]]()
    for (dimension, value, route), count in counts.items():
        shown = (value and value[:LONGEST_VALUE]) if (dimension, value) in common else "(other)"
        merged[dimension, shown, route] += count
    return [
        BreakdownCount(dimension=dimension, value=value, route=route, count=count)
        for (dimension, value, route), count in merged.items()
    ]


def _unnested(ledger: pa.Table, name: str) -> pa.Table:
    nested = ledger[name].combine_chunks()
    rows = pa.Table.from_struct_array(nested.flatten())
    return rows.add_column(0, "run_id", ledger["run_id"].take(nested.value_parent_indices()))


def of_runs(ledger: pa.Table, latest: Sequence[Measure]) -> dict[str, pa.Table]:
    """`latest` are measures of the present, which go with the last run."""
    bins = tables.HISTOGRAM_BINS
    counts = pc.list_flatten(ledger["histogram"]).to_numpy()
    used = np.flatnonzero(counts)
    histogram = [
        ledger["run_id"].take(used // bins),
        used % bins / bins,
        (used % bins + 1) / bins,
        counts[used],
    ]
    present = [
        row.plain() | {"run_id": ledger["run_id"][-1].as_py()} for row in latest if len(ledger)
    ]
    drift = [_unnested(ledger, "drift"), pa.Table.from_pylist(present, TABLES["drift"])]
    runs = ledger.select(TABLES["runs"].names[:-1])
    return {
        "runs": runs.append_column(
            "files_left_out", pc.list_value_length(ledger["left_out"]).cast(pa.int64())
        ),
        "score_histogram": pa.table(histogram, schema=TABLES["score_histogram"]),
        "breakdown": _unnested(ledger, "breakdown"),
        "drift": pa.concat_tables(drift),
    }


def of_rules(ledger: pa.Table, verdicts: Mapping[str, tuple[int, int]]) -> list[dict[str, Any]]:
    """`verdicts` has each rule's matches that were ruled on, and those of them that are bad."""
    totals, rows = Counter[str](), []
    for one in pc.list_flatten(ledger["rules"]).to_pylist():
        totals[one["name"]] += one["matched"]
    for one in pc.list_flatten(ledger["rules"][-1:]).to_pylist():
        name, action = one["name"], one["action"]
        reviews, bad = verdicts.get(name, (0, 0))
        row = {"rule": name, "action": action, "reviews": reviews, "matched": totals[name]}
        if reviews:
            rate = (reviews - bad if action == "pass" else bad) / reviews
            row |= dict(zip(("rate", "low", "high"), (rate, *wilson(rate, reviews)), strict=True))
        rows.append(row | {"matched_last_run": one["matched"]})
    return rows
