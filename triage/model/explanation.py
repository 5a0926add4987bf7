"""Takes a score apart, into phrases of the text and other parts. They add up to its logit."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage.compiled import Floats
from triage.features import markup, spelling, text
from triage.features.spelling import Spelling
from triage.model import passages
from triage.model.head import Head, TextScorer
from triage.model.span import WITHOUT_BAD, WITHOUT_GOOD, Span

BASE = "base rate"
MOST_WORDS, MOST_CHARACTERS = 6, 10  # of a phrase; the second in a script without spaces
JOINING_SHARE = 0.25  # of its strongest token's part, for a neighbour to join a phrase
MOST_SEEDS = 400
SHORT = 80  # characters of a phrase that is looked for letter by letter
MOST_TRIED, IN_A_WORD = 50, re.compile(r"(?<=[a-zA-Z])[a-zA-Z]")
CLOSING = frozenset(".!?。！？，；：\n")


class Part(NamedTuple):
    """A positive contribution pushes towards good."""

    name: str
    contribution: float
    span: tuple[int, int] | None = None  # of a phrase, in the text as received


@dataclass(frozen=True)
class Explanation:
    received: str
    spelling: Spelling
    pulls: Floats  # of each token, with half of each of its pairs
    length: Part
    columns: list[Part]
    base: float
    passage: tuple[float, int, int] | None  # what the worst one takes off, and its tokens

    span: Span

    @property
    def _on_its_span(self) -> float:
        others = sum(part.contribution for part in (self.length, *self.columns))
        return float(self.base + self.pulls.sum() + others + (self.passage or (0,))[0])

    @property
    def scale(self) -> Part | None:
        """What puts the score into the half that the model has labels for."""
        sign = {WITHOUT_GOOD: -1, WITHOUT_BAD: 1}.get(self.span)
        if not sign:
            return None
        name = "no good labels: at most 0.5" if sign < 0 else "no bad labels: at least 0.5"
        return Part(name, sign * float(np.logaddexp(np.log(2), -sign * self._on_its_span)))

    @property
    def logit(self) -> float:
        return self._on_its_span + (self.scale.contribution if self.scale else 0)

    def _quoted(self, first: int, last: int, contribution: float) -> Part:
        span, seen = self.spelling.span(first, last), self.spelling.text
        phrase = seen[slice(*span)]
        if seen != self.received:
            return Part(" ".join(phrase.split()), contribution, locate(phrase, self.received))
        return Part(phrase, contribution, span)

    def _grown(self, seed: int, free: Floats) -> tuple[int, int]:
        """The tokens round `seed` that pull its way. A lone Chinese character is no word."""
        words, first, last = self.spelling, seed, seed
        most = MOST_CHARACTERS if words.is_unspaced[seed] else MOST_WORDS

        def share(token: int, left: int) -> float:
            if not 0 <= token < len(free) or np.isnan(free[token]):
                return -np.inf
            between = words.text[words.starts[left] : words.starts[left + 1]]
            return free[token] / free[seed] if CLOSING.isdisjoint(between) else -np.inf

        while last - first + 1 < most:
            before, after = share(first - 1, first - 1), share(last + 1, last)
            is_lone = first == last and (words.is_unspaced[seed] or words.is_mark[seed])
            if max(before, after) < (-0.5 if is_lone else JOINING_SHARE):
                break
            first, last = (first - 1, last) if before > after else (first, last + 1)
        return first, last

    def _phrases(self, count: int, towards: int) -> Iterator[Part]:
        sizes, free = self.pulls * towards if towards else abs(self.pulls), self.pulls.copy()
        seeds = (
            np.argpartition(-sizes, MOST_SEEDS)[:MOST_SEEDS]
            if len(sizes) > MOST_SEEDS
            else range(len(sizes))
        )
        names = set[str]()
        for seed in sorted(seeds, key=lambda token: (-sizes[token], token)):
            if sizes[seed] <= 0 or len(names) == 2 * count:
                return
            if not np.isnan(free[seed]):
                first, last = self._grown(seed, free)
                part = self._quoted(first, last, float(free[first : last + 1].sum()))
                free[first : last + 1] = np.nan
                if not any(part.name.casefold() in name for name in names):
                    names.add(part.name.casefold())
                    yield part

    def strongest(self, count: int, towards: int = 0) -> list[Part]:
        """The largest parts: either way, or only towards good (1) or bad (-1). A passage that has
        lowered the score leads them."""

        def size(part: Part) -> float:
            return part.contribution * towards if towards else abs(part.contribution)

        parts = [*self._phrases(count, towards), self.length, *self.columns]
        parts = sorted((part for part in parts if size(part) > 0), key=size, reverse=True)
        if self.passage and towards <= 0:
            parts.insert(0, self._quoted(*self.passage[1:], self.passage[0]))
        return parts[:count]


def locate(phrase: str, received: str) -> tuple[int, int] | None:
    """In a text with markup: through tags, or else by its first and last words."""
    first = start = received.find(phrase)
    for _ in range(MOST_TRIED if start >= 0 else 0):
        end = start + len(phrase)
        if not IN_A_WORD.match(received, start) and not IN_A_WORD.match(received, end):
            return start, end
        if (start := received.find(phrase, end)) < 0:
            break
    if first >= 0:
        return first, first + len(phrase)
    tags = r"(?:</?\w[^<>]{0,200}>){0,4}"
    if len(phrase) <= SHORT and (found := re.search(tags.join(map(re.escape, phrase)), received)):
        return found.span()
    words = re.findall(r"\w+", phrase)
    if len(words) < 2:
        return None
    between = f".{{0,{200 + 4 * len(phrase)}}}?"
    found = re.search(re.escape(words[0]) + between + re.escape(words[-1]), received, re.DOTALL)
    return found.span() if found else None


class Explainer:
    def __init__(self, head: Head) -> None:
        self._head, self._scorer = head, TextScorer([head])

    def _pulls(self, words: Spelling) -> Floats:
        weights, squares = self._scorer.table[words.buckets].astype(float).T
        halves = np.bincount(words.owners, weights, len(words.firsts)) / 2
        tokens = len(words.is_mark)
        pulls = np.bincount(words.firsts, halves, tokens) + np.bincount(words.lasts, halves, tokens)
        return pulls / np.sqrt(squares.sum() + self._head.softness)

    def _passage(self, words: Spelling, logit: float) -> tuple[float, int, int] | None:
        rule = self._head.passages
        if not rule or len(words.is_mark) < passages.LEAST_WINDOWS * rule.tokens:
            return None
        [worst] = self._scorer.worst_passages(
            text.of_one(words.text), np.zeros(1, int), 0, rule.tokens
        )
        change = passages.ceiling(worst.logit, rule) - logit
        return (change, worst.first, worst.last) if change < 0 else None

    def explain(self, articles: pa.Table) -> Generator[Explanation, None, None]:
        head, layout = self._head, self._head.layout
        terms = head.column_table[layout.buckets(articles)].astype(float)
        groups = list(dict.fromkeys(names for names, _ in layout.terms))
        in_group = np.array([[names == g for g in groups] for names, _ in layout.terms], float)
        by_group = terms @ in_group.reshape(len(layout.terms), len(groups))
        for row, article in enumerate(articles.to_pylist()):
            seen = markup.visible_text(article["text"], head.reading)
            words = spelling.spell(seen, head.alphabet, head.subwords)
            pulls = self._pulls(words)
            length = float(head.length_weights[text.length_bins(np.array(len(pulls)))])
            names = (layout.describe(group, article) for group in groups)
            yield Explanation(
                article["text"],
                words,
                pulls,
                Part(f"length: {len(pulls):,} tokens", length),
                list(map(Part, names, by_group[row].tolist())),
                head.bias,
                self._passage(words, head.bias + length + pulls.sum()),
                head.span,
            )
