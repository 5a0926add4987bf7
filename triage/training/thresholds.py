"""What each threshold would cost and find, on a model's validation rows."""

from collections import Counter
from datetime import date

import numpy as np

from triage.model.metrics import wilson
from triage.model.model import Model
from triage.project import Project
from triage.records import Record
from triage.routing import goals
from triage.routing.goals import Validation
from triage.settings import Review
from triage.workspace import models, runs

STEPS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)  # from each end
ASSUMED_PER_DAY = 1_000_000
RECENT_DAYS = 7


class Option(Record):
    """One threshold. The intervals are 95% ones."""

    threshold: float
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
    share_that_fits: dict[str, float]  # for each end
    volume_from: str = "given"


def _options(validation: Validation, end: str, per_day: int) -> list[Option]:
    sign, curve = 1 if end == "low" else -1, goals.curve(validation, end)
    distinct = np.unique(sign * validation.scores[validation.weights > 0])

    def option(threshold: float) -> Option:
        place = int(np.searchsorted(distinct, sign * threshold)) - 1  # -1 if nothing is queued
        share, recall = (curve.share[place], curve.recall[place]) if place >= 0 else (0.0, 0.0)
        precision = curve.precision[place] if place >= 0 else None
        return Option(
            threshold=threshold,
            share=share,
            articles_a_day=round(share * per_day),
            precision=precision,
            precision_interval=None if precision is None else wilson(precision, curve.rows[place]),
            recall=recall,
            recall_interval=wilson(recall, curve.all_right_rows),
        )

    return [option(step if end == "low" else round(1 - step, 3)) for step in STEPS]


def tradeoff(model: Model, review: Review, per_day: int) -> Tradeoff:
    room = review.capacity * (1 - review.audit_share) / per_day
    parts = {"low": 1 - review.good_share, "high": review.good_share}
    return Tradeoff(
        model_id=model.id,
        articles_a_day=per_day,
        low=_options(model.validation(), "low", per_day),
        high=_options(model.validation(), "high", per_day),
        capacity=review.capacity,
        share_that_fits={end: min(room * part, 0.5) for end, part in parts.items()},
    )


def at_own_volume(project: Project, per_day: int | None) -> Tradeoff:
    """The live model's trade-off, at `per_day` articles or else at the recent runs' volume."""
    by_day, seen = Counter[date](), set[str]()
    ledger = runs.ledger(project.workspace)
    for run in ledger.select(["finished_at", "scored", "files"]).to_pylist():
        digests = {file["digest"] for file in run["files"]}
        if "" in digests or digests - seen:  # files scored again are no new articles
            by_day[run["finished_at"].date()] += run["scored"]
        seen |= digests
    recent = [count for _, count in sorted(by_day.items()) if count][-RECENT_DAYS:]
    origin = "given" if per_day else "recent runs" if recent else "assumed"
    volume = per_day or (round(sum(recent) / len(recent)) if recent else ASSUMED_PER_DAY)
    found = tradeoff(models.live(project.workspace), project.settings.review, volume)
    return found.changed(volume_from=origin)
