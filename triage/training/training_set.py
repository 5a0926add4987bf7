"""Gathers the labelled rows and the reviewed articles into one training set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from triage import compiling, tables
from triage.compiled import Flags, Floats, Hashes
from triage.errors import InputError
from triage.features import strings
from triage.ingest.articles import Erased
from triage.model import calibration
from triage.model.examples import Store
from triage.model.span import Span, of_counts
from triage.model.training import Labels
from triage.progress import log
from triage.settings import GRADES, Settings
from triage.training import labelled
from triage.training.labelled import Grading, Rows

NO_CORRECTIONS: Mapping[int, float] = {}
LEAST_LABELS = 5  # different articles, of each end of a model's span


@dataclass(frozen=True, eq=False)
class TrainingSet:
    articles: Store
    batch_rows: list[int]  # of each of its tables
    is_graded: bool  # from good to bad, and not in or out of a category
    labels: Labels  # a grade that has too few counts as the nearest one in the span
    span: Span
    counts: dict[str, int]  # rows, by grade
    corrected: Flags  # by `triage labels check`
    id_keys: Hashes
    numbers: pa.Table  # the numeric columns
    text_bytes: int
    from_verdicts: int
    skipped: dict[str, int]  # rows, by reason


def gather(
    settings: Settings,
    rows: Rows,
    grading: Grading,
    store: Store,
    reviewed: Iterable[tuple[pa.Table, Floats, Floats]] = (),
    erased: Erased | None = None,
    corrections: Mapping[int, float] = NO_CORRECTIONS,
) -> TrainingSet:
    """`reviewed` has further articles, with grades and weights. The texts are parked in `store`.
    `corrections` has grades for the labelled rows, by their contents' keys."""
    compiling.ahead()
    features = settings.features
    spec = labelled.spec_for(settings, features, bool(settings.input.text), grading)
    spec = replace(spec, erased=erased)
    numeric = [tables.parsed(name) for name in features.numeric]
    inputs = [
        "article_id",
        "content_hash",
        "text",
        *numeric,
        *map(tables.carried, features.categorical),
    ]
    parts, numbers, sizes = [(*[np.empty(0, np.uint64)] * 2, np.empty(0), np.empty(0))], [], []

    def take(articles: pa.Table, grades: Floats, weights: Floats) -> None:
        store.append(articles.select(inputs))
        keys = strings.keys_of_hashes(articles["content_hash"])
        parts.append((keys, strings.keys(articles["article_id"]), grades, weights))
        numbers.append(articles.select(numeric))
        sizes.append(articles["text"].nbytes)

    for articles, grades in labelled.graded(rows(spec), spec, grading):
        take(articles, grades, np.ones(len(grades)))
    from_files = sum(len(part[0]) for part in parts)
    for batch in reviewed:
        take(*batch)
    keys, id_keys, grades, weights = map(np.concatenate, zip(*parts, strict=True))
    corrected = np.isin(keys, np.array([*corrections], np.uint64))
    corrected[from_files:] = False
    grades[corrected] = [corrections[key] for key in keys[corrected].tolist()]
    span = _span(keys[weights > 0], grades[weights > 0], grading, bool(from_files))
    weights = calibration.at_live_shares(grades, weights, settings.training.live_shares)
    return TrainingSet(
        store,
        [len(part[0]) for part in parts[1:]],
        grading.names == ("good", "bad"),
        Labels(keys, np.clip(grades, *span), weights),
        span,
        {name: int((grades == grade).sum()) for name, grade in GRADES.items()},
        corrected,
        id_keys,
        pa.concat_tables(numbers),
        sum(sizes),
        len(keys) - from_files,
        dict(grading.skipped),
    )


def _span(keys: Hashes, grades: Floats, grading: Grading, has_files: bool) -> Span:
    counts = {name: len(np.unique(keys[grades == grade])) for name, grade in GRADES.items()}
    if span := of_counts(counts, LEAST_LABELS):
        for name in (n for n in counts if counts[n] and GRADES[n] not in (*span, 0.5)):
            log.warning(
                "Only %d labels are %s. Until %d are, they count as ordinary and that end is off.",
                *(counts[name], name, LEAST_LABELS),
            )
        return span
    yes, no = grading.names
    names = {"good": yes, "bad": no}
    shown = {
        names.get(name, name): n for name, n in counts.items() if yes == "good" or name in names
    }
    found = ", ".join(f"{count:,} {name}" for name, count in shown.items())
    needed = "of each of two grades" if yes == "good" else f"{yes} and {LEAST_LABELS} {no}"
    advice = (
        f"Training needs at least {LEAST_LABELS} {needed}, and does well from hundreds of each."
    )
    if not has_files and not grading.seen and yes == "good" and len(keys):
        raise InputError(f"Too few verdicts on articles drawn at random: {found}. {advice}")
    raise InputError(
        f"Too few labels in column '{grading.column}': {found}, counting identical articles "
        f"once (it holds {labelled.counted(grading.seen)}). {advice}"
    )
