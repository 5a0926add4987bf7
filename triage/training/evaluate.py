"""Measures a model on labelled rows that it never saw."""

from typing import Any

import numpy as np
import pyarrow as pa

from triage.errors import InputError
from triage.features import strings
from triage.model import calibration, metrics
from triage.model.card import Figures
from triage.model.head import Scorer
from triage.model.model import Model
from triage.parallel import in_threads
from triage.routing import goals
from triage.routing.goals import Validation
from triage.settings import Settings
from triage.training import labelled
from triage.workspace.volume import Volume


class Evaluation(Figures):
    model_id: str
    seen_in_training: int  # rows, which are left out


def evaluate(settings: Settings, model: Model, rows: labelled.Rows, volume: Volume) -> Evaluation:
    """A count is taken as a share of the runs' `volume`. Without any, the rows stand for a run."""
    head, grading = model.head, labelled.by_label(settings)
    spec = labelled.spec_for(settings, head.layout.features, head.has_text, grading)
    scorer = Scorer([head])

    def measure(batch: tuple[pa.Table, Any]) -> tuple[Any, ...]:
        articles, grades = batch
        return (
            strings.keys_of_hashes(articles["content_hash"]),
            scorer.scores(articles)[:, 0],
            grades,
        )

    parts = list(in_threads(measure, labelled.graded(rows(spec), spec, grading)))
    if not parts:
        raise InputError("There are no labelled rows to evaluate on.")
    keys, scores, grades = map(np.concatenate, zip(*parts, strict=True))
    unseen = ~np.isin(keys, model.trained_on)
    if not unseen.any():
        raise InputError(
            f"Model {model.id} was trained on all {len(keys):,} of these rows, so they would "
            "flatter it. Use other rows; its card has its figures on validation rows."
        )
    scores, grades = scores[unseen], grades[unseen]
    weights = calibration.at_live_shares(
        grades, np.ones(len(grades)), settings.training.live_shares
    )
    routing = goals.as_shares(settings.routing, *(size or len(scores) for size in volume))
    thresholds = goals.thresholds_for(scores, routing, model.validation())
    figures = metrics.figures(Validation(scores, grades, weights), thresholds)
    return Evaluation(**figures.fields(), model_id=model.id, seen_in_training=int((~unseen).sum()))
