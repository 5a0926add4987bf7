"""A run's permanent summary, run.json. `tables.SUMMARY` is the same as an Arrow schema."""

from datetime import datetime

from triage.records import FileRecord, Passed, Record


class LeftOut(Record):
    path: str
    reason: str


class BreakdownCount(Record):
    dimension: str
    value: str | None
    route: str
    count: int


class Measure(Record):
    measure: str
    value: int | float
    limit: float | None  # None until there is enough history to set one
    alert: bool


class Counts(Record):
    """What became of the rows. `rows` is `scored` + `rejected` + `unchanged`."""

    rows: int
    scored: int
    confirm_good: int
    confirm_bad: int
    passed: Passed
    rejected: int
    unchanged: int
    rejected_by_reason: dict[str, int]


class RunSummary(Counts):
    run_id: str
    started_at: datetime
    finished_at: datetime
    seconds: float
    model_id: str
    low: float
    high: float
    files: list[FileRecord]
    left_out: list[LeftOut]
    histogram: list[int]
    held: int  # the rows in `tables.SUSPECT_ROWS`
    breakdown: list[BreakdownCount]
    drift: list[Measure]
