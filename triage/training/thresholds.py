"""What each threshold would cost and find, on a model's validation rows."""

from contextlib import suppress

import numpy as np

from triage.errors import InputError
from triage.model import metrics
from triage.model.measures import wilson
from triage.model.model import Model
from triage.project import Project
from triage.records import Record
from triage.routing import goals
from triage.routing.goals import Validation
from triage.routing.routes import Thresholds
from triage.settings import Review
from triage.workspace import models, runs, volume
from triage.workspace.folder import Workspace

STEPS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # from each end
ASSUMED_PER_DAY = 1_000_000


class Option(Record):
    """One threshold. The intervals are 95% ones."""

    threshold: float
    in_use: bool  # by the last run
    share: float
    articles_a_day: int
    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float
    recall_interval: tuple[float, float]


class Tradeoff(Record):
    model_id: str
    articles_a_day: int
    low: list[Option]
    high: list[Option]
    capacity: int
    share_that_fits: dict[str, float]  # for each end, as far as a quota can go
    volume_from: str = "given"


def _options(validation: Validation, end: str, per_day: int, used: float | None) -> list[Option]:
    """The steps up to the span's middle or a quota's reach, and the threshold in use."""
    if not validation.has_end(end):
        return []
    sign, curve = 1 if end == "low" else -1, goals.curve(validation, end)
    distinct = np.unique(sign * validation.scores[validation.weights > 0])

    def option(threshold: float) -> Option:
        place = int(np.searchsorted(distinct, sign * threshold)) - 1  # -1 if nothing is queued
        share, recall = (curve.share[place], curve.recall[place]) if place >= 0 else (0.0, 0.0)
        precision = curve.precision[place] if place >= 0 else None
        return Option(
            threshold=threshold,
            in_use=threshold == used,
            share=share,
            articles_a_day=round(share * per_day),
            precision=precision,
            precision_interval=None if precision is None else wilson(precision, curve.rows[place]),
            recall=recall,
            recall_interval=wilson(recall, curve.all_right_rows),
        )

    steps = {step if end == "low" else round(1 - step, 3) for step in STEPS}
    middle = (validation.grades.min() + validation.grades.max()) / 2
    reach = max(sign * middle, sign * getattr(goals.loosest(validation), end))
    shown = {step for step in steps if sign * step <= reach} | (
        {used} if used is not None else set()
    )
    return [option(threshold) for threshold in sorted(shown, key=lambda one: sign * one)]


def tradeoff(
    model: Model, review: Review, per_day: int, used: Thresholds | None = None
) -> Tradeoff:
    room = review.capacity * (1 - review.audit_share) / per_day
    parts = {"low": 1 - review.good_share, "high": review.good_share}
    if len(ends := list(filter(model.validation().has_end, parts))) == 1:
        parts = dict.fromkeys(ends, 1)
    reach = metrics.routed(model.validation(), goals.loosest(model.validation()))
    widest = {"low": reach["confirm_bad"].share, "high": reach["confirm_good"].share}
    return Tradeoff(
        model_id=model.id,
        articles_a_day=per_day,
        low=_options(model.validation(), "low", per_day, used.low if used else None),
        high=_options(model.validation(), "high", per_day, used.high if used else None),
        capacity=review.capacity,
        share_that_fits={end: min(room * part, 0.5, widest[end]) for end, part in parts.items()},
    )


def at_own_volume(project: Project, per_day: int | None) -> Tradeoff:
    """The live model's trade-off, at `per_day` articles or else at the recent runs' volume."""
    workspace, usual = project.workspace, volume.recent(project.workspace).per_day
    origin = "given" if per_day else "recent runs" if usual else "assumed"
    articles = per_day or round(usual or ASSUMED_PER_DAY)
    found = tradeoff(
        models.live(workspace), project.settings.review, articles, last_used(workspace)
    )
    return found.changed(volume_from=origin)


def last_used(workspace: Workspace) -> Thresholds | None:
    """By the last run that scored anything, unless an end has opened or closed since."""
    ledger = runs.ledger(workspace)
    has_scores = (ledger["scored"].to_numpy() > 0) & ledger["model_id"].is_valid().to_numpy()
    used = ledger.filter(has_scores).select(["low", "high", "model_id"])[-1:].to_pylist()
    if not used:
        return None
    with suppress(InputError):  # a damaged model
        then = models.card(workspace, used[0]["model_id"]).head
        if then and then.span != models.live(workspace).head.span:
            return None
    return Thresholds(used[0]["low"], used[0]["high"])
