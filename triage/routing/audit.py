"""A run's random sample: the contents with the lowest draws.

A draw depends only on the content and the seed. Identical copies therefore take one place, and
the samples of different runs can be pooled by draw.
"""

from collections.abc import Iterable

import numpy as np

from triage.compiled import Floats, Hashes, Ints
from triage.features.strings import mixed

# An export favours passed articles, which may be few, and several exports may follow one run.
EXPORTS_IN_A_SAMPLE = 4


def size(of_an_export: float) -> int:
    return int(np.ceil(of_an_export)) * EXPORTS_IN_A_SAMPLE


def draws(content_keys: Hashes, seed: int) -> Floats:
    return (mixed(content_keys, 2**32 + seed) >> np.uint64(11)) / 2.0**53


def sample(batches: Iterable[tuple[Floats, Ints]], count: int) -> tuple[Ints, float]:
    """From batches of draws and sequence numbers: the sample's numbers, and its chance."""
    kept, numbers, chance = np.empty(0), np.empty(0, np.int64), 1.0
    for values, sequence in batches:
        low = values < chance
        kept, first = np.unique(np.concatenate([kept, values[low]]), return_index=True)
        numbers = np.concatenate([numbers, sequence[low]])[first]
        if len(kept) > count:
            chance, kept, numbers = float(kept[count]), kept[:count], numbers[:count]
    return np.sort(numbers), chance
