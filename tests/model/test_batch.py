import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from triage.features import alphabet
from triage.features.columns import Layout
from triage.model import examples, scaling
from triage.model.batch import BatchSolver
from triage.model.fits import Problem
from triage.settings import GRADES, Features


@pytest.mark.parametrize("c", [3, *(pytest.param(c, marks=pytest.mark.slow) for c in (0.3, 81))])
def test_it_finds_what_scikit_learn_does(labelled, c):
    layout, rows = Layout(Features(), {}), labelled[:400]
    encoded = examples.encode(
        pa.table({"text": rows.text.tolist()}), layout, alphabet.load(alphabet.NEWEST), True
    )
    known = examples.gather([encoded], [], layout, True, True).in_memory()
    grades, repeats = rows.label.map(GRADES).to_numpy(), np.arange(400) % 3 * 1.0
    scaled = scaling.fit(known, grades, repeats)
    problem = Problem(known, grades, np.ones(400), repeats, scaled, c, 0)
    fit = BatchSolver().fit(problem, repeats == 0)

    ids, starts, _ = known.loaded
    counts = scipy.sparse.csr_matrix((np.ones(len(ids)), ids.astype(int), starts)).toarray()
    matrix, plain = counts * scaled.scales, known.plain
    matrix[:, :plain] /= np.sqrt(counts[:, :plain] @ scaled.scales[:plain] ** 2 + scaled.softness)[
        :, None
    ]
    # An ordinary article is half a good one and half a bad one.
    theirs = LogisticRegression(C=c, fit_intercept=False, tol=1e-8, max_iter=5000).fit(
        np.vstack([matrix, matrix]),
        np.repeat([1, 0], 400),
        np.concatenate([grades * repeats, (1 - grades) * repeats]),
    )
    assert fit.held_out == pytest.approx(theirs.decision_function(matrix[repeats == 0]), abs=0.05)
    assert matrix[repeats == 0] @ fit.weights == pytest.approx(fit.held_out, abs=1e-3)
