"""Reads the verdicts in a file that reviewers have had."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from triage.errors import FileError, quoted
from triage.ingest import headers, reader, rows
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.records import Record
from triage.review import labelstudio
from triage.settings import GRADES, Files, Labels, label_key

SKIPS = frozenset({"", "skip", "skipped"})
ADVICE = "It should be a file from `triage review export`, with its verdicts filled in."
COLUMNS = ("review_id", "verdict", "reviewer", "annotator", "data.review_id", "annotations")


@dataclass(frozen=True)
class Vote:
    row: int
    review_id: str
    verdict: str
    reviewer: str


class Problem(Record):
    file: str
    row: int | None  # None if the whole file could not be read
    problem: str

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}: {self.problem}" if self.row else self.problem


@dataclass
class Returned:
    """What one file says."""

    path: str
    saved_at: datetime
    votes: list[Vote] = field(default_factory=list)
    blank: int = 0
    problems: list[Problem] = field(default_factory=list)

    def report(self, row: int, problem: str) -> None:
        self.problems.append(Problem(file=self.path, row=row, problem=problem))


def grade(word: str, labels: Labels) -> str | None:
    key = label_key(word)
    return key if key in GRADES else labels.grades().get(key)


def _answers(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if row.get("data.review_id") and row.get("annotations"):
        yield from labelstudio.votes(row["annotations"])
    else:
        reviewer = row.get("reviewer") or labelstudio.annotator(row.get("annotator"))
        yield row.get("verdict") or "", reviewer


def _take(row: dict[str, Any], labels: Labels, returned: Returned) -> None:
    number = row[rows.ROW]
    review_id = (row.get("review_id") or row.get("data.review_id") or "").strip().lower()
    try:
        answers = [answer for answer in _answers(row) if label_key(answer[0]) not in SKIPS]
    except (ValueError, TypeError, AttributeError, KeyError):
        return returned.report(number, "its annotations are not as Label Studio writes them")
    returned.blank += not answers
    for word, reviewer in answers:
        if verdict := grade(word, labels):
            returned.votes.append(Vote(number, review_id, verdict, headers.name_key(reviewer)))
        else:
            returned.report(
                number, f"the verdict {quoted(word)} is not good, ordinary, bad or in [labels]"
            )
    return None


def read(source: Source, labels: Labels, options: Files) -> Returned:
    # Label Studio's JSON has the id and the verdict in other places, or no verdict at all.
    required = {} if source.format == "json" else dict.fromkeys(COLUMNS[:2], ADVICE)
    returned, has_ids = Returned(source.path, datetime.fromtimestamp(source.modified, UTC)), None
    for table in reader.read(source, ColumnRequest(required, COLUMNS), options):
        has_ids = has_ids or not {"review_id", "data.review_id"}.isdisjoint(table.column_names)
        for row in table.to_pylist():
            if row[rows.PROBLEM]:
                returned.report(row[rows.ROW], row[rows.PROBLEM])
            else:
                _take(row, labels, returned)
    if has_ids is False:
        raise FileError(f"{source.path} has no field 'review_id'. {ADVICE}")
    source.check_unchanged()
    return returned
