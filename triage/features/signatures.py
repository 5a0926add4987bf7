"""Sixteen bytes for each text: fifteen of which near copies have many in common (one-permutation
MinHash), and its length. They are made while it is scored, and are cheap enough to compare a whole
run's.
"""

import numpy as np

from triage.compiled import Bytes, part, u32, u64
from triage.features.alphabet import IN_WORD, UNSPACED
from triage.features.eights import ONE
from triage.features.scratch import Scratch

SIZE, BINS = 16, 15
LENGTH_STEPS = 12  # to each doubling
STRIDES = np.array([1, 2, 4, 7, 8, 11, 13, 14])  # each reaches every bin
LEAST_PAIRS = 11  # a shorter text is like too many others, and its signature stays all zeros
EMPTY, MIX = u32(0xFFFFFFFF), u64(0x9E3779B1)


def blank(count: int) -> Bytes:
    return np.zeros((count, SIZE), np.uint8)


@part
def sign(scratch: Scratch, tokens: int, out: Bytes, row: int) -> None:
    """From a tokenised text's pairs of words. Those with a mark are the same in every link."""
    least, pairs, is_after_word = scratch.letters, 0, False
    for place in range(BINS):
        least[place] = EMPTY
    for token in range(tokens):
        is_word = scratch.kinds[scratch.starts[token]] & (IN_WORD | UNSPACED) > 0
        counts, is_after_word = is_word & is_after_word, is_word
        bucket = u32(scratch.features[tokens + token - ONE] | u32(counts) - u32(1))
        own = (u64(bucket) & u64(0xFF)) * u64(BINS) >> u64(8)
        least[own], pairs = min(least[own], bucket), pairs + counts
    if pairs < LEAST_PAIRS:
        return
    for place in range(BINS):
        other = place
        while least[u64(other)] == EMPTY:
            other += STRIDES[place & 7]
            other -= BINS * (other >= BINS)
        out[row, place] = least[u64(other)] * MIX >> u64(24)
    out[row, BINS] = min(LENGTH_STEPS * np.log2(np.float32(pairs)), 255)
