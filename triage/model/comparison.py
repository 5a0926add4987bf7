"""Whether a new model is no worse than the live one, on rows that neither trained on.

A row that was in a model's training set counts with its validation score, from a fit without it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from triage.compiled import Flags, Floats
from triage.model import calibration, measures, metrics
from triage.model.card import Comparison, LiveAndNew
from triage.model.model import Model
from triage.model.span import WHOLE, Span
from triage.routing.goals import Validation
from triage.routing.routes import Thresholds
from triage.settings import LiveShares
from triage.tables import QUEUES

# A model is worse if its log loss is higher by this share, and by more than chance explains.
# The margin is wider on the rows that the live model knew, so that new kinds of article can be
# learnt at a small cost to the old ones.
MARGIN, MARGIN_ON_OLD_ROWS, LEAST_MARGIN = 0.005, 0.05, 0.001
# It must also show that it is no worse: chance cannot hide a log loss higher by this share.
# One with under half the labels gets only MARGIN, since its few rows may hide what it lacks.
SHOWN_MARGIN, LEAST_SHOWN_MARGIN = 0.05, 0.002
STANDARD_ERRORS = 1.645
CHANCE_AUC, SWAPPED_AUC, LEAST_ROWS = 0.6, 0.3, 30


# Models of different spans cannot be compared by their scores, only by how they rank.
# One score that serves both ends ranks each a little less well, so opening an end may cost more.
RANKING_MARGIN, OPENING_MARGIN = 0.03, 0.25  # shares of the live model's average precision
SHOWN = ("log_loss", "average_precision_bad", "average_precision_good")


@dataclass(frozen=True)
class _Pairs:
    live: Floats
    new: Floats
    grades: Floats
    weights: Floats

    def _losses(self, span: Span) -> tuple[float, float, float]:
        """The live model's log loss, the new one's, and how far chance may move their gap."""
        grades = span.stretched(self.grades)
        live, new = (
            measures.mean(metrics.log_losses(span.stretched(scores), grades), self.weights)
            for scores in (self.live, self.new)
        )
        return live.value, new.value, STANDARD_ERRORS * new.minus(live).error

    def worse(self, span: Span, margin: float) -> str | None:
        if not len(self.grades):
            return None
        live, new, chance = self._losses(span)
        if new - live <= max(margin * live, LEAST_MARGIN, chance):
            return None
        return f"its log loss is {new:.3f} against the live model's {live:.3f}"

    def unproven(self, span: Span, margin: float) -> str | None:
        live, new, chance = self._losses(span)
        if new - live + chance <= max(margin * live, LEAST_SHOWN_MARGIN):
            return None
        return (
            f"{len(self.grades):,} rows do not show that it is no worse: its log loss may be "
            f"{new + chance:.3f} against the live model's {live:.3f}"
        )

    def of(self, scores: Floats) -> Validation:
        return Validation(scores, self.grades, self.weights)


def _columns(model: Model) -> list[Any]:
    return [model.labels[name].to_numpy() for name in ("key", "score", "grade", "weight")]


def fresh_rows(live: Model, new: Model) -> Flags:
    """The new model's validation rows that the live one never saw, and so has to score."""
    return ~np.isnan(new.labels["score"].to_numpy()) & ~np.isin(new.trained_on, live.trained_on)


def _pairs(
    live: Model, new: Model, live_scores: Floats, shares: LiveShares, corrected: Flags
) -> tuple[_Pairs, _Pairs]:
    """The rows that the live model knew, with the labels that they had then unless a reviewer has
    corrected them, and the new rows."""
    old_keys, old_scores, old_grades, _ = _columns(live)
    keys, scores, grades, weights = _columns(new)
    judged, old_judged = np.flatnonzero(~np.isnan(scores)), np.flatnonzero(~np.isnan(old_scores))
    _, theirs, ours = np.intersect1d(old_keys[old_judged], keys[judged], return_indices=True)
    theirs, ours = old_judged[theirs], judged[ours]
    then, old_weights = (
        np.where(corrected[ours], grades[ours], old_grades[theirs]),
        np.ones(len(ours)),
    )
    if set(then) == set(grades) and new.head.span == live.head.span:
        old_weights = calibration.at_live_shares(then, old_weights, shares)
    fresh = ~np.isnan(live_scores)
    return (
        _Pairs(old_scores[theirs], scores[ours], then, old_weights),
        _Pairs(live_scores[fresh], scores[fresh], grades[fresh], weights[fresh]),
    )


def _worse_by_scores(
    live: Model, new: Model, old: _Pairs, fresh: _Pairs, both: _Pairs
) -> str | None:
    span = new.head.span
    if reason := both.worse(span, MARGIN):
        return reason
    # Spoilt labels would favour the model that learnt them, so they cannot be the only judge.
    if reason := old.worse(span, MARGIN_ON_OLD_ROWS):
        return f"on the live model's own validation rows, {reason}"
    own, known = (model.card.validation.roc_auc or 0 for model in (new, live))
    if own < min(CHANCE_AUC, known - 0.1):
        return f"it is little better than chance (ROC AUC {own:.2f})"
    if len(fresh.grades) >= LEAST_ROWS:
        on_fresh = metrics.measured(fresh.of(fresh.live), span)["roc_auc"]
        if on_fresh and on_fresh.value < SWAPPED_AUC < CHANCE_AUC < known:
            return "the new labels contradict the live model, as if good and bad were swapped"
    has_shrunk = 2 * len(new.labels) < len(live.labels)
    return both.unproven(span, MARGIN if has_shrunk else SHOWN_MARGIN)


def _worse_by_ranking(shown: Mapping[str, LiveAndNew], margin: float) -> str | None:
    for name, one in shown.items():
        assert one.interval and one.live and one.new
        if one.interval[1] < 0 and one.new < (1 - margin) * one.live:
            title = name.replace("precision_", "precision for ").replace("_", " ")
            return f"its {title} is {one.new:.3f} against the live model's {one.live:.3f}"
    return None if shown else "it has no end of the scale in common with the live model"


def compare(
    live: Model, new: Model, live_scores: Floats, shares: LiveShares, corrected: Flags
) -> Comparison:
    """`live_scores` are the live model's scores of the `fresh_rows`, and NaN for the others."""
    old, fresh = _pairs(live, new, live_scores, shares, corrected)
    both = _Pairs(*map(np.concatenate, zip(vars(old).values(), vars(fresh).values(), strict=True)))
    if not len(both.grades):
        nothing = "there are no rows on which to compare it with the live model"
        return Comparison(against=live.id, rows=0, worse=nothing)
    before, after, span = both.of(both.live), both.of(both.new), new.head.span
    shown = {
        name: LiveAndNew(live=theirs.value, new=ours.value, interval=ours.minus(theirs).interval())
        for name, (ours, theirs) in metrics.paired(after, before, span, live.head.span).items()
        if name in SHOWN
    }
    cuts = Thresholds(new.card.validation.low, new.card.validation.high)
    then, now = (metrics.routed(one, cuts) for one in (before, after))
    return Comparison(
        against=live.id,
        rows=len(both.grades),
        **shown,
        queue_shares={q: LiveAndNew(live=then[q].share, new=now[q].share) for q in QUEUES},
        worse=_worse_by_scores(live, new, old, fresh, both)
        if span == live.head.span
        else _worse_by_ranking(shown, OPENING_MARGIN if span == WHOLE else RANKING_MARGIN),
    )
