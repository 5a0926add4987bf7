"""The batch solver: scikit-learn's logistic regression, on a matrix in memory."""

import threading
import warnings

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from triage.compiled import Flags, Ints
from triage.model import kernels
from triage.model.examples import Examples
from triage.model.fits import Fit, Problem

# liblinear shuffles with one random generator for the whole process.
_liblinear = threading.Lock()


class BatchSolver:
    def __init__(self, examples: Examples) -> None:
        assert examples.loaded
        ids, starts, self._numbers = examples.loaded
        shape = (len(self._numbers), len(examples.buckets))
        ones = np.ones(len(ids), np.float32)
        self._counts = scipy.sparse.csr_matrix((ones, ids.astype(np.int32), starts), shape)
        if examples.subwords:  # two words of a text may share a subword
            self._counts.sum_duplicates()

    def _matrix(self, problem: Problem, rows: Ints, used: Ints) -> scipy.sparse.csr_matrix:
        scales, is_text = problem.scaling.scales[used], used < problem.examples.plain
        matrix = self._counts[rows][:, used]
        norms = np.sqrt(matrix @ (scales**2 * is_text) + np.float32(problem.scaling.softness))
        divisors = np.repeat(norms, np.diff(matrix.indptr))
        divisors[~is_text[matrix.indices]] = 1
        matrix.data *= scales[matrix.indices] / divisors
        return matrix

    def fit(self, problem: Problem, held_out: Flags, epochs: int | None = None) -> Fit:
        grades, repeats = problem.grades[self._numbers], problem.repeats[self._numbers]
        # An ordinary article enters twice, as half a good one and half a bad one.
        shares = np.concatenate([grades * repeats, (1 - grades) * repeats])
        entries = np.flatnonzero(shares)
        is_good, used = entries < len(grades), np.flatnonzero(problem.scaling.scales)
        state = problem.scaling.state()
        if is_good.any() and not is_good.all():
            dual = problem.examples.has_text and len(used) > len(entries)
            regression = LogisticRegression(
                C=problem.c,
                solver="liblinear",
                dual=dual,
                tol=0.1 if dual else 1e-4,
                fit_intercept=False,
                random_state=problem.seed,
            )
            matrix = self._matrix(problem, entries % len(grades), used)
            with _liblinear, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                regression.fit(matrix, is_good, sample_weight=shares[entries])
            state[used, kernels.WEIGHT] = regression.coef_[0]
        return Fit(state[:, kernels.WEIGHT].copy(), problem.logits(state, held_out))
