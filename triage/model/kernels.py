"""Training's loops over rows of feature ids.

Ids below `plain` are text features, which are scaled and divided by their row's norm. The others
(length, columns, the intercept) are only scaled.
"""

from typing import NamedTuple

import numpy as np

from triage.compiled import Codes, Floats, Ints, Singles, i64, kernel, part, u64

# The columns of a solver's state. They share a cache line.
SCALE, WEIGHT, GRADIENT, PENALTY, RARITY, MEAN, VARIANCE, STATE_WIDTH = 0, 1, 2, 3, 4, 5, 6, 8
BETA1, BETA2 = 0.9, 0.999
EPSILON = 1e-8


class Rows(NamedTuple):
    ids: Codes
    starts: Ints  # of each row in `ids`, and the end of the last
    numbers: Ints  # of each row among all the examples


@kernel
def count(rows: Rows, grades: Floats, repeats: Floats, counts: Singles) -> None:
    """Fill a row of `counts` for each feature: its document frequency among the good rows and
    among the bad, the last row that had it, and its uses in one epoch, resampling included."""
    ids, starts, numbers = rows
    for row in range(len(numbers)):
        if repeats[numbers[row]] > 0:
            grade, stamp = np.float32(grades[numbers[row]]), np.float32(numbers[row] % 2**24 + 1)
            times = np.float32(repeats[numbers[row]])
            for place in range(u64(starts[row]), u64(starts[row + 1])):
                feature = ids[place]
                counts[feature, 3] += times
                if counts[feature, 2] != stamp:
                    counts[feature, 0] += grade
                    counts[feature, 1] += np.float32(1) - grade
                    counts[feature, 2] = stamp


@part
def _forward(
    ids: Codes, start: int, end: int, state: Singles, plain: int, softness: float
) -> tuple[float, float]:
    """The row's logit and its norm."""
    pull, squares, rest = np.float32(0), np.float32(softness), np.float32(0)
    for place in range(u64(start), u64(end)):
        feature = ids[place]
        scale = state[feature, SCALE]
        if feature < plain:
            pull += scale * state[feature, WEIGHT]
            squares += scale * scale
        else:
            rest += scale * state[feature, WEIGHT]
    norm = np.sqrt(squares)
    return pull / norm + rest, norm


@kernel
def logits(
    rows: Rows, chosen: Ints, state: Singles, plain: int, softness: float, out: Floats
) -> None:
    ids, starts, numbers = rows
    for row in chosen:
        out[numbers[row]] = _forward(ids, starts[row], starts[row + 1], state, plain, softness)[0]


@kernel
def add_gradient(
    rows: Rows,
    batch: Ints,
    grades: Floats,
    state: Singles,
    plain: int,
    softness: float,
    touched: Codes,
) -> tuple[float, int]:
    """Add the gradient of the batch's summed cross-entropy to the state, and list its features.

    Each row also adds its share of its features' L2 penalty, so that an epoch applies the whole
    penalty once and a step touches only the batch's features. Returns the loss and their number.
    """
    ids, starts, numbers = rows
    loss, count = 0.0, u64(0)
    for row in batch:
        logit, norm = _forward(ids, starts[row], starts[row + 1], state, plain, softness)
        grade, tail = grades[numbers[row]], np.exp(-abs(np.float64(logit)))
        loss += max(logit, 0) - logit * grade + np.log1p(tail)
        error = np.float32((1 if logit >= 0 else tail) / (1 + tail) - grade)
        text_error = error / np.float32(norm)
        for place in range(u64(starts[row]), u64(starts[row + 1])):
            feature = ids[place]
            touched[count] = feature
            count += u64((state[feature, PENALTY] == 0) & (state[feature, RARITY] > 0))
            state[feature, PENALTY] += state[feature, RARITY]
            state[feature, GRADIENT] += text_error if feature < plain else error
    return loss, i64(count)


@kernel
def step(state: Singles, touched: Codes, rate: float, adam_step: int) -> None:
    """Move the touched weights: by Adam, whose steps count from 1, or by plain SGD if 0."""
    one, beta1, beta2 = np.float32(1), np.float32(BETA1), np.float32(BETA2)
    mean_fix = np.float32(1 / (1 - BETA1 ** max(adam_step, 1)))
    variance_fix = np.float32(1 / (1 - BETA2 ** max(adam_step, 1)))
    for feature in touched:
        weight = state[feature, WEIGHT]
        change = state[feature, GRADIENT] * state[feature, SCALE] + state[feature, PENALTY] * weight
        if adam_step:
            mean = beta1 * state[feature, MEAN] + (one - beta1) * change
            variance = beta2 * state[feature, VARIANCE] + (one - beta2) * change * change
            state[feature, MEAN], state[feature, VARIANCE] = mean, variance
            change = mean * mean_fix / (np.sqrt(variance * variance_fix) + np.float32(EPSILON))
        state[feature, WEIGHT] = weight - np.float32(rate) * change
        state[feature, GRADIENT] = state[feature, PENALTY] = 0


@kernel
def descend(
    rows: Rows,
    order: Ints,
    size: int,
    grades: Floats,
    state: Singles,
    plain: int,
    softness: float,
    touched: Codes,
    rates: Floats,
    first_adam_step: int,
) -> float:
    """Take a step for each batch of `order`, the last short one too. Returns the summed loss."""
    total = 0.0
    for number in range(len(rates)):
        batch = order[number * size : (number + 1) * size]
        loss, count = add_gradient(rows, batch, grades, state, plain, softness, touched)
        step(
            state,
            touched[:count],
            rates[number],
            first_adam_step + number if first_adam_step else 0,
        )
        total += loss
    return total
