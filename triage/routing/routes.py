"""Where its score or a rule sends an article, and its place in the queue."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triage.compiled import Bytes, Flags, Floats
from triage.routing.rules import DECIDING, Rulebook
from triage.settings import Routing
from triage.tables import ROUTES, parsed

GOOD, BAD, PASSED = range(3)  # places in ROUTES
PAST_ANY_IMPACT = 1e12


@dataclass(frozen=True)
class Thresholds:
    low: float
    high: float


NO_QUEUES = Thresholds(0.0, 1.0)


@dataclass(frozen=True)
class Routed:
    codes: Bytes  # each article's route, as a place in ROUTES
    priorities: Floats  # NaN for an article that is in no queue

    def to(self, route: str) -> Flags:
        return self.codes == ROUTES.index(route)

    @property
    def names(self) -> pa.Array:
        return pa.DictionaryArray.from_arrays(self.codes.astype(np.int32), list(ROUTES))


def inputs(routing: Routing) -> list[str]:
    """The columns of a table of scored articles that routing looks at."""
    return ["score", DECIDING, *([parsed(routing.impact)] if routing.impact else [])]


def assign(
    articles: pa.Table, thresholds: Thresholds, routing: Routing, rulebook: Rulebook
) -> Routed:
    """Give each article its route and its priority. `articles` has the `inputs` columns.

    The priority is the chance that the queue is right, times the impact. An unknown impact
    counts as 1. What a rule sends to review is ahead of all that.
    """
    scores, impacts, lead = articles["score"].to_numpy(), 1.0, 1.0
    if routing.impact:
        impacts = np.nan_to_num(articles[parsed(routing.impact)].to_numpy(), nan=1.0)
        lead = PAST_ANY_IMPACT
    routed = by_score(scores, thresholds)
    codes, priorities = routed.codes, routed.priorities * impacts
    if rulebook.rules:
        deciding = articles[DECIDING].to_numpy()
        sent, kept = (rulebook.have_action(deciding, action) for action in ("review", "pass"))
        codes[sent], priorities[sent] = BAD, (lead + np.nan_to_num(1 - scores) * impacts)[sent]
        codes[kept], priorities[kept] = PASSED, np.nan
    return Routed(codes, priorities)


def by_score(scores: Floats, thresholds: Thresholds) -> Routed:
    """The part of `assign` that is the model's doing, and that its figures measure."""
    ends = [scores > thresholds.high, scores < thresholds.low]
    chances = np.select(ends, [scores, 1 - scores], np.nan)
    return Routed(
        np.select(ends, [GOOD, BAD], PASSED).astype(np.uint8),
        chances,
    )
