"""The tokeniser's working memory, which holds one text's tokens and features at a time."""

import threading
from typing import NamedTuple

import numpy as np

from triage.compiled import (
    Bytes,
    Codes,
    Hashes,
    Ints,
    part,
    u64,
)
from triage.features.eights import ONE
from triage.features.folding import PADDING, WIDE_BYTES

BITS = 20
TOKEN_BUCKETS = 1 << BITS  # tokens and pairs come first, then as many buckets for subwords
TEXT_BUCKETS = 2 * TOKEN_BUCKETS
LONGEST_GRAM = 5
LONGEST_WORD = 256  # characters of a word that give subwords
MOST_GRAMS = (LONGEST_WORD + 1) * (LONGEST_GRAM - 1)
USUAL_BYTES = 1 << 16  # the memory for texts up to this size is kept between calls

_thread = threading.local()


class Scratch(NamedTuple):
    """One thread's working memory."""

    folded: Bytes
    kinds: Bytes
    starts: Codes  # of each token in `folded`, and the end of the last
    start_bytes: Bytes  # the same memory
    hashes: Codes  # of each token
    features: Codes  # the bucket of each token, then of each pair, then of each extra
    extras: Hashes  # a row for each: its hash, and the place in `folded` that it is about
    marks: Bytes  # the places in `folded` that may be disguised
    firsts: Codes  # the places in `features` at which a bucket is new
    buckets: Codes  # at those places
    letters: Codes
    grams: Codes
    seen: Bytes  # a bit for each bucket, all clear between texts
    counts: Codes  # by bucket, likewise


@part
def add_extra(extras: Hashes, count: int, hashed: int, place: int) -> int:
    extras[count, 0], extras[count, 1] = hashed, place
    return count + u64(count + ONE < u64(len(extras)))


def _new_scratch(size: int) -> Scratch:
    room = size + 1  # a text folds to no more characters than it has bytes
    starts = np.empty(room + 8, np.uint32)  # eight are written at a time
    return Scratch(
        folded=np.empty(WIDE_BYTES * room + PADDING, np.uint8),
        kinds=np.empty(WIDE_BYTES * room + PADDING, np.uint8),
        starts=starts,
        start_bytes=starts.view(np.uint8),
        hashes=np.empty(room, np.uint32),
        features=np.empty(3 * room, np.uint32),
        extras=np.empty((room, 2), np.uint64),
        marks=np.empty(WIDE_BYTES * room + PADDING, np.uint8),
        firsts=np.empty(3 * room, np.uint32),
        buckets=np.empty(3 * room, np.uint32),
        letters=np.empty(LONGEST_WORD + 2, np.uint32),
        grams=np.empty(MOST_GRAMS, np.uint32),
        seen=np.zeros(TOKEN_BUCKETS // 8, np.uint8),
        counts=np.zeros(TOKEN_BUCKETS, np.uint32),
    )


def scratch_for(offsets: Ints) -> Scratch:
    if offsets[-1] - offsets[0] > USUAL_BYTES and (size := np.diff(offsets).max()) > USUAL_BYTES:
        return _new_scratch(size)
    if not hasattr(_thread, "scratch"):
        _thread.scratch = _new_scratch(USUAL_BYTES)
    return _thread.scratch
