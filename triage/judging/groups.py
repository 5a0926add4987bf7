"""A model's figures for each value of a column, with their 95% intervals."""

import numpy as np
import pyarrow.compute as pc

from triage.compiled import Flags, Floats
from triage.features import strings
from triage.model import measures, metrics
from triage.model.measures import Measured
from triage.model.span import Span
from triage.records import Record
from triage.routing import routes
from triage.routing.goals import Validation
from triage.routing.routes import Thresholds
from triage.tables import CONFIRM_BAD, CONFIRM_GOOD

MOST_GROUPS, OTHER = 50, "(other)"


class Estimate(Record):
    value: float
    interval: tuple[float, float]


class Queue(Record):
    """None where the group has no rows to measure it by."""

    average_precision: Estimate | None
    precision: Estimate | None
    recall: Estimate | None
    false_alarms: Estimate | None  # the share of the rows that do not belong in it


class Group(Record):
    value: str | None
    rows: int
    accuracy: Estimate | None
    confirm_good: Queue
    confirm_bad: Queue


def _estimate(found: Measured | None, rows: int) -> Estimate | None:
    return Estimate(value=found.value, interval=measures.bounded(found, rows)) if found else None


def _share(part: Flags, whole: Flags, weights: Floats) -> Estimate | None:
    if not weights[whole].any():
        return None
    return _estimate(measures.mean(part[whole].astype(float), weights[whole]), int(whole.sum()))


def _queue(queued: Flags, right: Flags, ranking: Floats, weights: Floats) -> Queue:
    return Queue(
        average_precision=_estimate(
            measures.average_precision(right, ranking, weights), int(right.sum())
        ),
        precision=_share(right, queued, weights),
        recall=_share(queued, right, weights),
        false_alarms=_share(queued, ~right, weights),
    )


def by_value(
    cells: strings.Strings, rows: Validation, thresholds: Thresholds, span: Span
) -> list[Group]:
    """The largest group first. Past MOST_GROUPS, the rest are taken together."""
    trimmed = pc.utf8_trim_whitespace(strings.whole(cells).fill_null("")).dictionary_encode()
    codes, routed = trimmed.indices.to_numpy(), routes.by_score(rows.scores, thresholds)
    largest = np.argsort(-np.bincount(codes), kind="stable")[:MOST_GROUPS]
    is_right, good, bad = (
        metrics.guesses(rows, span) == rows.grades,
        routed.to(CONFIRM_GOOD),
        routed.to(CONFIRM_BAD),
    )

    def group(value: str, own: Flags) -> Group:
        scores, grades, weights = (column[own] for column in rows)
        return Group(
            value=value or None,
            rows=len(scores),
            accuracy=_share(is_right, own, rows.weights),
            confirm_good=_queue(good[own], grades == 1, scores, weights),
            confirm_bad=_queue(bad[own], grades == 0, -scores, weights),
        )

    found = [group(trimmed.dictionary[code].as_py(), codes == code) for code in largest]
    return [*found, group(OTHER, rest)] if (rest := ~np.isin(codes, largest)).any() else found
