"""What a model has learnt, in forms that people can look at."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from triage.compiled import Floats
from triage.features import markup, spelling
from triage.model.card import Word
from triage.model.head import Head, sigmoid, text_table

WORDS_EACH_WAY = 15
CANDIDATES_A_TEXT, CANDIDATE_SHARE = 8, 0.03  # of its features, at either end
COMMON_SHARE = 0.1  # of the texts, past which a word is only grammar
LEAST_TEXTS = 3  # that a word must be in, so that the card gives away no single article


def is_telling(phrase: str) -> bool:
    """Whether it means something by itself, which a lone character or "of the" does not."""
    words = re.findall(r"\w+", phrase)
    is_unspaced = any(unicodedata.east_asian_width(char) == "W" for char in phrase)
    is_whole = all(char.isalnum() or unicodedata.category(char)[0] in "MZ" for char in phrase)
    return is_whole and bool(words) and min(map(len, words)) >= (2 if is_unspaced else 3)


def strongest_words(head: Head, texts: Sequence[str]) -> dict[str, list[Word]]:
    """Among the tokens and pairs of `texts`. A word's weight includes its subwords'."""
    table, found, seen = text_table([head]), dict[str, float](), Counter[str]()
    for one in texts:
        words = spelling.spell(markup.visible_text(one, head.reading), head.alphabet, head.subwords)
        weights = np.bincount(words.owners, table[words.buckets, 0], len(words.firsts))
        order = np.argsort(weights * ~words.is_extra)
        count = max(CANDIDATES_A_TEXT, round(CANDIDATE_SHARE * len(order)))
        # Counted by their spelling, since a rare pair may share a strong feature's bucket.
        own = {
            words.quote(words.firsts[n], words.lasts[n]).casefold(): float(weights[n])
            for n in {*order[:count], *order[-count:]}
            if not words.is_extra[n]
        }
        found |= own
        seen.update(own.keys())
    common = COMMON_SHARE * len(texts) + LEAST_TEXTS
    usable = (word for word in found if LEAST_TEXTS <= seen[word] <= common and is_telling(word))
    ranked = [Word(word=word, weight=found[word]) for word in sorted(usable, key=found.__getitem__)]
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
    return head.span.scores(sigmoid(head.bias + head.length_weights[0] + np.sum(terms, axis=0)))
