"""The rows that a model gets most wrong, with its reasons."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats, Ints
from triage.errors import InputError
from triage.model import metrics
from triage.model.explanation import Explainer
from triage.model.head import Head
from triage.model.span import Span
from triage.review import reasons, sheets
from triage.review.reasons import Reasons
from triage.routing.goals import Validation
from triage.settings import GRADES, Settings
from triage.workspace import delivery

NAMES = {grade: name for name, grade in GRADES.items()}
SUFFIXES = (".csv", ".xlsx", ".jsonl", ".parquet")
MOST_OF_A_KIND = 500
SCHEMA = pa.schema(
    {"article_id": tables.TEXT, "kind": tables.TEXT, "score": tables.NUMBER}
    | dict.fromkeys(("label", "text", "reasons"), tables.TEXT)
)


def against_the_label(
    head: Head, articles: pa.Table, scores: Floats, grades: Floats
) -> list[Reasons]:
    """What pushed each score away from its grade."""
    explanations = zip(Explainer(head).explain(articles), scores > grades, strict=True)
    return [reasons.of_explanation(one, towards_good=is_high) for one, is_high in explanations]


def worst(rows: Validation, span: Span, each: int) -> tuple[Ints, list[str]]:
    """The places of so many of each kind, the furthest from its grade first, and their kinds. A
    row is a mistake if another grade is nearer to its score."""
    guessed = metrics.guesses(rows, span)
    wrong = np.flatnonzero(guessed != rows.grades)
    wrong = wrong[np.argsort(-abs(rows.scores - rows.grades)[wrong], kind="stable")]
    kinds, is_kept = (4 * rows.grades + guessed)[wrong], np.zeros(len(wrong), bool)
    for kind in np.unique(kinds):
        is_kept[np.flatnonzero(kinds == kind)[:each]] = True
    places = wrong[is_kept]
    return places, [f"{NAMES[rows.grades[n]]} taken for {NAMES[guessed[n]]}" for n in places]


def check(place: str) -> None:
    if Path(delivery.name(place)).suffix.lower() not in SUFFIXES:
        raise InputError(f"{place} must end in one of {', '.join(SUFFIXES)}.")
    delivery.check(place)


def write(table: pa.Table, place: str, settings: Settings, scratch: Path) -> None:
    built = scratch / delivery.name(place)
    sheets.WRITERS[built.suffix.lower()](sheets.Sheet(table.schema, [table], settings), built)
    delivery.deliver(place, built)
