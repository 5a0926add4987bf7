"""What each Unicode character means to the tokeniser.

The tables ship as data because they are part of the model format: Python versions differ in
their Unicode version, and a stored model must see the same tokens for ever. A model names its
`Reading`. tools/write_alphabets.py made the tables, and NOTICE says from what.
"""

import sys
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A folded character's code has its point in the low three bytes, and these flags in the fourth.
VISIBLE = 1  # it starts a token, unless it joins a word. A Thai vowel does not
IN_WORD = 2  # it joins its neighbours into a word. A mark or an emoji is a token by itself
WIDE = 4  # it is not ASCII
UNSPACED = 8  # its script has no spaces
HAS_TWIN = 16  # it looks like an ASCII letter
IN_CLUSTER = 32  # its script has no spaces, and spells with letters
IS_CAPITAL = 64  # and it looks like another ASCII letter than its small form does
FLAGS_BIT = 24
WIDE_MARK = 1 << 23  # added to a wide point, so that its last byte tells it from ASCII letters
SPACE = 0
# Marks a character that folds to none or several, or that may combine with the one before it.
# The entry then holds a count in place of flags, and a place in `expansions` in place of a point.
SPECIAL = 1 << 31
TWINNED_POINTS = 0x2000  # look-alikes past these are folded by the table itself


class Reading(IntEnum):
    """How a model reads text."""

    LITERAL = 1  # of format 1
    UNMASKED = 2  # sees through disguises, and counts repeats in long texts


NEWEST = max(Reading)  # which new models are trained with
NO_RESPELLINGS, NOTHING_IGNORED = np.zeros((3, 0), np.uint32), np.zeros(0, np.uint64)


class Alphabet(NamedTuple):
    entries: NDArray[np.uint32]  # by code point
    expansions: NDArray[np.uint32]
    pairs: NDArray[np.uint64]  # sorted: a folded letter, shifted by 32, and an accent
    composed: NDArray[np.uint32]  # the one character that each pair stands for
    twins: NDArray[np.uint8]  # by code point. Empty if the reading is literal
    respellings: NDArray[np.uint32] = NO_RESPELLINGS  # a model's own; see respelling.py
    ignored: NDArray[np.uint64] = NOTHING_IGNORED  # likewise; see ignoring.py


def file_of(reading: Reading) -> Path:
    return Path(__file__).with_name(f"alphabet-{reading.value}.npz")


@cache
def load(reading: Reading) -> Alphabet:
    with np.load(file_of(reading)) as stored:
        entries = stored["changes"] ^ np.arange(sys.maxunicode + 1, dtype=np.uint32)
        return Alphabet(entries, *(stored[name] for name in Alphabet._fields[1:-2]))
