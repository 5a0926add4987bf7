"""The part of the scale from 0 to 1 that a model has labels for."""

from typing import NamedTuple

import numpy as np

from triage.compiled import Floats


class Span(NamedTuple):
    """Without good labels a model knows only 0 to 0.5, and without bad ones 0.5 to 1. It is then
    fitted, calibrated and judged on that half, stretched to the whole scale."""

    lowest: float
    highest: float

    def stretched(self, values: Floats) -> Floats:
        return np.clip((values - self.lowest) / (self.highest - self.lowest), 0, 1)

    def widened(self, grades: Floats) -> "Span":
        return Span(float(grades.min(initial=self.lowest)), float(grades.max(initial=self.highest)))

    def scores(self, chances: Floats) -> Floats:
        """From the chances of the highest grade."""
        return self.lowest + (self.highest - self.lowest) * chances


WHOLE, WITHOUT_GOOD, WITHOUT_BAD = Span(0.0, 1.0), Span(0.0, 0.5), Span(0.5, 1.0)


def of_counts(counts: dict[str, int], least: int) -> Span | None:
    """The widest with `least` labels at each of its ends. `counts` is by grade."""
    good, ordinary, bad = (counts.get(name, 0) >= least for name in ("good", "ordinary", "bad"))
    if good + ordinary + bad < 2:
        return None
    return WHOLE if good and bad else WITHOUT_GOOD if bad else WITHOUT_BAD
