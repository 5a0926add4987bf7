"""Finds the words that go with false alarms, such as the name of a group that is often abused."""

from collections import Counter

import numpy as np
import pyarrow as pa

from triage.compiled import Flags, Floats, Ints
from triage.features import markup, spelling, strings, text
from triage.features.scratch import TOKEN_BUCKETS
from triage.model.card import AlarmingWord, FalseAlarms
from triage.model.head import Head
from triage.model.insight import LEAST_TEXTS, is_telling
from triage.model.measures import surprise, wilson

LEAST_RATE = 0.02  # where the threshold flags fewer harmless rows, the lowest so many stand in
LEAST_EVIDENCE = 15  # a G statistic that chance gives to one word in ten thousand
WORDS, CANDIDATES, SPELLERS = 15, 150, 3


def _quoted(head: Head, one: str, bucket: int) -> str:
    words = spelling.spell(one, head.alphabet, subwords=False)
    place = int((words.buckets == bucket).argmax())
    return "" if words.is_extra[place] else words.quote(words.firsts[place], words.lasts[place])


def _pieces(word: str) -> set[str]:
    return set(word.split()) if " " in word or word.isascii() or len(word) > 2 else set(word)


def _words(head: Head, seen: pa.Array, is_flagged: Flags) -> list[AlarmingWord]:
    buckets, sizes, _ = text.list_features(strings.buffers(seen), head.alphabet, subwords=False)
    rows: Ints = np.repeat(np.arange(len(sizes)), sizes)
    holding = np.bincount(buckets, minlength=TOKEN_BUCKETS)
    buckets, rows = buckets[is_flagged[rows]], rows[is_flagged[rows]]
    known, flagged = np.unique(buckets, return_counts=True)
    usual = float(is_flagged.mean())
    evidence = surprise(flagged, holding[known], usual)
    evidence[flagged < np.maximum(LEAST_TEXTS, 2 * usual * holding[known])] = 0
    found, taken = list[AlarmingWord](), set[str]()
    lengths = np.diff(strings.buffers(seen)[1])
    for place in np.argsort(-evidence, kind="stable")[:CANDIDATES]:
        if evidence[place] < LEAST_EVIDENCE or len(found) == WORDS:
            break
        theirs = rows[buckets == known[place]]
        shortest = seen.take(theirs[np.argsort(lengths[theirs])[:SPELLERS]]).to_pylist()
        forms = Counter(_quoted(head, one, known[place]).casefold() for one in shortest)
        [(word, agreeing)] = forms.most_common(1)
        if agreeing > 1 and is_telling(word) and taken.isdisjoint(_pieces(word)):
            taken |= _pieces(word)
            rate, count = flagged[place] / holding[known[place]], int(holding[known[place]])
            found.append(
                AlarmingWord(word=word, rows=count, rate=rate, interval=wilson(rate, count))
            )
    return found


def find(head: Head, texts: pa.Array, scores: Floats, low: float) -> FalseAlarms | None:
    """`texts` are harmless, and `scores` come from a fit that never saw them."""
    if not len(scores) or not head.has_text or head.span.lowest > 0:
        return None
    threshold = max(low, float(np.quantile(scores, LEAST_RATE)))
    is_flagged = scores < threshold
    return FalseAlarms(
        threshold=threshold,
        rows=len(scores),
        rate=is_flagged.mean(),
        words=_words(head, markup.visible(texts, head.reading), is_flagged),
    )
