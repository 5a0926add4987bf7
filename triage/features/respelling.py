"""Reads a respelt Chinese word as the word that it stands for, by a list that each model has.

A list has a column for each respelling: the hash of its token or its pair of tokens, and the two
token hashes of the word. They are whole hashes, since honest words often share a bucket with one.
"""

import numpy as np

from triage.compiled import Bytes, Codes, inlined, part, u32, u64
from triage.features.alphabet import IN_WORD
from triage.features.eights import ONE

SLOT_BITS = 17
PAIR_MIX, BUCKET_MIX = u32(0x9E3779B1), u32(0x85EBCA6B)


@inlined
def pair_hash(first: int, second: int) -> int:
    return u32((u32(first * PAIR_MIX) ^ second) * BUCKET_MIX)


def table(listed: Codes) -> Codes:
    """For `restore`. Of the respellings that want the same slot, the first is kept."""
    if not listed.size:
        return listed
    slots, firsts = np.unique(listed[0] >> 32 - SLOT_BITS, return_index=True)
    found = np.zeros((len(listed), 1 << SLOT_BITS), np.uint32)
    found[:, slots] = listed[:, firsts]
    return found


@part
def restore(hashes: Codes, tokens: int, starts: Codes, kinds: Bytes, known: Codes) -> None:
    """A word of pinyin is one token, so it takes the hash of the pair that it stands for."""
    for token in range(tokens):
        own = hashes[token]
        slot = u64(own >> u32(32 - SLOT_BITS))
        if kinds[starts[token]] & IN_WORD and known[0, slot] == own:
            hashes[token] = pair_hash(known[1, slot], known[2, slot])
        elif token + ONE < tokens:
            pair = pair_hash(own, hashes[token + ONE])
            slot = u64(pair >> u32(32 - SLOT_BITS))
            if known[0, slot] == pair:
                hashes[token], hashes[token + ONE] = known[1, slot], known[2, slot]
