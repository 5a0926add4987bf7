"""Gathers the labelled rows and the reviewed articles into one training set."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats, Hashes
from triage.errors import InputError
from triage.features import strings
from triage.ingest.articles import Erased
from triage.model import calibration
from triage.model.examples import Store
from triage.model.training import Labels
from triage.settings import GRADES, Settings
from triage.training import labelled
from triage.training.labelled import Grading, Rows

LEAST_LABELS = 5  # different articles, of good and of bad


@dataclass(frozen=True, eq=False)
class TrainingSet:
    articles: Store
    batch_rows: list[int]  # of each of its tables
    is_graded: bool  # from good to bad, and not in or out of a category
    labels: Labels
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
) -> TrainingSet:
    """`reviewed` has further articles, with grades and weights. The texts are parked in `store`."""
    features = settings.features
    spec = labelled.spec_for(settings, features, bool(settings.input.text), grading)
    spec = replace(spec, erased=erased)
    numeric = [tables.parsed(name) for name in features.numeric]
    inputs = ["text", *numeric, *map(tables.carried, features.categorical)]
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
    _check_enough(keys[weights > 0], grades[weights > 0], grading)
    weights = calibration.at_live_shares(grades, weights, settings.training.live_shares)
    return TrainingSet(
        store,
        [len(part[0]) for part in parts[1:]],
        grading.names == ("good", "bad"),
        Labels(keys, grades, weights),
        id_keys,
        pa.concat_tables(numbers),
        sum(sizes),
        len(keys) - from_files,
        dict(grading.skipped),
    )


def _check_enough(keys: Hashes, grades: Floats, grading: Grading) -> None:
    counts = {name: len(np.unique(keys[grades == grade])) for name, grade in GRADES.items()}
    if min(counts["good"], counts["bad"]) < LEAST_LABELS:
        yes, no = grading.names
        names = {"good": yes, "bad": no}
        shown = {
            names.get(name, name): n for name, n in counts.items() if yes == "good" or name in names
        }
        found = ", ".join(f"{count:,} {name}" for name, count in shown.items())
        raise InputError(
            f"Too few labels in column '{grading.column}': {found}, counting identical articles "
            f"once (it holds {labelled.counted(grading.seen)}). Training needs at least "
            f"{LEAST_LABELS} {yes} and {LEAST_LABELS} {no}, and does well from hundreds of each."
        )
