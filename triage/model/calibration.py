"""Maps a fit's logits to honest scores, at the class shares of live traffic."""

import numpy as np

from triage.compiled import Floats
from triage.errors import InputError
from triage.model.head import sigmoid
from triage.settings import GRADES, LiveShares

PULL_TO_ONE = 0.05  # keeps the slope finite when the classes are perfectly separated
LEAST_SLOPE = 1e-3


def log_loss(logits: Floats, grades: Floats, weights: Floats) -> float:
    return float(np.average(np.logaddexp(0, logits) - grades * logits, weights=weights))


def calibrate(logits: Floats, grades: Floats, weights: Floats) -> tuple[float, float]:
    """The slope and offset with the least cross-entropy (Platt scaling). The slope is positive,
    so calibration never turns the ranking round."""
    from scipy.optimize import minimize

    shares, pull = weights / weights.sum(), PULL_TO_ONE / len(logits)

    def objective(line: Floats) -> tuple[float, Floats]:
        moved = line[0] * logits + line[1]
        errors = shares * (sigmoid(moved) - grades)
        loss = log_loss(moved, grades, shares) + pull * (line[0] - 1) ** 2 / 2
        return loss, np.array([(errors * logits).sum() + pull * (line[0] - 1), errors.sum()])

    bounds = [(LEAST_SLOPE, None), (None, None)]
    best = minimize(objective, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9)
    return float(best.x[0]), float(best.x[1])


def calibrated_loss(logits: Floats, grades: Floats, weights: Floats) -> float:
    slope, offset = calibrate(logits, grades, weights)
    return log_loss(slope * logits + offset, grades, weights)


def at_live_shares(grades: Floats, weights: Floats, live: LiveShares) -> Floats:
    """Reweight the rows so that each grade has its live share."""
    given = live.model_dump(exclude_none=True)
    if not given:
        return weights
    found = {name: weights[grades == grade].sum() for name, grade in GRADES.items()}
    remainder = 1 - sum(given.values())
    others = sum(weight for name, weight in found.items() if name not in given)
    if remainder < -1e-6 or (remainder > 1e-6) != (others > 0):
        raise InputError(
            f"training.live_shares adds up to {1 - remainder:g}. It must add up to 1 over the "
            "grades that have labels, or leave something for those that it does not name."
        )
    out = weights.copy()
    for name, grade in GRADES.items():
        if found[name]:
            out[grades == grade] *= (
                given[name] / found[name] if name in given else remainder / others
            )
        elif given.get(name):
            raise InputError(f"training.live_shares gives '{name}' a share, but no row is {name}.")
    return out * weights.sum()
