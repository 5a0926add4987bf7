"""One text's features, each traced back to its place in the text."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from triage.compiled import Codes, Flags, Ints
from triage.features import alphabet, folding, text
from triage.features.alphabet import Alphabet
from triage.features.scratch import LONGEST_GRAM, LONGEST_WORD, Scratch, scratch_for


@dataclass(frozen=True)
class Spelling:
    """The features are the distinct tokens, pairs and extras. A word's subwords belong to it."""

    text: str
    buckets: Codes
    owners: Ints  # for each bucket, the feature that it belongs to
    firsts: Ints  # for each feature, the first token that it is on
    lasts: Ints
    is_extra: Flags
    starts: Ints  # of each token in the text, and the text's length
    is_mark: Flags  # for each token: it is neither a word nor a character of a script
    is_unspaced: Flags

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Where the tokens from `first` to `last` are."""
        start, end = int(self.starts[first]), int(self.starts[last + 1])
        start = min(start, end - 1)  # a ligature may hold several tokens
        own = self.text[start:end].rstrip()
        while self.is_unspaced[last] and len(own) > 1 and unicodedata.category(own[-1])[0] in "PSZ":
            own = own[:-1]  # marks that the tokeniser blanked
        return start, start + len(own)

    def quote(self, first: int, last: int) -> str:
        return self.text[slice(*self.span(first, last))]


def folded_ends(one: str, tables: Alphabet, scratch: Scratch) -> Codes:
    """Where each character ends once folded. It overwrites the scratch's text and hashes."""
    points = np.frombuffer(one.encode("utf-32-le", "surrogatepass"), np.uint32)
    ends = scratch.hashes[: len(points)]
    folding.folded_places(points, tables, scratch.folded, scratch.kinds, ends)
    return ends


def spell(one: str, tables: Alphabet, subwords: bool) -> Spelling:
    texts = text.of_one(one)
    scratch = scratch_for(texts[1])
    buckets, sizes = text.listed(texts, tables, subwords, scratch)
    tokens, distinct, found, _ = sizes[0].tolist()
    places, starts = scratch.firsts[:found].astype(np.int64), scratch.starts[: tokens + 1]
    kinds, owners = scratch.kinds[starts[:-1]], np.arange(found)
    if subwords and tokens:
        in_word = alphabet.VISIBLE | alphabet.IN_WORD
        letters = scratch.kinds[: starts[-1]] & in_word == in_word
        lengths = np.add.reduceat(letters, starts[:-1], dtype=np.int32)[places[:distinct], None]
        widths = np.arange(2, LONGEST_GRAM + 1)
        grams = np.maximum(np.minimum(lengths, LONGEST_WORD) + 3 - widths, 0)
        counts = (grams * (lengths > 0)).sum(axis=1)
        owners = np.concatenate([owners, np.repeat(np.arange(distinct), counts)])
    is_extra = places >= 2 * tokens - 1
    is_pair = (places >= tokens) & ~is_extra
    firsts = places - tokens * is_pair
    about = scratch.extras[places[is_extra] - (2 * tokens - 1), 1]
    firsts[is_extra] = np.searchsorted(starts[:-1], about, "right") - 1
    ends = folded_ends(one, tables, scratch)
    return Spelling(
        one,
        buckets,
        owners,
        firsts,
        firsts + is_pair,
        is_extra,
        np.searchsorted(ends, starts, "right"),
        kinds & (alphabet.IN_WORD | alphabet.UNSPACED) == 0,
        kinds & alphabet.UNSPACED > 0,
    )
