"""How good scores are, given the true grades."""

from typing import Any

import numpy as np

from triage.compiled import Flags, Floats
from triage.model import measures
from triage.model.card import Figures, PassFigures, QueueFigures
from triage.model.measures import Measured
from triage.model.span import WHOLE, Span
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


def guesses(validation: Validation, span: Span) -> Floats:
    """The nearest grade to each score, of the span's ends and the grades that the rows have."""
    known = np.union1d(validation.grades, span)
    return known[np.searchsorted((known[1:] + known[:-1]) / 2, validation.scores, "right")]


def measured(validation: Validation, span: Span) -> dict[str, Measured | None]:
    """The fields of `Figures` that have intervals."""
    scores, grades, weights = validation
    stretched, guessed = span.stretched(grades), guesses(validation, span)
    return {
        "log_loss": measures.mean(log_losses(span.stretched(scores), stretched), weights),
        "roc_auc": measures.roc_auc(stretched == 1, scores, weights * (stretched != 0.5)),
        "average_precision_good": measures.average_precision(grades == 1, scores, weights),
        "average_precision_bad": measures.average_precision(grades == 0, -scores, weights),
        "accuracy": measures.mean((guessed == grades).astype(float), weights),
        "macro_f1": measures.macro_f1(grades, guessed, weights),
    }


def figures(validation: Validation, thresholds: Thresholds, span: Span = WHOLE) -> Figures:
    scores, grades, weights = validation
    mass, said, true = calibration_curve(span.stretched(scores), span.stretched(grades), weights)
    values: dict[str, Any] = {n: m and m.value for n, m in measured(validation, span).items()}
    return Figures(
        rows=len(scores),
        calibration_error=float((mass * abs(said - true)).sum()),
        **values,
        **routed(validation, thresholds),
    )


def paired(
    first: Validation, second: Validation, span: Span, second_span: Span
) -> dict[str, tuple[Measured, Measured]]:
    """Two models' figures on the same rows. If their spans differ, only their ranking of an end
    that both know can be compared."""
    ends = {
        "bad": span.lowest + second_span.lowest == 0,
        "good": span.highest + second_span.highest == 2,
    }
    shared = [f"average_precision_{end}" for end, is_known in ends.items() if is_known]
    rows_span = span.widened(first.grades)
    ours, theirs = measured(first, rows_span), measured(second, rows_span)
    return {
        name: (one, other)
        for name, one in ours.items()
        if one and (other := theirs[name]) and (span == second_span or name in shared)
    }
