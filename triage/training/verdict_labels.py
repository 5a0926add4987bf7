"""Verdicts as labels.

A verdict from a queue was chosen by its score, so it only fits weights. The audit is a random
sample, so its verdicts also calibrate and judge, each by the inverse of its chance.
"""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats
from triage.features import strings
from triage.ingest import articles
from triage.project import Project
from triage.settings import GRADES
from triage.workspace import files, reviews

if TYPE_CHECKING:
    from triage.state.votes import RuledItem

FIRST_LABELS, FIRST_OF_EACH = 200, 10  # in all, and of each of two grades


def _ruled(project: Project, *, of_labels: bool = False) -> list["RuledItem"]:
    workspace, review = project.workspace, project.settings.review
    if not reviews.paths(workspace, reviews.VERDICTS):
        return []
    from triage.state import snapshot, votes  # DuckDB is slow to import

    with snapshot.opened(workspace, review, articles=False, of_labels=of_labels) as state:
        return votes.ruled_items(state)


def corrections(project: Project) -> dict[int, float]:
    """The grades that `triage labels check` has brought, by their contents' keys."""
    found = _ruled(project, of_labels=True)
    keys = strings.keys_of_hashes(pa.array([item.content_hash for item in found], pa.string()))
    return dict(zip(keys.tolist(), (GRADES[item.verdict] for item in found), strict=True))


def still_needed(project: Project) -> int:
    """The fewest further verdicts on random articles with which a first model is trained."""
    counts = Counter(item.verdict for item in _ruled(project) if item.chance)
    commonest = sorted((counts[grade] for grade in GRADES), reverse=True)[:2]
    return max(FIRST_LABELS - counts.total(), sum(max(FIRST_OF_EACH - n, 0) for n in commonest))


def _labels(project: Project) -> dict[str, tuple[float, float]]:
    """The grade and the weight of one review of each ruled content, by review id."""
    found = _ruled(project)
    weights = np.array([1 / item.chance if item.chance else 0 for item in found], float)
    # Scale the weights to sum to their effective sample size (Kish).
    weights *= weights.sum() / max((weights**2).sum(), 1)
    return {i.review_id: (GRADES[i.verdict], w) for i, w in zip(found, weights, strict=True)}


def reviewed(project: Project, skipped: Counter[str]) -> Iterator[tuple[pa.Table, Floats, Floats]]:
    """The reviewed articles, with their grades and weights. Unusable ones go to `skipped`."""
    workspace, settings, erased = project.workspace, project.settings, project.erased()
    labels = _labels(project)
    needed = set(map(tables.carried, settings.features.columns))
    for path in reviews.paths(workspace, reviews.BATCHES) if labels else ():
        batch = tables.upgraded(files.read_table(path))
        ruled = np.array([one in labels for one in batch["review_id"].to_pylist()], bool)
        batch = batch.filter(ruled & batch["text"].is_valid().to_numpy())
        # A batch from before the model had some column cannot say what that column held.
        if not len(batch) or not needed <= set(batch.column_names):
            continue
        if not settings.input.text:
            batch = batch.drop_columns("text")
        decimal = settings.input.decimal
        usable, rejects = articles.from_stored(batch, settings.features, decimal, erased)
        skipped.update(rejects["reason"].to_pylist())
        if len(usable):
            ids = batch["review_id"].take(usable["row"]).to_pylist()
            grades, weights = np.array([labels[one] for one in ids]).T
            yield usable, grades, weights
