"""Verdicts as labels.

A verdict from a queue was chosen by its score, so it only fits weights. The audit is a random
sample, so its verdicts also calibrate and judge, each by the inverse of its chance.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats
from triage.features import strings
from triage.ingest import articles, rows
from triage.ingest.articles import ArticleSpec
from triage.project import Project
from triage.settings import GRADES
from triage.workspace import files, reviews


def _labels(project: Project) -> dict[str, tuple[float, float]]:
    """The grade and the weight of one review of each ruled content, by review id."""
    from triage.state import snapshot

    with snapshot.opened(project.workspace, project.settings.review, articles=False) as current:
        found = current.rows(
            """SELECT review_id, verdict, coalesce(1 / chance, 0) AS weight
            FROM items JOIN rulings(present()) USING (content_hash)
            QUALIFY row_number() OVER (PARTITION BY content_hash ORDER BY batch_id) = 1"""
        )
    weights = np.array([row["weight"] for row in found], float)
    # Together they count as much as the equally weighted rows that would say as much.
    weights *= weights.sum() / max((weights**2).sum(), 1)
    return {r["review_id"]: (GRADES[r["verdict"]], w) for r, w in zip(found, weights, strict=True)}


def from_verdicts(project: Project, spec: ArticleSpec) -> Iterator[tuple[pa.Table, Floats, Floats]]:
    """The reviewed articles, with their grades and weights."""
    labels = _labels(project) if reviews.paths(project.workspace, reviews.VERDICTS) else {}
    for path in reviews.paths(project.workspace, reviews.BATCHES) if labels else ():
        batch = files.read_table(path)
        ruled = np.array([one in labels for one in batch["review_id"].to_pylist()], bool)
        batch = batch.filter(ruled & batch["text"].is_valid().to_numpy())
        needed = {name: tables.carried(name) for name in spec.features}
        # A batch from before the model had some column cannot say what that column held.
        if not len(batch) or not set(needed.values()) <= set(batch.column_names):
            continue
        needed |= dict.fromkeys(spec.options.text[:1], "text")
        needed[spec.options.id] = "article_id"
        columns = {name: strings.whole(batch[stored]) for name, stored in needed.items()}
        bare = replace(spec, required={})
        usable, _ = articles.convert(
            rows.table(columns, str(path), np.arange(len(batch)), {}), bare
        )
        if len(usable):
            ids = batch["review_id"].take(usable["row"]).to_pylist()
            grades, weights = np.array([labels[one] for one in ids]).T
            yield usable, grades, weights
