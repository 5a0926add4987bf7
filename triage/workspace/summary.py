"""A run's permanent summary, run.json. `tables.SUMMARY` is the same as an Arrow schema."""

from datetime import datetime
from typing import Any

from triage.records import FileRecord, Passed, Record


class LeftOut(Record):
    path: str
    reason: str


class ReadFile(FileRecord):
    """A file that a run read, and what tells its rows in any other file. See scoring/rereading.py.

    A query has none of that, and nor has a file that was read in format 1.
    """

    name: str | None = None  # of a document, whose id it is
    rows: int | None = None
    fingerprint: int | None = None  # the sum of the rows' keys
    id_fingerprint: int | None = None  # the same, of their ids alone
    sample: str | None = None  # the keys of its first and last ids and contents, in hexadecimal
    trail: list[int] | None = None  # the run that has it, and its start there; see trails.py
    open_row: int | None = None  # the sequence number of a last row that had no line end
    open_id: int | None = None  # the key of that row's id
    is_unfinished: bool | None = None  # its last row was left for the next run


class BreakdownCount(Record):
    dimension: str
    value: str | None
    route: str
    count: int


class UsedRule(Record):
    name: str
    action: str
    digest: str  # of all that it says, with its lists
    matched: int
    definition: dict[str, Any] = {}  # as in the settings, without the values of `where`


class BusyAuthor(Record):
    key: int
    articles: int
    flooding: str | None = None  # the name, if it raised an alert and has not been erased


class Wave(Record):
    signature: str  # in hexadecimal
    articles: int
    ids: list[str]  # these two of a few typical members, which join the next batch
    contents: list[str]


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
    model_id: str | None  # None before there is one
    low: float
    high: float
    files: list[ReadFile]
    left_out: list[LeftOut]
    histogram: list[int]
    held: int  # the rows in `tables.SUSPECT_ROWS`
    breakdown: list[BreakdownCount]
    drift: list[Measure]
    reread: list[tuple[int, int]] = []  # the first and last sequence numbers of rows read before
    retracted: list[int] = []  # the sequence numbers of earlier runs' rows that were half written
    places: tuple[int, int] | None = None  # taken of the quotas `low` and `high`
    title_rows: int = 0  # above the files' headers; they are not among `rows`
    unscored: int = 0  # the rows in `tables.UNSCORED`
    input: str | None = None  # the settings that read its files, as JSON
    author: str | None = None  # the column of `scores` that has the authors
    is_revision: bool = False  # its rows are earlier runs' articles, under changed rules
    is_catching_up: bool = False  # or with their first scores
    rules: list[UsedRule] = []
    authors: list[BusyAuthor] = []
    waves: list[Wave] = []
