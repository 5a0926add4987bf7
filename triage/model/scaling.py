"""Feature scaling, as in NBSVM: an informative feature is scaled up, so that the L2 penalty shrinks
its weight less. The scales come from a fit's own training rows alone."""

from dataclasses import dataclass

import numpy as np

from triage.compiled import Floats, Singles
from triage.features.scratch import TOKEN_BUCKETS
from triage.model import kernels
from triage.model.examples import FIRST_COLUMN, INTERCEPT, Examples

LEAST_ROWS = 2  # a text feature seen in fewer is left out
PSEUDOCOUNT = 6  # additive smoothing of each feature's counts
USUAL_IDF = 5
FLOOR = 0.1
# A long text's thousands of rare features would drown the common ones and their counts. So from the
# first of these mean numbers of features to the second, frequency gains up to this power.
LONG_FEATURES, FREQUENCY_POWER = (1000, 3000), 0.25
SUBWORD_SCALE = 0.55
LENGTH_SCALE = 0.15
COLUMN_SCALE = 0.4
SOFTNESS = 0.05  # of the mean squared norm


@dataclass(frozen=True)
class Scaling:
    scales: Singles
    rows: Singles  # in which each feature occurs
    uses: Singles  # of each feature in one epoch, resampling included
    softness: float

    def state(self) -> Singles:
        state = np.zeros((len(self.scales), kernels.STATE_WIDTH), np.float32)
        state[:, kernels.SCALE] = self.scales
        return state


def fit(examples: Examples, grades: Floats, repeats: Floats) -> Scaling:
    """Scale a text feature by the size of its naive Bayes log-count ratio, and by the root of
    its inverse document frequency."""
    counts = np.zeros((len(examples.buckets), 4), np.float32)
    for rows in examples.chunks():
        kernels.count(rows, grades, repeats, counts)
    plain, buckets = examples.plain, examples.buckets
    seen = counts[:, 0] + counts[:, 1]
    known = np.flatnonzero(seen[:plain] >= LEAST_ROWS)
    good, bad = counts[known, 0], counts[known, 1]
    # The pseudocounts follow the class prior. Equal ones would make every rare word look like
    # the rarer class.
    share = (good.sum(dtype=float) + 1) / (seen[known].sum(dtype=float) + 2)
    ratios = np.log((good / share + PSEUDOCOUNT) / (bad / (1 - share) + PSEUDOCOUNT))
    row_count = max(int(np.count_nonzero(repeats)), 1)
    rarity = np.sqrt((np.log((row_count + 1) / (seen[known] + 1)) + 1) / USUAL_IDF)
    is_token = buckets[known] < TOKEN_BUCKETS
    usual = seen[known][is_token].sum(dtype=float) / row_count
    rarity *= seen[known] ** np.interp(usual, LONG_FEATURES, (0, FREQUENCY_POWER))
    kinds = np.where(is_token, 1, SUBWORD_SCALE)
    scales = np.zeros(len(buckets), np.float32)
    scales[known] = (abs(ratios) + FLOOR) * rarity * kinds
    others = np.where(buckets[plain:] < FIRST_COLUMN, LENGTH_SCALE, COLUMN_SCALE)
    scales[plain:] = np.where(buckets[plain:] == INTERCEPT, 1, others) * (seen[plain:] > 0)
    mean_square = (scales[known] ** 2 * seen[known]).sum(dtype=float) / row_count
    return Scaling(scales, seen, counts[:, 3].copy(), float(SOFTNESS * mean_square) or 1.0)
