"""Finds the worst passage of a long text, so that harmless text round it cannot bury it.

Windows of a few widths slide over the tokens, and each is scored much as a whole text is. The
tokens on either side count half, so that cutting a harmless sentence in two does not make it bad.
The text's logit is then at most a `ceiling`, which rises steeply with its worst window's.
"""

import numpy as np

from triage.compiled import Floats, Ints, kernel
from triage.model.card import Passages

ALARM_LOGIT = float(np.log(0.1 / 0.9))
STEEPNESS = 6
# A window's norm is softened this many times more than a text's, or a few words would decide.
SOFTER = 100
LEAST_WINDOWS = 4  # a text of fewer is scored whole
WIDTHS = (0.35, 0.7, 1.4, 2.8)  # times the usual bad text's tokens
REACH = 2  # likewise: so near, a repeated feature does not count again
LEAST_WIDTH, STEPS = 4, 8  # of a window, in tokens; and that it takes to move by its own width


def widths(tokens: int) -> Ints:
    return np.unique([max(round(tokens * factor), LEAST_WIDTH) for factor in WIDTHS])


def ceiling(logit: float, passages: Passages) -> float:
    gap = logit - passages.alarm
    return ALARM_LOGIT + gap * (STEEPNESS if gap > 0 else 1)


@kernel
def worst(sums: Floats, sizes: Ints, bias: float, softness: float) -> tuple[float, int, int]:
    """The lowest logit of a window over `running_sums`, and its first and last token."""
    tokens, least, first, last = len(sums) - 1, np.inf, 0, 0
    for place in range(len(sizes)):
        width = min(sizes[place], tokens)
        step = max(width // STEPS, 1)
        for wanted in range(0, tokens - width + step, step):
            start = min(wanted, tokens - width)
            end = start + width
            before, after = max(start - width // 2, 0), min(end + width // 2, tokens)
            weight = (sums[end, 0] - sums[start, 0] + sums[after, 0] - sums[before, 0]) / 2
            square = (sums[end, 1] - sums[start, 1] + sums[after, 1] - sums[before, 1]) / 2
            logit = bias + weight / np.sqrt(square + SOFTER * softness)
            if logit < least:
                least, first, last = logit, start, end - 1
    return least, first, last
