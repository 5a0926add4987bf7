"""What a solver is given and what it returns."""

from dataclasses import dataclass, field

import numpy as np

from triage.compiled import Flags, Floats, Singles
from triage.features.alphabet import NEWEST
from triage.features.text import LENGTH_BINS
from triage.model import kernels
from triage.model.card import EpochLoss
from triage.model.examples import FIRST_COLUMN, INTERCEPT, Examples
from triage.model.head import Head
from triage.model.scaling import Scaling


@dataclass(frozen=True)
class Problem:
    """Minimise the summed cross-entropy plus the sum of squared weights over 2c."""

    examples: Examples
    grades: Floats
    weights: Floats  # of each row in a validation loss
    repeats: Floats  # how often each row counts: 0 outside the training side
    scaling: Scaling
    c: float
    seed: int

    def logits(self, state: Singles, wanted: Flags) -> Floats:
        out = np.zeros(len(wanted))
        for rows in self.examples.chunks():
            chosen = np.flatnonzero(wanted[rows.numbers])
            kernels.logits(rows, chosen, state, self.examples.plain, self.scaling.softness, out)
        return out[wanted]


@dataclass(frozen=True)
class Fit:
    weights: Singles
    held_out: Floats  # the logits of the validation rows
    losses: list[EpochLoss] = field(default_factory=list)
    epochs: int = 0  # that gave these weights


def as_head(problem: Problem, weights: Singles, slope: float, offset: float) -> Head:
    examples, scales = problem.examples, problem.scaling.scales
    used = np.flatnonzero(scales)
    buckets, scales = examples.buckets[used], scales[used]
    effects = (weights[used] * scales * slope).astype(np.float32)
    is_text, is_column = buckets < INTERCEPT, buckets >= FIRST_COLUMN
    steps = np.zeros(LENGTH_BINS)
    steps[buckets[~is_text & ~is_column] - INTERCEPT] = effects[~is_text & ~is_column]
    # Measured from the usual length, so that an explanation shows what is unusual.
    by_length = np.cumsum(steps)
    rows = problem.scaling.rows[used][~is_text & ~is_column]
    usual = by_length[np.count_nonzero(rows > rows[0] / 2) - 1]
    return Head(
        bias=float(offset + usual),
        softness=problem.scaling.softness,
        has_text=examples.has_text,
        subwords=examples.subwords,
        reading=NEWEST,
        layout=examples.layout,
        text_buckets=buckets[is_text],
        text_weights=np.column_stack([effects[is_text], scales[is_text] ** 2]),
        length_weights=by_length - usual,
        column_buckets=buckets[is_column] - np.uint32(FIRST_COLUMN),
        column_weights=effects[is_column],
    )
