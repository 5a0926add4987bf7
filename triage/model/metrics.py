"""How good scores are, given the true grades."""

from typing import Any

import numpy as np

from triage.compiled import Flags, Floats
from triage.model.card import Figures, PassFigures, QueueFigures
from triage.routing import routes
from triage.routing.goals import Validation
from triage.routing.routes import Thresholds
from triage.tables import CONFIRM_BAD, CONFIRM_GOOD, PASS

CALIBRATION_BINS = 10


def _share(part: Flags, whole: Flags, weights: Floats) -> float | None:
    total = weights[whole].sum()
    return float(weights[part & whole].sum() / total) if total else None


def calibration_curve(scores: Floats, grades: Floats, weights: Floats) -> Floats:
    """Three rows over the equal-width bins in use: share of the rows, mean score, mean grade."""
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    mass, said, true = (np.bincount(bins, weights * values) for values in (1, scores, grades))
    used = mass > 0
    return np.array([mass[used] / mass.sum(), said[used] / mass[used], true[used] / mass[used]])


def log_losses(scores: Floats, grades: Floats) -> Floats:
    safe = np.clip(scores, 1e-15, 1 - 1e-15)
    return -(grades * np.log(safe) + (1 - grades) * np.log1p(-safe))


def routed(validation: Validation, thresholds: Thresholds) -> dict[str, Any]:
    """The fields of `Figures` that depend on the thresholds."""
    scores, grades, weights = validation
    good, bad, everything = grades == 1, grades == 0, np.ones(len(grades), bool)
    found = routes.by_score(scores, thresholds)
    passed = found.to(PASS)

    def queue(queued: Flags, right: Flags) -> QueueFigures:
        return QueueFigures(
            share=_share(queued, everything, weights),
            precision=_share(right, queued, weights),
            recall=_share(queued, right, weights),
        )

    return {
        "low": thresholds.low,
        "high": thresholds.high,
        "confirm_good": queue(found.to(CONFIRM_GOOD), good),
        "confirm_bad": queue(found.to(CONFIRM_BAD), bad),
        "passed": PassFigures(
            share=_share(passed, everything, weights),
            of_good=_share(passed, good, weights),
            of_ordinary=_share(passed, ~(good | bad), weights),
            of_bad=_share(passed, bad, weights),
        ),
    }


def figures(validation: Validation, thresholds: Thresholds) -> Figures:
    from sklearn.metrics import average_precision_score, roc_auc_score

    scores, grades, weights = validation
    good, bad = grades == 1, grades == 0
    ends = good | bad

    def precision(found: Flags, ranking: Floats) -> float | None:
        if found.all() or not found.any():
            return None
        return float(average_precision_score(found, ranking, sample_weight=weights))

    mass, said, true = calibration_curve(scores, grades, weights)
    return Figures(
        rows=len(scores),
        log_loss=float(np.average(log_losses(scores, grades), weights=weights)),
        roc_auc=float(roc_auc_score(good[ends], scores[ends], sample_weight=weights[ends]))
        if good.any() and bad.any()
        else None,
        average_precision_good=precision(good, scores),
        average_precision_bad=precision(bad, -scores),
        calibration_error=float((mass * abs(said - true)).sum()),
        **routed(validation, thresholds),
    )


def wilson(rate: float, rows: float) -> tuple[float, float]:
    """The 95% interval of a rate that was seen on this many rows."""
    z = 1.96
    middle, scale = rate + z * z / (2 * rows), 1 + z * z / rows
    half = z * float(np.sqrt(max(rate * (1 - rate), 0) / rows + (z / (2 * rows)) ** 2))
    return max((middle - half) / scale, 0.0), min((middle + half) / scale, 1.0)
