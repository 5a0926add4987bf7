"""Takes the words that a model ignores out of a folded text, as if they had never been written.

The table has the running key of every start of an ignored phrase, as in phrases.py, at the first
free slot from its top bits. A key's lowest bit says that a phrase ends there.
"""

import numpy as np

from triage.compiled import Flags, Hashes, inlined, part, u64
from triage.features.eights import ONE, mix
from triage.features.folding import blank, hash_of
from triage.features.scratch import Scratch

ROOM = 8  # slots for each key, so that most tokens meet an empty one


def table(keys: Hashes, is_end: Flags) -> Hashes:
    slots = np.zeros(1 << (ROOM * len(keys)).bit_length(), np.uint64)
    for key, ends in zip(keys.tolist(), is_end.tolist(), strict=True):
        slot = (key >> 32) % len(slots)
        while slots[slot] and int(slots[slot]) | 1 != key | 1:
            slot = (slot + 1) % len(slots)
        slots[slot] |= key & ~1 | ends
    return slots


@inlined
def _entry(slots: Hashes, key: int) -> int:
    mask = u64(len(slots) - 1)
    slot = key >> u64(32) & mask
    while slots[slot] and slots[slot] | ONE != key | ONE:
        slot = slot + ONE & mask
    return slots[slot]


@part
def remove(scratch: Scratch, tokens: int, extras: int, slots: Hashes) -> tuple[bool, int]:
    """Returns whether there were any, and the number of extras that are left."""
    starts, reach, kept = scratch.starts, u64(0), u64(0)
    for first in range(tokens):
        key = u64(0)
        for last in range(first, tokens):
            key = mix(key + hash_of(scratch.folded, u64(starts[last]), u64(starts[last + ONE])))
            entry = _entry(slots, key)
            if not entry:
                break
            if entry & ONE:
                reach = max(reach, last + ONE)
        if first < reach:
            blank(scratch.folded, scratch.kinds, u64(starts[first]), u64(starts[first + ONE]))
    for extra in range(extras):
        scratch.extras[kept, 0] = scratch.extras[extra, 0]
        scratch.extras[kept, 1] = scratch.extras[extra, 1]
        kept += u64(scratch.kinds[scratch.extras[extra, 1]] > 0)
    return reach > 0, kept
