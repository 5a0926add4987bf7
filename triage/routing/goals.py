"""Thresholds from goals of precision, recall or cost, solved on a model's validation rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triage.compiled import Floats
from triage.errors import InputError
from triage.routing.quotas import ThresholdPlan
from triage.routing.routes import Thresholds
from triage.settings import Goal, Routing

LEAST_ROWS = 10  # that a precision may rest on


class Validation(NamedTuple):
    """Labelled rows, with scores from a fit that never saw them."""

    scores: Floats
    grades: Floats
    weights: Floats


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


def plan(routing: Routing, validation: Validation) -> ThresholdPlan:
    """Solve the goals that do not depend on a run. Raises InputError if one is out of reach."""
    solved: dict[str, float | Goal] = {"low": routing.low, "high": routing.high}
    for end, goal in solved.items():
        if isinstance(goal, Goal) and goal.share is None and goal.count is None:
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
    return ThresholdPlan(low, high)


def thresholds_for(scores: Floats, routing: Routing, validation: Validation) -> Thresholds:
    """The thresholds that a run of just these scores would use."""
    return plan(routing, validation).settle([scores], len(scores))


def _reach(options: Curve, end: str, limit: float) -> str:
    within = np.flatnonzero((options.thresholds <= limit) == (end == "low"))
    if not len(within):
        return f"{end} has no room short of {limit:.3g}"
    recall, precision = options.recall[within[-1]], options.precision[within[-1]]
    return f"at {limit:.3g}, {end} reaches recall {recall:.2f} with precision {precision:.2f}"
