"""Where a score sends an article, and its place in the queue."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triage.compiled import Bytes, Floats
from triage.tables import ROUTES

GOOD, BAD, PASSED = range(3)  # places in ROUTES


@dataclass(frozen=True)
class Thresholds:
    low: float
    high: float

    def codes(self, scores: Floats) -> Bytes:
        return np.select([scores > self.high, scores < self.low], [GOOD, BAD], PASSED).astype("u1")


def names(codes: Bytes) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), list(ROUTES))


def priorities(scores: Floats, route: int | Bytes, impacts: Floats | None) -> Floats:
    """The chance that the queue is right, times the impact. An unknown impact counts as 1."""
    chances = np.where(route == GOOD, scores, 1 - scores)
    return chances if impacts is None else chances * np.nan_to_num(impacts, nan=1.0)
