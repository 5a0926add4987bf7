"""A fitted yes/no model, and scoring with one or several at once.

logit = bias + length[bin] + sum(column weights)
        + sum(text weights) / sqrt(softness + sum(text squares))
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from triage.compiled import Codes, Floats, Singles
from triage.features import columns, markup, strings, text
from triage.features.kernels import TEXT_BUCKETS, TOKEN_BUCKETS


@dataclass(frozen=True, eq=False)
class Head:
    """Calibration is folded into the weights."""

    bias: float
    softness: float  # keeps a text with hardly any known feature near the middle
    has_text: bool
    subwords: bool
    layout: columns.Layout
    text_buckets: Codes
    text_weights: Singles  # a row for each bucket: its weight, and the square of its scale
    length_weights: Floats
    column_buckets: Codes
    column_weights: Singles

    @cached_property
    def column_table(self) -> Singles:
        table = np.zeros(columns.BUCKETS, np.float32)
        table[self.column_buckets] = self.column_weights
        return table


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def text_table(heads: Sequence[Head]) -> Singles:
    """A row for each bucket, and two columns for each head."""
    buckets = TEXT_BUCKETS if any(head.subwords for head in heads) else TOKEN_BUCKETS
    table = np.zeros((buckets, 2 * len(heads)), np.float32)
    for place, head in enumerate(heads):
        table.view(np.uint64)[head.text_buckets, place] = head.text_weights.view(np.uint64)[:, 0]
    return table


class Scorer:
    """Scores with several heads in one pass over the text. Threads may share one."""

    def __init__(self, heads: Sequence[Head]) -> None:
        self.heads = heads
        self._weights = text.WeightTable(text_table(heads))
        self._softness = np.array([head.softness for head in heads])
        self._by_length = np.stack([head.length_weights + head.bias for head in heads], axis=1)

    def text_logits(self, texts: text.Buffers) -> Floats:
        is_html, seen = markup.rendered(texts)
        sums, tokens = self._weights.sum(texts, skipped=is_html)
        if seen is not None:
            sums[is_html], tokens[is_html] = self._weights.sum(strings.buffers(seen))
        pull = sums[:, 0::2] / np.sqrt(sums[:, 1::2] + self._softness)
        return pull + self._by_length[text.length_bins(tokens)]

    def logits(self, articles: pa.Table) -> Floats:
        """A row for each article and a column for each head."""
        logits = self.text_logits(strings.buffers(articles["text"]))
        for place, head in enumerate(self.heads):
            if head.layout.terms:
                for buckets in head.layout.buckets(articles).T:
                    logits[:, place] += head.column_table[buckets]
        return logits

    def scores(self, articles: pa.Table) -> Floats:
        return sigmoid(self.logits(articles))

    def scores_of_text(self, one: str) -> Floats:
        """Each head's score for one text, without building a table. Columns are not counted."""
        return sigmoid(self.text_logits(text.of_one(one)))[0]
