"""When runs and batches really happened, even if the clock was wrong for a while.

Numbers order them, and times only say when they expire. A clock that steps back was either ahead
before, or is behind now. We take it for the first, until it leaps to where it had been. Under
either guess a record can only look younger than it is, so nothing expires early.
"""

from datetime import datetime, timedelta
from typing import Literal

import pyarrow as pa

from triage.records import Record
from triage.workspace import reviews, runs
from triage.workspace.folder import Workspace

NOTE = "clock"
TOLERANCE = timedelta(hours=1)
Kind = Literal["run", "batch"]


class Reading(Record):
    """What the clock said, and the numbers of the last run and batch by then."""

    at: datetime
    run: int
    batch: int


class StepBack(Record):
    origin: datetime
    landing: Reading
    undone: Reading | None = None


class Timeline(Record):
    now: datetime
    steps: list[StepBack]

    def corrected(self, kind: Kind, number: int, stamp: datetime) -> datetime:
        for step in self.steps:
            is_before = number <= getattr(step.landing, kind)
            if is_before and not step.undone:
                stamp = min(stamp, step.landing.at)
            elif not is_before and step.undone and number <= getattr(step.undone, kind):
                stamp = max(stamp, step.undone.at)
        return stamp

    def of_runs(self, ledger: pa.Table) -> dict[str, datetime]:
        stamps = zip(ledger["run_id"].to_pylist(), ledger["finished_at"].to_pylist(), strict=True)
        return {run: self.corrected("run", runs.number(run), stamp) for run, stamp in stamps}

    def runs_older_than(self, ledger: pa.Table, days: float) -> list[str]:
        limit = self.now - timedelta(days=days)
        return [run for run, time in self.of_runs(ledger).items() if time <= limit]


def _advanced(workspace: Workspace, last: Timeline, now: datetime) -> Timeline:
    steps = list(last.steps)
    here = Reading(at=now, run=runs.last(workspace), batch=reviews.last(workspace, reviews.BATCHES))
    if now < last.now:
        steps.append(StepBack(origin=last.now, landing=here))
    elif steps and not (step := steps[-1]).undone:
        halfway = step.landing.at + (step.origin - step.landing.at) / 2
        if last.now < halfway and now >= step.origin - TOLERANCE:
            steps[-1] = step.changed(undone=here)
    return Timeline(now=now, steps=steps)


def read(workspace: Workspace) -> Timeline:
    """Read the clock, and note what it has done. Do so before a run or a batch is stamped."""
    now = workspace.clock()
    if note := workspace.recall(NOTE):
        last = Timeline(**note)
        if abs(now - last.now) <= TOLERANCE:
            return last.changed(now=now)
    else:
        times = runs.ledger(workspace)["finished_at"][-1:].to_pylist()
        last = Timeline(now=times[0] if times else now, steps=[])
    found = _advanced(workspace, last, now)
    workspace.remember(NOTE, found.plain())
    return found


def expired_through(workspace: Workspace, time: Timeline, ledger: pa.Table, days: float) -> int:
    """The number of the last run that has expired. One that lost its text has, for good."""
    dropped = workspace.recall("retention").get("text_dropped_through", "0")
    pruned = workspace.names(runs.PRUNED)[-1:]
    return max(map(runs.number, [dropped, *pruned, *time.runs_older_than(ledger, days)]))
