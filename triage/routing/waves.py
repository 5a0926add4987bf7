"""Finds large families of near copies among a run's signatures.

Texts of about one length that agree in a whole band of their signatures are a group. Most groups
only share a common phrase, so a family is just the texts that are like its commonest signature.
"""

from typing import NamedTuple

import numpy as np

from triage.compiled import Bytes, Hashes, Ints, inlined, kernel, part, u64
from triage.features.eights import EACH, LOW_BYTES, get_eight
from triage.features.signatures import BINS, SIZE
from triage.parallel import in_threads

BAND, ALIKE = 3, 6  # bins; the second that near copies have in common
NEAR_LENGTH = 2  # steps either way, which is an eighth
LEAST_GROUP, LEAST_WAVE = 12, 60
VOTERS, CANDIDATES = (
    15,
    2000,
)  # of a group, for its signature; and groups whose families are counted
# Where near copies are everyday, a wave is so many times the size of the family of this rank.
USUAL_RANK, STANDING_OUT = 24, 1.25
GROWTH = 5  # of its share, for a family that is known to be a wave again
# A key is a text's band, its length and its row.
LENGTH_BIT, BAND_BIT, ROW_MASK = u64(32), u64(40), u64(0xFFFFFFFF)


class Family(NamedTuple):
    signature: Bytes
    members: Ints  # their places, the most typical first


@inlined
def _zero_bytes(eight: int) -> int:
    low = EACH * u64(0x7F)
    return (~((eight & low) + low | eight | low) >> u64(7)) * EACH >> u64(56)


@inlined
def _is_like(signed: Bytes, row: int, signature: Bytes) -> bool:
    own = signed[row]
    first = get_eight(own, u64(0)) ^ get_eight(signature, u64(0))
    second = get_eight(own, u64(8)) ^ get_eight(signature, u64(8)) | ~LOW_BYTES[BINS - 8]
    return _zero_bytes(first) + _zero_bytes(second) >= u64(ALIKE)


@inlined
def _key(signature: Bytes, band: int) -> int:
    """Without a row."""
    value = u64(0)
    for place in range(BAND):
        value = value << u64(8) | u64(signature[band * BAND + place])
    return value << BAND_BIT | u64(signature[BINS]) << LENGTH_BIT


@kernel
def _keys(signed: Bytes, band: int, out: Hashes) -> None:
    for row in range(u64(len(signed))):
        out[row] = _key(signed[row], band) | row


@part
def _commonest(signed: Bytes, keys: Hashes, mode: Bytes) -> None:
    """Bin by bin, by Boyer and Moore's vote."""
    for place in range(BINS):
        lead = 0
        for key in keys[:: len(keys) // VOTERS + 1]:
            own = signed[key & ROW_MASK, place]
            mode[place] = mode[place] if lead else own
            lead += 1 if mode[place] == own else -1
    mode[BINS] = keys[len(keys) // 2] >> LENGTH_BIT


@kernel
def _groups(signed: Bytes, keys: Hashes, modes: Bytes, sizes: Ints) -> int:
    """From sorted keys, write each band's largest group's commonest signature, and how many of its
    texts are like that. Returns the number of groups."""
    count, first, best, most = 0, 0, 0, 0
    for last in range(len(keys)):
        while (keys[last] >> LENGTH_BIT) - (keys[first] >> LENGTH_BIT) > u64(2 * NEAR_LENGTH):
            first += 1
        if last + 1 - first > most:
            best, most = first, last + 1 - first
        if last + 1 == len(keys) or (keys[last] ^ keys[last + 1]) >> BAND_BIT:
            if most >= LEAST_GROUP and keys[best] > ROW_MASK:
                _commonest(signed, keys[best : best + most], modes[count])
                sizes[count] = 0
                for key in keys[best : best + most]:
                    sizes[count] += _is_like(signed, key & ROW_MASK, modes[count])
                count += 1
            first, most = last + 1, 0
    return count


@kernel
def _claim(signed: Bytes, keys: Hashes, modes: Bytes, owners: Ints) -> None:
    """Give each text that has none the first family that it is like and shares a band with."""
    for family in range(len(modes)):
        for band in range(len(keys)):
            middle, reach = _key(modes[family], band), u64(NEAR_LENGTH) << LENGTH_BIT
            low, high = 0, keys.shape[1]
            while low < high:
                half = (low + high) // 2
                low, high = (half + 1, high) if keys[band, half] < middle - reach else (low, half)
            while low < keys.shape[1] and keys[band, low] <= middle + reach | ROW_MASK:
                row = keys[band, low] & ROW_MASK
                if owners[row] < 0 and _is_like(signed, row, modes[family]):
                    owners[row] = family
                low += 1


def are_alike(first: Bytes, second: Bytes) -> bool:
    return int(np.count_nonzero(first[:BINS] == second[:BINS])) >= ALIKE


def is_usual(family: Family, among: int, sample: Bytes) -> bool:
    """Whether a sample of other texts has it about as often as the `among` that it was found in."""
    hits = np.count_nonzero((sample[:, :BINS] == family.signature[:BINS]).sum(axis=1) >= ALIKE)
    return bool(hits > 1 and len(family.members) / among < GROWTH * hits / len(sample))


def _families(signed: Bytes) -> list[Family]:
    """The largest ones, in order."""
    keys, most = np.empty((BINS // BAND, len(signed)), np.uint64), len(signed) // LEAST_GROUP

    def groups(band: int) -> tuple[Bytes, Ints]:
        _keys(signed, band, keys[band])
        keys[band].sort()
        modes, sizes = np.empty((most, SIZE), np.uint8), np.empty(most, np.int64)
        count = _groups(signed, keys[band], modes, sizes)
        return modes[:count], sizes[:count]

    modes, sizes = map(np.concatenate, zip(*in_threads(groups, range(len(keys))), strict=True))
    modes, owners = modes[np.argsort(-sizes, kind="stable")[:CANDIDATES]], np.full(len(signed), -1)
    _claim(signed, keys, modes, owners)
    owned = np.flatnonzero(owners >= 0)
    owners, found = owners[owned], list[Family]()
    for number in np.argsort(-np.bincount(owners), kind="stable")[: 3 * USUAL_RANK]:
        members = owned[owners == number]
        order = np.argsort((signed[members] != modes[number]).sum(axis=1), kind="stable")
        found = joined(found, Family(modes[number], members[order]))
    return sorted(found, key=lambda family: -len(family.members))


def joined(families: list[Family], new: Family) -> list[Family]:
    """With `new` as a part of the first one that it is like, or else as one more."""
    for place, old in enumerate(families):
        if are_alike(old.signature, new.signature):
            both = old._replace(members=np.concatenate([old.members, new.members]))
            return [*families[:place], both, *families[place + 1 :]]
    return [*families, new]


def find(signed: Bytes) -> list[Family]:
    """The waves, the largest first."""
    families = _families(signed) if len(signed) >= LEAST_WAVE else []
    usual = len(families[USUAL_RANK].members) if len(families) > USUAL_RANK else 0
    return [one for one in families if len(one.members) >= max(LEAST_WAVE, STANDING_OUT * usual)]
