"""Sixteen bytes for each text: fifteen of which near copies have many in common (one-permutation
MinHash), and its length. They are made while it is scored, and are cheap enough to compare a whole
run's.
"""

import numpy as np

from triage.compiled import Bytes, Codes, part, u32, u64

SIZE, BINS = 16, 15
LENGTH_STEPS = 12  # to each doubling
STRIDES = np.array([1, 2, 4, 7, 8, 11, 13, 14])  # each reaches every bin
LEAST_PAIRS = 12  # a shorter text is like too many others, and its signature stays all zeros
EMPTY, MIX = u32(0xFFFFFFFF), u64(0x9E3779B1)


def blank(count: int) -> Bytes:
    return np.zeros((count, SIZE), np.uint8)


@part
def sign(buckets: Codes, first: int, end: int, least: Codes, out: Bytes, row: int) -> None:
    """From the buckets of a text's pairs. `least` is working memory."""
    if end - first < u64(LEAST_PAIRS):
        return
    for place in range(BINS):
        least[place] = EMPTY
    for place in range(first, end):
        own = (u64(buckets[place]) & u64(0xFF)) * u64(BINS) >> u64(8)
        least[own] = min(least[own], buckets[place])
    for place in range(BINS):
        other = place
        while least[u64(other)] == EMPTY:
            other += STRIDES[place & 7]
            other -= BINS * (other >= BINS)
        out[row, place] = least[u64(other)] * MIX >> u64(24)
    out[row, BINS] = min(LENGTH_STEPS * np.log2(np.float32(end - first)), 255)
