"""Thresholds from goals of precision, recall or cost, solved on a model's validation rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triage.compiled import Floats, Hashes
from triage.errors import InputError
from triage.routing.quotas import ThresholdPlan
from triage.routing.routes import NO_QUEUES, Thresholds
from triage.settings import Goal, Routing

LEAST_ROWS = 10  # that a precision may rest on


class Validation(NamedTuple):
    """Labelled rows, with scores from a fit that never saw them."""

    scores: Floats
    grades: Floats
    weights: Floats

    def has_end(self, end: str) -> bool:
        """A queue whose grade has no labels is off."""
        return bool((self.grades == (end == "high")).any())


@dataclass(frozen=True)
class Curve:
    """What each possible threshold at one end queues, from the strictest to the loosest."""

    thresholds: Floats
    share: Floats
    precision: Floats
    recall: Floats
    rows: Floats  # the effective sample size (Kish) of the queued rows
    all_right_rows: float  # the same, of all the rows that belong in the queue


def curve(validation: Validation, end: str) -> Curve:
    scores, grades, weights = validation
    sign, grade, loosest = (1, 0, 1.0) if end == "low" else (-1, 1, 0.0)
    order = np.argsort(sign * scores, kind="stable")
    order = order[weights[order] > 0]
    scores, weights, right = scores[order], weights[order], grades[order] == grade
    last = np.flatnonzero(np.diff(scores, append=np.inf))
    queued, found = np.cumsum(weights)[last], np.cumsum(weights * right)[last]
    return Curve(
        thresholds=(scores[last] + np.append(scores[last[:-1] + 1], loosest)) / 2,
        share=queued / queued[-1],
        precision=found / queued,
        recall=found / found[-1],
        rows=queued**2 / np.cumsum(weights**2)[last],
        all_right_rows=found[-1] ** 2 / (weights[right] ** 2).sum(),
    )


def _solve(goal: Goal, options: Curve, end: str) -> float:
    if goal.recall is not None:
        return float(options.thresholds[np.argmax(options.recall >= goal.recall - 1e-12)])
    if goal.precision is not None:
        credible = options.rows >= min(LEAST_ROWS, options.rows.max()) - 1e-9
        reached = np.flatnonzero(credible & (options.precision >= goal.precision - 1e-12))
        if not len(reached):
            best = np.flatnonzero(credible)[options.precision[credible].argmax()]
            raise InputError(
                f"routing.{end} asks for precision {goal.precision:g}, which is out of this "
                f"model's reach. The best is {int(options.precision[best] * 1000) / 1000:g}, at "
                f"threshold {options.thresholds[best]:.3g} and recall {options.recall[best]:.2g}."
            )
        return float(options.thresholds[reached[-1]])
    assert goal.miss_cost and goal.false_alarm_cost
    right = options.share * options.precision
    savings = goal.miss_cost * right - goal.false_alarm_cost * (options.share - right)
    return float(options.thresholds[savings.argmax()] if savings.max() > 0 else end == "high")


def loosest(validation: Validation) -> Thresholds:
    """Past these, an article is less likely to belong in the queue than the average one.

    That is so past the mean score. With ordinary articles it is so sooner, from where a looser
    threshold would add more to the queue's share of all articles than to its recall (Youden).
    """
    mean = float(np.average(validation.scores, weights=validation.weights))

    def turning_point(end: str, grade: int) -> float:
        if not {grade, 0.5} <= set(np.unique(validation.grades[validation.weights > 0])):
            return mean
        options = curve(validation, end)
        return float(options.thresholds[(options.recall - options.share).argmax()])

    return Thresholds(min(mean, turning_point("low", 0)), max(mean, turning_point("high", 1)))


def as_shares(routing: Routing, per_run: float | None, per_day: float | None) -> Routing:
    """Counts as shares of the usual volume, which mean the same on any rows. Where the volume is
    not known, the default threshold stands in."""

    def converted(end: str) -> float | Goal:
        goal: float | Goal = getattr(routing, end)
        if not isinstance(goal, Goal) or (goal.count is None and goal.per_day is None):
            return goal
        volume = per_day if goal.count is None else per_run
        if not volume:
            return getattr(Routing(), end)
        return Goal(share=min((goal.count or goal.per_day or 0) / volume, 1))

    return routing.model_copy(update={end: converted(end) for end in ("low", "high")})


def plan(routing: Routing, validation: Validation) -> ThresholdPlan:
    """Solve the goals that do not depend on a run. Raises InputError if one is out of reach."""
    solved: dict[str, float | Goal] = {"low": routing.low, "high": routing.high}
    for end, goal in solved.items():
        if not validation.has_end(end):
            solved[end] = getattr(NO_QUEUES, end)
        elif isinstance(goal, Goal) and not goal.is_quota:
            solved[end] = _solve(goal, curve(validation, end), end)
    low, high = solved.values()
    if not isinstance(low, Goal) and not isinstance(high, Goal) and low > high:
        reach = [
            _reach(curve(validation, end), end, other)
            for end, other in (("low", high), ("high", low))
        ]
        raise InputError(
            f"routing.low comes to {low:.3g} and routing.high to {high:.3g}, so the queues would "
            f"overlap. Loosen one: {reach[0]}; {reach[1]}."
        )
    has_quota = isinstance(low, Goal) or isinstance(high, Goal)
    return ThresholdPlan(low, high, loosest(validation)) if has_quota else ThresholdPlan(low, high)


def thresholds_for(
    scores: Floats,
    routing: Routing,
    validation: Validation,
    contents: Hashes | None = None,
    authors: Hashes | None = None,
) -> Thresholds:
    """The thresholds that a run of just these scores would use. `contents` tells the copies."""
    keys = np.arange(len(scores), dtype=float) if contents is None else contents.astype(float)
    authors = np.zeros(len(scores), np.uint64) if authors is None else authors
    return plan(routing, validation).settle([(scores, keys, authors)], len(scores))[0]


def _reach(options: Curve, end: str, limit: float) -> str:
    within = np.flatnonzero((options.thresholds <= limit) == (end == "low"))
    if not len(within):
        return f"{end} has no room short of {limit:.3g}"
    recall, precision = options.recall[within[-1]], options.precision[within[-1]]
    return f"at {limit:.3g}, {end} reaches recall {recall:.2f} with precision {precision:.2f}"
