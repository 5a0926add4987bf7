"""Tells a file that is mostly broken from one with a few bad rows."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from triage.features import strings
from triage.ingest import articles, rows

# Empty or erased rows do not count: they say nothing about whether the file was read rightly.
BROKEN = (
    rows.MALFORMED,
    rows.UNDECODABLE,
    articles.ROUNDED_ID,
    articles.BAD_NUMBER,
    articles.BAD_TIME,
)


@dataclass
class Breakage:
    """By file: its rows, how many of them are broken, and the first of those."""

    totals: Counter[str] = field(default_factory=Counter)
    broken: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def count(self, batch: pa.Table, rejects: pa.Table) -> None:
        """Take a batch of rows, and those of them that `articles.convert` rejected."""
        self.totals.update(strings.counts(batch[rows.SOURCE]))
        if len(rejects):
            for reject in rejects.filter(pc.is_in(rejects["reason"], pa.array(BROKEN))).to_pylist():
                path = reject["source"]
                self.broken[path] += 1
                self.examples.setdefault(path, f"row {reject['row']}: {reject['detail']}")

    def include(self, later: "Breakage") -> None:
        self.totals.update(later.totals)
        self.broken.update(later.broken)
        self.examples = later.examples | self.examples

    def mostly_broken(self) -> dict[str, str]:
        """A message for each file in which more than half of the rows are broken."""
        return {
            path: f"{path} is mostly broken: {count:,} of {self.totals[path]:,} rows, "
            f"such as {self.examples[path]}."
            for path, count in self.broken.items()
            if 2 * count > self.totals[path]
        }
