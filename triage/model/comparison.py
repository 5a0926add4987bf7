"""Whether a new model is no worse than the live one, on rows that neither trained on.

A row that was in a model's training set counts with its validation score, from a fit without it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from triage.compiled import Floats
from triage.model import calibration, metrics
from triage.model.card import Comparison, Figures, LiveAndNew
from triage.model.model import Model
from triage.routing.goals import Validation
from triage.routing.routes import Thresholds
from triage.settings import LiveShares
from triage.tables import CONFIRM_BAD, CONFIRM_GOOD

# A model is worse if its log loss is higher by this share, and by more than chance explains.
# The margin is wider on the rows that the live model knew, so that new kinds of article can be
# learnt at a small cost to the old ones.
MARGIN, MARGIN_ON_OLD_ROWS, LEAST_MARGIN = 0.005, 0.05, 0.001
# It must also show that it is no worse: chance cannot hide a log loss higher by this share.
# One with under half the labels gets only MARGIN, since its few rows may hide what it lacks.
SHOWN_MARGIN, LEAST_SHOWN_MARGIN = 0.05, 0.002
STANDARD_ERRORS = 1.645
CHANCE_AUC, SWAPPED_AUC, LEAST_ROWS = 0.6, 0.3, 30


@dataclass(frozen=True)
class _Pairs:
    live: Floats
    new: Floats
    grades: Floats
    weights: Floats

    def _losses(self) -> tuple[float, float, float]:
        """The live model's log loss, the new one's, and how far chance may move their gap."""
        shares = self.weights / self.weights.sum()
        live, new = (metrics.log_losses(scores, self.grades) for scores in (self.live, self.new))
        error = np.sqrt(shares**2 @ (new - live - shares @ (new - live)) ** 2)
        return shares @ live, shares @ new, STANDARD_ERRORS * error

    def worse(self, margin: float) -> str | None:
        if not len(self.grades):
            return None
        live, new, chance = self._losses()
        if new - live <= max(margin * live, LEAST_MARGIN, chance):
            return None
        return f"its log loss is {new:.3f} against the live model's {live:.3f}"

    def unproven(self, margin: float) -> str | None:
        live, new, chance = self._losses()
        if new - live + chance <= max(margin * live, LEAST_SHOWN_MARGIN):
            return None
        return (
            f"{len(self.grades):,} rows do not show that it is no worse: its log loss may be "
            f"{new + chance:.3f} against the live model's {live:.3f}"
        )

    def figures(self, scores: Floats, thresholds: Thresholds) -> Figures:
        return metrics.figures(Validation(scores, self.grades, self.weights), thresholds)


def _columns(model: Model) -> list[Any]:
    return [model.labels[name].to_numpy() for name in ("key", "score", "grade", "weight")]


def _pairs(
    live: Model, new: Model, live_scores: Floats, shares: LiveShares
) -> tuple[_Pairs, _Pairs]:
    """The rows that the live model knew, with the labels that they had then, and the new rows."""
    old_keys, old_scores, old_grades, _ = _columns(live)
    keys, scores, grades, weights = _columns(new)
    judged, old_judged = np.flatnonzero(~np.isnan(scores)), np.flatnonzero(~np.isnan(old_scores))
    _, theirs, ours = np.intersect1d(old_keys[old_judged], keys[judged], return_indices=True)
    theirs, ours = old_judged[theirs], judged[ours]
    old_weights = np.ones(len(theirs))
    if set(old_grades[theirs]) == set(grades):
        old_weights = calibration.at_live_shares(old_grades[theirs], old_weights, shares)
    fresh = ~np.isnan(scores) & ~np.isnan(live_scores) & ~np.isin(keys, old_keys)
    return (
        _Pairs(old_scores[theirs], scores[ours], old_grades[theirs], old_weights),
        _Pairs(live_scores[fresh], scores[fresh], grades[fresh], weights[fresh]),
    )


def compare(live: Model, new: Model, live_scores: Floats, shares: LiveShares) -> Comparison:
    """`live_scores` are the live model's scores of the new one's rows, NaN where it has none."""
    old, fresh = _pairs(live, new, live_scores, shares)
    both = _Pairs(*map(np.concatenate, zip(vars(old).values(), vars(fresh).values(), strict=True)))
    if not len(both.grades):
        nothing = "there are no rows on which to compare it with the live model"
        return Comparison(against=live.id, rows=0, worse=nothing)
    cuts = Thresholds(new.card.validation.low, new.card.validation.high)
    before, after = both.figures(both.live, cuts), both.figures(both.new, cuts)

    # Spoilt labels would favour the model that learnt them, so they cannot be the only judge.
    own, known = (model.card.validation.roc_auc or 0 for model in (new, live))
    on_fresh = fresh.figures(fresh.live, cuts).roc_auc if len(fresh.grades) >= LEAST_ROWS else None
    reason = both.worse(MARGIN)
    if not reason and (worse := old.worse(MARGIN_ON_OLD_ROWS)):
        reason = f"on the live model's own validation rows, {worse}"
    if not reason and own < min(CHANCE_AUC, known - 0.1):
        reason = f"it is little better than chance (ROC AUC {own:.2f})"
    if not reason and on_fresh is not None and on_fresh < SWAPPED_AUC < CHANCE_AUC < known:
        reason = "the new labels contradict the live model, as if good and bad were swapped"
    has_shrunk = 2 * len(new.labels) < len(live.labels)
    reason = reason or both.unproven(MARGIN if has_shrunk else SHOWN_MARGIN)
    return Comparison(
        against=live.id,
        rows=len(both.grades),
        log_loss=LiveAndNew(live=before.log_loss, new=after.log_loss),
        average_precision_bad=LiveAndNew(
            live=before.average_precision_bad, new=after.average_precision_bad
        ),
        queue_shares={
            CONFIRM_GOOD: LiveAndNew(live=before.confirm_good.share, new=after.confirm_good.share),
            CONFIRM_BAD: LiveAndNew(live=before.confirm_bad.share, new=after.confirm_bad.share),
        },
        worse=reason,
    )
