"""A fitted yes/no model, and scoring with one or several at once.

logit = bias + length[bin] + sum(column weights)
        + sum(text weights) / sqrt(softness + sum(text squares))

A bad passage in a long text can lower that: see passages.py.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage.compiled import Bytes, Codes, Flags, Floats, Ints, Singles
from triage.features import (
    alphabet,
    columns,
    markup,
    phrases,
    respelling,
    signatures,
    strings,
    text,
)
from triage.features.alphabet import NEWEST, NO_RESPELLINGS, Alphabet, Reading
from triage.features.scratch import TEXT_BUCKETS, TOKEN_BUCKETS
from triage.model import passages
from triage.model.card import Passages
from triage.model.span import WHOLE, Span
from triage.settings import Features


@dataclass(frozen=True, eq=False)
class Head:
    """Calibration is folded into the weights."""

    bias: float
    softness: float  # keeps a text with hardly any known feature near the middle
    has_text: bool
    subwords: bool
    reading: Reading
    layout: columns.Layout
    text_buckets: Codes
    text_weights: Singles  # a row for each bucket: its weight, and the square of its scale
    length_weights: Floats
    column_buckets: Codes
    column_weights: Singles
    passages: Passages | None = None
    span: Span = WHOLE
    respellings: Codes = field(default_factory=lambda: NO_RESPELLINGS)  # see homophones.py

    @cached_property
    def alphabet(self) -> Alphabet:
        tables = phrases.ignoring(alphabet.load(self.reading), self.layout.features.ignored)
        return tables._replace(respellings=respelling.table(self.respellings))

    @cached_property
    def column_table(self) -> Singles:
        table = np.zeros(columns.BUCKETS, np.float32)
        table[self.column_buckets] = self.column_weights
        return table


def blank() -> Head:
    """It has no weights, and is only good for signing texts."""
    buckets, weights = np.empty(0, np.uint32), np.empty((0, 2), np.float32)
    return Head(
        bias=0,
        softness=1,
        has_text=False,
        subwords=False,
        reading=NEWEST,
        layout=columns.Layout(Features(), {}),
        text_buckets=buckets,
        text_weights=weights,
        length_weights=np.zeros(text.LENGTH_BINS),
        column_buckets=buckets,
        column_weights=weights[:, 0],
    )


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def text_table(heads: Sequence[Head]) -> Singles:
    """A row for each bucket, and two columns for each head."""
    buckets = TEXT_BUCKETS if any(head.subwords for head in heads) else TOKEN_BUCKETS
    table = np.zeros((buckets, 2 * len(heads)), np.float32)
    for place, head in enumerate(heads):
        table.view(np.uint64)[head.text_buckets, place] = head.text_weights.view(np.uint64)[:, 0]
    return table


class Passage(NamedTuple):
    logit: float
    first: int  # tokens
    last: int


class TextScorer:
    """Scores with heads that read text alike, in one pass over the text."""

    def __init__(self, heads: Sequence[Head]) -> None:
        self._heads, self._reading = heads, heads[0].reading
        self.table = text_table(heads)
        self._weights = text.WeightTable(self.table, heads[0].alphabet)
        self._softness = np.array([head.softness for head in heads])
        self._by_length = np.stack([head.length_weights + head.bias for head in heads], axis=1)

    def worst_passages(
        self, texts: text.Buffers, rows: Ints, place: int, tokens: int
    ) -> list[Passage]:
        """By the head at `place`, with windows for bad texts of so many `tokens`."""
        widths = passages.widths(tokens)
        bias = self._by_length[text.length_bins(np.array(tokens)), place]
        return [
            Passage(*passages.worst(sums, widths, bias, self._softness[place]))
            for sums in self._weights.running_sums(texts, rows, 2 * place, passages.REACH * tokens)
        ]

    def of_plain(
        self, texts: text.Buffers, skipped: Flags | None = None, signed: Bytes = text.UNSIGNED
    ) -> Floats:
        sums, tokens = self._weights.sum(texts, skipped, signed)
        pull = sums[:, 0::2] / np.sqrt(sums[:, 1::2] + self._softness)
        logits = pull + self._by_length[text.length_bins(tokens)]
        for place, head in enumerate(self._heads):
            if rule := head.passages:
                long = np.flatnonzero(tokens >= passages.LEAST_WINDOWS * rule.tokens)
                found = self.worst_passages(texts, long, place, rule.tokens) if len(long) else ()
                ceilings = [passages.ceiling(passage.logit, rule) for passage in found]
                logits[long, place] = np.minimum(logits[long, place], ceilings)
        return logits

    def logits(self, texts: text.Buffers, signed: Bytes) -> Floats:
        layers, has_markup = (
            markup.rendered(texts, self._reading),
            np.zeros(len(texts[1]) - 1, bool),
        )
        if layers:
            has_markup[layers[0].rows] = True
        logits = self.of_plain(texts, has_markup, signed)
        for layer in layers:
            rows = layer.rows if len(signed) else layer.rows[:0]
            theirs = signatures.blank(len(rows))
            logits[layer.rows] = self.of_plain(strings.buffers(layer.texts), layer.skips, theirs)
            signed[rows] = theirs
        return logits


class Scorer:
    """Scores with several heads at once. Threads may share one."""

    def __init__(self, heads: Sequence[Head]) -> None:
        self.heads = heads
        self._spans = Span(*np.array([head.span for head in heads]).T)
        groups = defaultdict[Hashable, list[int]](list)
        for place, head in enumerate(heads):
            groups[head.reading, head.respellings.tobytes(), head.layout.features.ignored].append(
                place
            )
        self._groups = [(ns, TextScorer([heads[n] for n in ns])) for ns in groups.values()]

    def text_logits(self, texts: text.Buffers, signed: Bytes = text.UNSIGNED) -> Floats:
        logits = np.empty((len(texts[1]) - 1, len(self.heads)))
        for places, scorer in self._groups:
            logits[:, places] = scorer.logits(texts, text.UNSIGNED if places[0] else signed)
        return logits

    def logits(self, articles: pa.Table, signed: Bytes = text.UNSIGNED) -> Floats:
        """A row for each article and a column for each head. Signatures go to `signed`."""
        logits = self.text_logits(strings.buffers(articles["text"]), signed)
        for place, head in enumerate(self.heads):
            if head.layout.terms:
                for buckets in head.layout.buckets(articles).T:
                    logits[:, place] += head.column_table[buckets]
        return logits

    def scores(self, articles: pa.Table, signed: Bytes = text.UNSIGNED) -> Floats:
        return self._spans.scores(sigmoid(self.logits(articles, signed)))

    def scores_of_text(self, one: str) -> Floats:
        """Each head's score for one text, without building a table. Columns are not counted."""
        return self._spans.scores(sigmoid(self.text_logits(text.of_one(one))))[0]
