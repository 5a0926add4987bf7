"""Tells near copies apart from different articles, by MinHash over their text features."""

import numpy as np

from triage.compiled import Codes
from triage.features import alphabet, strings, text
from triage.features.alphabet import NEWEST

BANDS, BAND_HASHES = 16, 3
ALIKE = 0.6  # the share of features in common from which two texts are near copies
_MULTIPLIERS = (
    strings.mixed(np.arange(BANDS * BAND_HASHES, dtype=np.uint64), 1).astype(np.uint32) | 1
)
MOST_TRIED = 8  # families that one band can lead to


def signatures(texts: strings.Strings) -> list[Codes | None]:
    """A signature for each text that has features."""
    buckets, sizes, _ = text.list_features(
        strings.buffers(texts), alphabet.load(NEWEST), subwords=False
    )
    if not len(buckets):
        return [None] * len(sizes)
    starts, buckets = (np.cumsum(sizes) - sizes)[sizes > 0], buckets + np.uint32(1)
    rows = iter(np.column_stack([np.minimum.reduceat(buckets * m, starts) for m in _MULTIPLIERS]))
    return [next(rows) if size else None for size in sizes]


class Families:
    """Sorts texts into families of near copies, each led by the first one that was met."""

    def __init__(self) -> None:
        self._leaders: list[Codes] = []
        self._sizes: list[int] = []
        self._by_band: dict[tuple[int, bytes], list[int]] = {}

    def join(self, signature: Codes | None) -> int:
        """Add a text, and return the size of its family."""
        if signature is None:
            return 1
        raw, step = signature.tobytes(), BAND_HASHES * signature.itemsize
        bands = [(start, raw[start : start + step]) for start in range(0, len(raw), step)]
        for family in dict.fromkeys(f for band in bands for f in self._by_band.get(band, ())):
            if np.count_nonzero(self._leaders[family] == signature) >= ALIKE * len(signature):
                self._sizes[family] += 1
                return self._sizes[family]
        for band in bands:
            if len(families := self._by_band.setdefault(band, [])) < MOST_TRIED:
                families.append(len(self._leaders))
        self._leaders.append(signature)
        self._sizes.append(1)
        return 1
