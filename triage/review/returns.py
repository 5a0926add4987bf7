"""Reads the verdicts in a file that reviewers have had."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from triage.errors import FileError, InputError, listed, quoted
from triage.ingest import dates, headers, reader, rows
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.records import Record
from triage.review import labelstudio
from triage.settings import GRADES, Files, Labels, Review, Settings, ground_key, label_key

SKIPS = frozenset({"", "skip", "skipped"})
ADVICE = "It should be a file from `triage review export`, with its verdicts filled in."
COLUMNS = ("review_id", "verdict", "reviewer", "ground", "note", "decided_at")
LABEL_STUDIO = ("annotator", "data.review_id", "annotations")
LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Vote:
    row: int
    review_id: str
    verdict: str
    reviewer: str
    ground: str | None
    note: str | None
    decided_at: datetime | None  # only the review page knows it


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


def ground(word: str | None, review: Review) -> str | None:
    """As the settings spell it."""
    known = {ground_key(one): one for one in review.grounds}
    if (word or "").strip() and ground_key(word or "") not in known:
        raise InputError(
            f"the ground {quoted(word)} is not in review.grounds ({listed(known.values())})"
        )
    return known.get(ground_key(word or ""))


def _answers(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if row.get("data.review_id") and row.get("annotations"):
        yield from labelstudio.answers(row["annotations"])
    else:
        yield row | {"reviewer": row.get("reviewer") or labelstudio.annotator(row.get("annotator"))}


def _vote(number: int, review_id: str, answer: dict[str, Any], settings: Settings) -> Vote:
    """A ground that was left beside another verdict than `bad` means nothing."""
    if not (verdict := grade(word := answer["verdict"], settings.labels)):
        raise InputError(f"the verdict {quoted(word)} is not good, ordinary, bad or in [labels]")
    if len(note := (answer.get("note") or "").strip()) > LONGEST_NOTE:
        raise InputError(f"the note is longer than the limit of {LONGEST_NOTE:,} characters")
    try:
        decided_at = dates.time(time) if (time := answer.get("decided_at")) else None
    except ValueError:
        raise InputError(f"decided_at is {quoted(time)}, which is no time") from None
    named = ground(answer.get("ground"), settings.review) if verdict == "bad" else None
    reviewer = headers.name_key(answer["reviewer"])
    return Vote(number, review_id, verdict, reviewer, named, note or None, decided_at)


def _take(row: dict[str, Any], settings: Settings, returned: Returned) -> None:
    number = row[rows.ROW]
    review_id = (row.get("review_id") or row.get("data.review_id") or "").strip().lower()
    try:
        answers = [one for one in _answers(row) if label_key(one.get("verdict") or "") not in SKIPS]
    except (ValueError, TypeError, AttributeError, KeyError):
        return returned.report(number, "its annotations are not as Label Studio writes them")
    returned.blank += not answers
    for answer in answers:
        try:
            returned.votes.append(_vote(number, review_id, answer, settings))
        except InputError as error:
            returned.report(number, str(error))
    return None


def read(source: Source, settings: Settings, options: Files) -> Returned:
    if source.path.lower().endswith(".html"):
        raise FileError(
            f"{source.path} is a page, which holds no verdicts. Open it in the browser that has "
            "them, press “Save verdicts”, and import the file that it downloads."
        )
    # Label Studio's JSON has the id and the verdict in other places, or no verdict at all.
    required = {} if source.format == "json" else dict.fromkeys(COLUMNS[:2], ADVICE)
    returned, has_ids = Returned(source.path, datetime.fromtimestamp(source.modified, UTC)), None
    for table in reader.read(source, ColumnRequest(required, COLUMNS + LABEL_STUDIO), options):
        has_ids = has_ids or not {"review_id", "data.review_id"}.isdisjoint(table.column_names)
        for row in table.to_pylist():
            if row[rows.PROBLEM]:
                returned.report(row[rows.ROW], row[rows.PROBLEM])
            else:
                _take(row, settings, returned)
    if has_ids is False:
        raise FileError(f"{source.path} has no field 'review_id'. {ADVICE}")
    source.check_unchanged()
    return returned
