"""Counts what becomes of a run's rows, shard by shard, for its summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Bytes, Floats, Ints
from triage.features import strings
from triage.scoring.first_pass import IS_SUSPECT, UNKNOWN_WORDS


@dataclass
class Tally:
    routes: Ints = field(default_factory=lambda: np.zeros(len(tables.ROUTES), np.int64))
    histogram: Ints = field(default_factory=lambda: np.zeros(tables.HISTOGRAM_BINS, np.int64))
    rejects: Counter[str] = field(default_factory=Counter)
    matches: Counter[str] = field(default_factory=Counter)  # by rule
    suspects: int = 0
    # The sum of the sampled texts' shares of unknown words, and the number of those texts.
    unknown: Floats = field(default_factory=lambda: np.zeros(2))
    breakdown: Counter[tuple[str, str | None, str]] = field(default_factory=Counter)

    def count(self, table: pa.Table, codes: Bytes, dimensions: Sequence[str]) -> None:
        self.routes += np.bincount(codes, minlength=len(tables.ROUTES))
        self.histogram += np.histogram(table["score"], tables.HISTOGRAM_BINS, (0, 1))[0]
        self.matches.update(strings.counts(pc.list_flatten(table["rules"])))
        self.suspects += int(table[IS_SUSPECT].to_numpy().sum())
        unknown = table[UNKNOWN_WORDS].to_numpy()
        self.unknown += [np.nansum(unknown), np.count_nonzero(~np.isnan(unknown))]
        for dimension in dimensions:
            coded = strings.whole(table[dimension]).dictionary_encode(null_encoding="encode")
            pairs = np.bincount(coded.indices.to_numpy() * len(tables.ROUTES) + codes)
            values = coded.dictionary.to_pylist()
            for pair in np.flatnonzero(pairs).tolist():
                value, code = divmod(pair, len(tables.ROUTES))
                self.breakdown[dimension, values[value], tables.ROUTES[code]] += int(pairs[pair])

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: value + vars(other)[name] for name, value in vars(self).items()})
