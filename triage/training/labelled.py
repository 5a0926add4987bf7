"""Reads labelled rows, for training and for evaluating."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats
from triage.errors import InputError, quoted
from triage.features import strings
from triage.ingest import articles, listing, reader
from triage.ingest.articles import ArticleSpec
from triage.ingest.breakage import Breakage
from triage.ingest.sources import Source, fetched_ahead
from triage.progress import log, track
from triage.project import Project
from triage.settings import GRADES, Features, Settings, label_key

NO_LABEL = "no label"
MOST_LABELS_SHOWN, EXAMPLE_CHARACTERS = 12, 80


Rows = Callable[[ArticleSpec], Iterable[pa.Table]]  # reads the labelled rows


@dataclass
class Grading:
    """Gives each row a grade from one column, and counts what it meets."""

    column: str
    advice: str  # for a file without the column
    grade_of: Callable[[str], float | None]  # NaN to skip the row; None if the value is unknown
    names: tuple[str, str] = ("good", "bad")  # of the grades 1 and 0, in messages
    seen: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # a text for each unknown value

    def grades(self, batch: pa.Table) -> Floats:
        coded = strings.whole(batch[tables.carried(self.column)]).fill_null("").dictionary_encode()
        codes, grades = coded.indices.to_numpy(), []
        for value, count in zip(
            coded.dictionary.to_pylist(), np.bincount(codes).tolist(), strict=True
        ):
            grades.append(grade := self.grade_of(value))
            if grade is not None and np.isnan(grade):
                self.skipped[NO_LABEL] += count
            else:
                (self.unknown if grade is None else self.seen)[value.strip()] += count
            if grade is None and len(self.examples) < MOST_LABELS_SHOWN:
                text = batch["text"][int((codes == len(grades) - 1).argmax())].as_py()
                self.examples.setdefault(value.strip(), text[:EXAMPLE_CHARACTERS])
        return np.array(grades, float)[codes]


def by_label(settings: Settings) -> Grading:
    known = {label: GRADES[grade] for label, grade in settings.labels.grades().items()}
    return Grading(
        settings.input.label,
        "Set input.label in triage.toml.",
        lambda label: known.get(label_key(label)) if label.strip() else np.nan,
    )


def spec_for(
    settings: Settings, features: Features, has_text: bool, grading: Grading
) -> ArticleSpec:
    if not has_text and not features.columns:
        raise InputError("There is nothing to learn from: set input.text or [features].")
    if grading.column in (*settings.input.text, *features.columns):
        raise InputError(
            f"'{grading.column}' is what the model predicts, so it cannot be an input."
        )
    # A labelled row needs no id, so a bad one is no reason to lose it.
    options = settings.input.model_copy(update={"updated": None})
    required = {grading.column: grading.advice}
    return ArticleSpec(
        options, has_text, features.columns, features.numeric, required, needs_id=False
    )


def rows_of(found: Sequence[Source], spec: ArticleSpec) -> Iterator[pa.Table]:
    with track("Reading labelled articles") as report:
        for done, source in enumerate(fetched_ahead(found)):
            yield from reader.read(source, spec.request, spec.options)
            source.check_unchanged()
            report((done + 1) / len(found))


def counted(counter: Counter[str]) -> str:
    shown = [f"{quoted(value)}: {n:,}" for value, n in counter.most_common(MOST_LABELS_SHOWN)]
    return ", ".join(shown) + (", ..." if len(counter) > len(shown) else "") or "none"


def graded(
    source: Iterable[pa.Table], spec: ArticleSpec, grading: Grading
) -> Iterator[tuple[pa.Table, Floats]]:
    """Yield the usable articles with their grades. Fails at the end if any label is unknown."""
    examples: dict[str, str] = {}
    breakage = Breakage()
    for batch in reader.batched(source):
        usable, rejects = articles.convert(batch, spec)
        breakage.count(batch, rejects)
        for reject in rejects.to_pylist():
            where = f"{reject['source']}, row {reject['row']}: {reject['detail']}"
            if reject["reason"] == articles.BAD_NUMBER:
                raise InputError(f"{where}.")
            examples.setdefault(reject["reason"], where)
            grading.skipped[reject["reason"]] += 1
        if len(usable):
            grades = grading.grades(usable)
            known = ~np.isnan(grades)
            if known.any():
                yield usable if known.all() else usable.filter(known), grades[known]
    for reason, count in grading.skipped.items():
        first = f" The first is {examples[reason]}." if reason in examples else ""
        log.warning("Skipped %s rows: %s.%s", f"{count:,}", reason, first)
    for message in breakage.mostly_broken().values():
        raise InputError(message)
    if grading.unknown:
        texts = (
            f"\n  {quoted(label)}: {text!r}" for label, text in grading.examples.items() if text
        )
        raise InputError(
            f"Column '{grading.column}' has labels that the settings do not map: "
            f"{counted(grading.unknown)} (mapped: {counted(grading.seen)}). "
            "List each in labels.good, labels.ordinary or labels.bad, under [labels] in "
            "triage.toml." + "".join(texts)
        )


def find(project: Project, places: Sequence[str]) -> list[Source]:
    if not places:
        raise InputError("Name a file of labelled articles.")
    return listing.find(places, project.workspace.root)


def check_spared(place: str, found: Sequence[Source]) -> None:
    """`place` is about to be written."""
    if Path(place).resolve() in [Path(source.path).resolve() for source in found]:
        raise InputError(f"{place} is one of the labelled files. Name a new file to write.")
