"""Finds the worst passage of a long text, so that harmless text round it cannot bury it.

Windows of a few widths slide over the tokens, and each is scored much as a whole text is. The
text's logit is then at most a `ceiling`, which rises steeply with its worst window's.
"""

import numpy as np

from triage.compiled import Floats, Ints, kernel
from triage.model.card import Passages

ALARM_LOGIT = float(np.log(0.1 / 0.9))
STEEPNESS = 4
# A window's norm is softened this many times more than a text's, or a few words would decide.
SOFTER = 30
LEAST_WINDOWS = 4  # a text of fewer is scored whole
WIDTHS = (0.3, 0.6, 1, 1.5, 2.2)  # times the usual bad text's tokens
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
            weight = sums[start + width, 0] - sums[start, 0]
            square = sums[start + width, 1] - sums[start, 1]
            logit = bias + weight / np.sqrt(square + SOFTER * softness)
            if logit < least:
                least, first, last = logit, start, start + width - 1
    return least, first, last
