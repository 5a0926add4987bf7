"""Evens out the grades on the training side, by repeating rows or by dropping them."""

import numpy as np

from triage.compiled import Flags, Floats


def repeats(method: str, grades: Floats, training: Flags, seed: int) -> Floats:
    """How often each row counts. Rows outside `training` never do."""
    counts = training.astype(np.float64)
    classes = [
        np.flatnonzero(training & (grades == grade)) for grade in np.unique(grades[training])
    ]
    if method == "none" or not classes:
        return counts
    # Ordinary rows, which may be very few, do not set the size that good and bad are cut to.
    ends = [len(rows) for rows in classes if grades[rows[0]] != 0.5] or [0]
    size = max(ends) if method == "up" else min(ends)
    rng = np.random.default_rng(seed)
    for rows in classes:
        if grades[rows[0]] != 0.5 or (method == "down" and len(rows) > size):
            whole, rest = divmod(size, len(rows))
            counts[rows] = whole
            counts[rng.choice(rows, rest, replace=False)] += 1
    return counts
