"""Metadata as 0/1 features: bins of numbers, hashed values, and crosses of either."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage.compiled import Floats, Hashes, Ints
from triage.features import strings
from triage.settings import Features
from triage.tables import carried, parsed

BUCKETS = 1 << 20
# A number is binned several times over: coarse bins give the trend, fine ones the exceptions.
OWN_BINS = (4, 16, 64)
CROSSED_BINS = (2, 4, 8)
COMMON_SHARE = 0.1  # the commonest value gets a bin of its own from this share on
MOST_VALUES = 200_000  # that edges are chosen from


def edges(values: Floats, bins: int) -> list[float]:
    """Edges near the quantiles, each moved into the widest gap nearby, so as not to cut a
    cluster in two. A value that dominates, such as 0 views, is set apart first."""
    finite = values[np.isfinite(values)]
    distinct, counts = np.unique(finite[:: len(finite) // MOST_VALUES + 1], return_counts=True)
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) <= bins:
        return middles.tolist()
    chosen = set()
    if counts.max() >= max(COMMON_SHARE * counts.sum(), 2):
        common = int(counts.argmax())
        chosen |= {common - 1, common} & set(range(len(middles)))
        counts[common] = 0
    nearest_edge = np.rint(np.cumsum(counts)[:-1] / counts.sum() * bins)
    gaps = np.diff(distinct)
    for edge in range(1, bins):
        if len(nearby := np.flatnonzero(nearest_edge == edge)):
            chosen.add(int(nearby[gaps[nearby].argmax()]))
    return middles[sorted(chosen)].tolist()


@dataclass(frozen=True)
class Layout:
    """A model's metadata columns, with the edges that training chose, by number of bins."""

    features: Features
    edges: dict[str, dict[str, list[float]]]

    @classmethod
    def fit(cls, features: Features, articles: pa.Table) -> Self:
        found = {}
        for name in features.numeric:
            values = articles[parsed(name)].to_numpy()
            found[name] = {str(bins): edges(values, bins) for bins in OWN_BINS + CROSSED_BINS}
        return cls(features, found)

    @cached_property
    def terms(self) -> list[tuple[tuple[str, ...], int]]:
        """Each term sets one feature of a row: its columns, and the bins of its numbers."""
        groups = [(name,) for name in self.features.columns] + list(self.features.crosses)

        def binnings(names: tuple[str, ...]) -> tuple[int, ...]:
            if not any(name in self.edges for name in names):
                return (0,)  # one term, with no number to bin
            return OWN_BINS if len(names) == 1 else CROSSED_BINS

        return [(names, bins) for names in groups for bins in binnings(names)]

    def describe(self, names: tuple[str, ...], article: Mapping[str, Any]) -> str:
        return " and ".join(f"{name} = {article[carried(name)] or 'missing'}" for name in names)

    def term_buckets(self, term: int, values: Mapping[str, NDArray[Any]]) -> Hashes:
        """One term's bucket for each row. `values` has numbers, or a category's hashes."""
        names, bins = self.terms[term]
        hashed = strings.mixed(np.zeros(1, np.uint64), term + 1)
        for name in names:
            codes = values[name]
            if name in self.edges:
                place = np.searchsorted(self.edges[name][str(bins)], codes) + 1
                codes = np.where(np.isnan(codes), 0, place).astype(np.uint64)
            hashed = strings.mixed(hashed, codes)
        return hashed % np.uint64(BUCKETS)

    def buckets(self, articles: pa.Table) -> Ints:
        """A row for each article and a column for each term."""
        values = {name: _hashed(articles[carried(name)]) for name in self.features.categorical}
        values |= {name: articles[parsed(name)].to_numpy() for name in self.features.numeric}
        out = np.empty((len(articles), len(self.terms)), np.int64)
        for term in range(len(self.terms)):
            out[:, term] = self.term_buckets(term, values)
        return out


def _hashed(column: strings.Strings) -> Hashes:
    """Values match whatever their case and the spaces round them; 3.0 is 3; null is empty."""
    coded = strings.whole(column).fill_null("").dictionary_encode()
    values = pc.utf8_lower(pc.utf8_trim_whitespace(coded.dictionary))
    values = pc.replace_substring_regex(values, r"^(-?\d+)\.0$", r"\1")
    return strings.keys(values)[coded.indices.to_numpy()]
