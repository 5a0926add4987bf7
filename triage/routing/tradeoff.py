"""What each threshold would cost and find, on a model's validation rows."""

from typing import Any

import numpy as np

from triage.model.metrics import wilson
from triage.model.model import Model
from triage.routing import goals
from triage.settings import Review

STEPS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)  # from each end


def _row(curve: goals.Curve, place: int, threshold: float, per_day: float) -> dict[str, Any]:
    """`place` is -1 if nothing is queued."""
    share, recall = (
        float(one[place]) if place >= 0 else 0.0 for one in (curve.share, curve.recall)
    )
    precision = float(curve.precision[place]) if place >= 0 else None
    return {
        "threshold": threshold,
        "share": share,
        "articles_a_day": round(share * per_day),
        "precision": precision,
        "precision_interval": None if precision is None else wilson(precision, curve.rows[place]),
        "recall": recall,
        "recall_interval": wilson(recall, curve.all_right_rows),
    }


def tradeoff(model: Model, review: Review, per_day: float) -> dict[str, Any]:
    scores, grades, weights = model.validation()
    room = review.capacity * (1 - review.audit_share) / per_day
    fits = {"low": room * (1 - review.good_share), "high": room * review.good_share}
    result: dict[str, Any] = {"model_id": model.id, "articles_a_day": per_day}
    for end, sign in (("low", 1), ("high", -1)):
        curve, rows = goals.curve(scores, grades, weights, end), []
        distinct = np.unique(sign * scores[weights > 0])
        for threshold in STEPS if end == "low" else (round(1 - step, 3) for step in STEPS):
            place = int(np.searchsorted(distinct, sign * threshold)) - 1
            rows.append(_row(curve, place, threshold, per_day))
        result[end] = rows
        fits[end] = min(fits[end], 0.5)
    return result | {"capacity": review.capacity, "share_that_fits": fits}
