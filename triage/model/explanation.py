"""Takes a score apart. The parts add up to its logit."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triage.compiled import Floats
from triage.features import markup, text
from triage.model.head import Head, sigmoid, text_table

BASE = "base rate"


@dataclass(frozen=True)
class Explanation:
    """A positive part pushes towards good. A word's part includes its subwords'."""

    spelling: text.Spelling
    others: list[str]  # the names of the parts after the text's
    parts: Floats
    base: float

    @property
    def logit(self) -> float:
        return float(self.base + self.parts.sum())

    @property
    def score(self) -> float:
        return float(sigmoid(np.array(self.logit)))

    def name(self, part: int) -> str:
        words = len(self.spelling)
        return self.spelling.name(part) if part < words else self.others[part - words]

    def strongest(self, count: int, towards: int = 0) -> list[tuple[str, float]]:
        """The largest parts: either way, or only towards good (1) or bad (-1)."""
        sizes = self.parts * towards if towards else abs(self.parts)
        order = np.argsort(-sizes, kind="stable")[:count]
        return [(self.name(part), float(self.parts[part])) for part in order if sizes[part] > 0]


class Explainer:
    def __init__(self, head: Head) -> None:
        self._head, self._table = head, text_table([head])

    def explain(self, articles: pa.Table) -> Generator[Explanation, None, None]:
        head, layout = self._head, self._head.layout
        terms = head.column_table[layout.buckets(articles)].astype(float)
        groups = list(dict.fromkeys(names for names, _ in layout.terms))
        in_group = np.array([[names == g for g in groups] for names, _ in layout.terms], float)
        by_group = terms @ in_group.reshape(len(layout.terms), len(groups))
        for row, article in enumerate(articles.to_pylist()):
            spelling = text.spell(markup.visible_text(article["text"]), head.subwords)
            weights, squares = self._table[spelling.buckets].astype(float).T
            pulls = np.bincount(spelling.owners, weights, len(spelling))
            pulls = pulls / np.sqrt(squares.sum() + head.softness)
            length = head.length_weights[text.length_bins(np.array(spelling.tokens))]
            others = [f"length: {spelling.tokens:,} tokens"]
            others += [layout.describe(group, article) for group in groups]
            parts = np.concatenate([pulls, [length], by_group[row]])
            yield Explanation(spelling, others, parts, head.bias)
