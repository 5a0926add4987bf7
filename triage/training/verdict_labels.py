"""Verdicts as labels.

A verdict from a queue was chosen by its score, so it only fits weights. The audit is a random
sample, so its verdicts also calibrate and judge, each by the inverse of its chance.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats
from triage.ingest import articles
from triage.project import Project
from triage.settings import GRADES
from triage.workspace import files, reviews


def _labels(project: Project) -> dict[str, tuple[float, float]]:
    """The grade and the weight of one review of each ruled content, by review id."""
    from triage.state import snapshot, votes  # DuckDB is slow to import

    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        found = votes.ruled_items(state)
    weights = np.array([1 / item.chance if item.chance else 0 for item in found], float)
    # Scale the weights to sum to their effective sample size (Kish).
    weights *= weights.sum() / max((weights**2).sum(), 1)
    return {i.review_id: (GRADES[i.verdict], w) for i, w in zip(found, weights, strict=True)}


def reviewed(project: Project, skipped: Counter[str]) -> Iterator[tuple[pa.Table, Floats, Floats]]:
    """The reviewed articles, with their grades and weights. Unusable ones go to `skipped`."""
    workspace, settings, erased = project.workspace, project.settings, project.erased()
    labels = _labels(project) if reviews.paths(workspace, reviews.VERDICTS) else {}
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
