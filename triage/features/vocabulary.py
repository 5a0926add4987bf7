"""The share of a text's tokens that a model has not met, which shows a change of language."""

import numpy as np

from triage.compiled import Codes, Floats, Ints
from triage.features import markup, strings, text
from triage.features.alphabet import Reading


def _tokens(texts: strings.Strings, reading: Reading) -> tuple[Codes, Ints]:
    return text.distinct_tokens(strings.buffers(markup.visible(texts, reading)), reading)


def _shares(unknown: Floats, counts: Ints) -> Floats:
    sums = np.bincount(np.repeat(np.arange(len(counts)), counts), unknown, len(counts))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def learn(texts: strings.Strings, reading: Reading) -> tuple[Codes, float | None]:
    """The texts' tokens, and the usual share of a text's tokens that no other text has."""
    tokens, counts = _tokens(texts.unique(), reading)
    known, places, texts_with = np.unique(tokens, return_inverse=True, return_counts=True)
    return known, float(np.nanmean(_shares(texts_with[places] == 1, counts))) if len(
        known
    ) else None


def unknown_shares(texts: strings.Strings, known: Codes, reading: Reading) -> Floats:
    """NaN for a text without tokens."""
    tokens, counts = _tokens(texts, reading)
    return _shares((~strings.among(tokens, known)).astype(float), counts)
