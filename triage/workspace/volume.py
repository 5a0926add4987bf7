"""How many articles the recent runs have had."""

from collections import Counter
from datetime import date
from statistics import median
from typing import NamedTuple

from triage.workspace import runs
from triage.workspace.folder import Workspace

RECENT_DAYS = 7


class Volume(NamedTuple):
    """None if there have been no runs."""

    per_run: float | None
    per_day: float | None


def recent(workspace: Workspace) -> Volume:
    """Over the last days that had runs."""
    sizes, seen = list[tuple[date, int]](), set[str]()
    for run in runs.ledger(workspace).select(["finished_at", "scored", "files"]).to_pylist():
        digests = {file["digest"] for file in run["files"]}
        if run["scored"] and ("" in digests or digests - seen):  # not just files scored again
            sizes.append((run["finished_at"].date(), run["scored"]))
        seen |= digests
    days, by_day = sorted({day for day, _ in sizes})[-RECENT_DAYS:], Counter[date]()
    if not days:
        return Volume(None, None)
    for day, size in sizes:
        by_day[day] += size
    per_run = median(size for day, size in sizes if day in days)
    return Volume(per_run, sum(by_day[day] for day in days) / len(days))
