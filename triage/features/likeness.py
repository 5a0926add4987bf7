"""How alike texts are: the cosine of their tokens and pairs, each weighted by its rarity."""

import numpy as np

from triage.compiled import Floats
from triage.features import alphabet, markup, strings, text
from triage.features.alphabet import NEWEST
from triage.features.scratch import TOKEN_BUCKETS

PRIOR_TEXTS = 50  # added to a sample, so that in a small one nothing looks common


def _texts_with(texts: strings.Strings) -> Floats:
    """How many of the texts have each bucket."""
    seen = strings.buffers(markup.visible(texts, NEWEST))
    buckets = text.list_features(seen, alphabet.load(NEWEST), subwords=False)[0]
    return np.bincount(buckets, minlength=TOKEN_BUCKETS).astype(float)


class Likeness:
    """To the mean of some examples. `usual` texts show which features are common."""

    def __init__(self, examples: strings.Strings, usual: strings.Strings) -> None:
        # The cap keeps a wave that is in the sample from looking common.
        shares = np.maximum(_texts_with(usual) / (len(usual) + PRIOR_TEXTS), 0.002)
        squares, mean = np.log(shares) ** 2, _texts_with(examples) / len(examples)
        self._norm = np.sqrt((squares * mean**2).sum())
        table = np.column_stack([squares * mean, squares]).astype(np.float32)
        self._table = text.WeightTable(table, alphabet.load(NEWEST))

    def of(self, texts: strings.Strings) -> Floats:
        shared, own = self._table.sum(strings.buffers(markup.visible(texts, NEWEST)))[0].T
        return np.minimum(shared / np.maximum(np.sqrt(own) * self._norm, 1e-9), 1.0)
