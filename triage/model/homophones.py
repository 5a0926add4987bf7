"""Lists the homophones and the pinyin of a model's worst Chinese words, to be read as those words.

Scoring all text by its sound would blur honest words. Only spellings that training never met are
listed, so no fitted weight changes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa

from triage.features import strings, text
from triage.features.scratch import BITS
from triage.model.head import Head, text_table

PAIR = re.compile(r"(?=([\u4e00-\u9fff]{2}))")
WORDS, LEAST_TEXTS = 500, 2
CHANCE = 1e-7  # past which two characters would meet by accident in honest text
EVERYDAY_ROWS = range(0xB0, 0xD8)  # of GB 2312, which hold its 3,755 commonest characters


def _everyday_characters() -> str:
    codes = (bytes(code) for code in product(EVERYDAY_ROWS, range(0xA1, 0xFF)))
    return "".join(code.decode("gb2312", "ignore") for code in codes)


class _Sounds:
    """Toneless pinyin."""

    def __init__(self, texts: Sequence[str]) -> None:
        from pypinyin import lazy_pinyin

        counts = Counter("".join(texts))
        total = counts.total()
        self._shares = {char: count / total for char, count in counts.items()}
        self._syllables, self._characters = dict[str, str](), defaultdict[str, list[str]](list)
        for char in dict.fromkeys([*counts, *_everyday_characters()]):
            if PAIR.match(char * 2):
                [self._syllables[char]] = lazy_pinyin(char)
                self._characters[self._syllables[char]].append(char)

    def respellings(self, word: str) -> Iterator[str]:
        """As two tokens, and last as one word of pinyin."""
        first, second = (self._syllables[char] for char in word)
        firsts, seconds = ([one, *self._characters[one]] for one in (first, second))
        for one, other in (*product(firsts, word[1]), *product(word[0], seconds), (first, second)):
            if self._shares.get(one, 0) * self._shares.get(other, 0) < CHANCE:
                yield f"{one} {other}"
        yield first + second


def _buffers(words: Sequence[str]) -> text.Buffers:
    return strings.buffers(pa.array(words, pa.string()))


def _worst_words(head: Head, texts: Sequence[str]) -> list[str]:
    """Pairs of characters, by their weight and how common they are."""
    counts = Counter(word for one in texts for word in dict.fromkeys(PAIR.findall(one)))
    if not (words := [word for word, count in counts.items() if count >= LEAST_TEXTS]):
        return []
    sums, _ = text.WeightTable(text_table([head]), head.alphabet).sum(_buffers(words))
    harms = sums[:, 0] * np.sqrt([counts[word] for word in words])
    return [words[place] for place in np.argsort(harms, kind="stable")[:WORDS] if harms[place] < 0]


def added(head: Head, texts: Sequence[str]) -> Head:
    """`texts` are some that it was trained on."""
    if not (words := _worst_words(head, texts)):
        return head
    sounds = _Sounds(texts)
    pairs = [(one, word) for word in words for one in sounds.respellings(word)]
    respelt, plain = (
        text.hashed_words(_buffers(column), head.reading) for column in zip(*pairs, strict=True)
    )
    is_new = ~np.isin(respelt[0] >> 32 - BITS, head.text_buckets) & (respelt[0] != plain[0])
    listed = np.vstack([respelt[:1], plain[1:]])[:, is_new]
    return replace(head, respellings=np.ascontiguousarray(listed))
