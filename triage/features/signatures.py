"""Sixteen bytes for each text: fifteen of which near copies have many in common (one-permutation
MinHash), and its length. They are made while it is scored, and are cheap enough to compare a whole
run's.
"""

import numpy as np

from triage.compiled import Bytes, inlined, u32, u64
from triage.features.alphabet import IN_WORD, UNSPACED
from triage.features.eights import ONE
from triage.features.scratch import TOKEN_BUCKETS, Scratch

SIZE, BINS = 16, 15
LENGTHS = (12 * np.log2(np.arange(1, 1 << 14))).astype(np.uint8)  # twelve steps to a doubling
LEAST_PAIRS = 11  # a shorter text is like too many others, and its signature stays all zeros
LOWEST_PAIRS, MOST_LOW = 80, 1024
EMPTY, MIX = u32(0xFFFFFFFF), u64(0x9E3779B1)


def blank(count: int) -> Bytes:
    return np.zeros((count, SIZE), np.uint8)


@inlined
def _is_word(scratch: Scratch, token: int) -> bool:
    return scratch.kinds[scratch.starts[token]] & (IN_WORD | UNSPACED) > 0


@inlined
def sign(scratch: Scratch, tokens: int, first: int, end: int, out: Bytes, row: int) -> None:
    """From a tokenised text's pairs of words, since those with a mark are the same in every link.
    Its distinct pairs are among the `buckets` from `first` to `end`."""
    least, low, count, pairs = scratch.letters, scratch.grams, u64(0), 0
    # Of a long text's pairs, only the lowest can be the least of a bin.
    limit = u32(min(u64(TOKEN_BUCKETS * LOWEST_PAIRS) // max(tokens, ONE), u64(TOKEN_BUCKETS)))
    for place in range(first, end):
        low[count & u64(MOST_LOW - 1)] = place
        count += u64(scratch.buckets[place] < limit)
    for place in range(BINS):
        least[place] = EMPTY
    for place in low[: min(count, u64(MOST_LOW))]:
        token = u64(scratch.firsts[place]) - tokens
        if token + ONE < tokens:
            counts = _is_word(scratch, token) & _is_word(scratch, token + ONE)
            bucket = u32(scratch.buckets[place] | EMPTY * u32(not counts))  # without a branch
            own = (u64(bucket) & u64(0xFF)) * u64(BINS) >> u64(8)
            least[own], pairs = min(least[own], bucket), pairs + counts
    if pairs < LEAST_PAIRS:
        return
    last = u64(BINS - 1)  # an empty bin borrows from the one before it, round the end
    while least[last] == EMPTY:
        last -= ONE
    for own in range(u64(BINS)):
        last += (own - last) * u64(least[own] != EMPTY)
        out[row, own] = least[last] * MIX >> u64(24)
    out[row, BINS] = LENGTHS[min(tokens, u64(len(LENGTHS) - 1))]
