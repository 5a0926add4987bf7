"""What a model has learnt, in forms that people can look at."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from triage.compiled import Floats
from triage.features import markup, text
from triage.model.card import Word
from triage.model.head import Head, sigmoid, text_table

WORDS_EACH_WAY = 15
CANDIDATES_A_TEXT = 4
LEAST_TEXTS = 3  # that a word must be in, so that the card gives away no single article


def strongest_words(head: Head, texts: Sequence[str]) -> dict[str, list[Word]]:
    """Among the tokens and pairs of `texts`. A word's weight includes its subwords'."""
    table, found, seen = text_table([head]), dict[int, tuple[float, str]](), Counter[int]()
    for one in texts:
        spelling = text.spell(markup.visible_text(one), head.subwords)
        weights = np.bincount(spelling.owners, table[spelling.buckets, 0], len(spelling))
        order = np.argsort(weights)
        for feature in {*order[:CANDIDATES_A_TEXT], *order[-CANDIDATES_A_TEXT:]}:
            seen[bucket := int(spelling.buckets[feature])] += 1
            if seen[bucket] == LEAST_TEXTS:
                found[bucket] = (float(weights[feature]), spelling.name(feature))
    ranked = [Word(word=word, weight=weight) for weight, word in sorted(found.values())]
    return {
        "good": [one for one in ranked[::-1][:WORDS_EACH_WAY] if one.weight > 0],
        "bad": [one for one in ranked[:WORDS_EACH_WAY] if one.weight < 0],
    }


def effect(head: Head, name: str, values: Floats) -> Floats:
    """What a numeric column adds to the logit at each value, its crosses aside."""
    own = [place for place, (names, _) in enumerate(head.layout.terms) if names == (name,)]
    buckets = [head.layout.term_buckets(term, {name: values}) for term in own]
    return head.column_table[buckets].sum(axis=0)


def surface(head: Head, xs: Floats, ys: Floats) -> Floats:
    """The scores over a grid of the model's two numeric columns, a row for each of `ys`."""
    layout = head.layout
    grid = dict(zip(layout.features.numeric, np.meshgrid(xs, ys), strict=True))
    terms = [head.column_table[layout.term_buckets(n, grid)] for n in range(len(layout.terms))]
    return sigmoid(head.bias + head.length_weights[0] + np.sum(terms, axis=0))
