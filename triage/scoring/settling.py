"""Between the two passes: settles what depends on the whole run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage import tables
from triage.compiled import Flags, Ints
from triage.errors import FileError
from triage.features import strings
from triage.ingest.breakage import Breakage
from triage.ingest.sources import Source
from triage.project import Project
from triage.routing import audit
from triage.routing.routes import Thresholds
from triage.scoring.first_pass import ScoredShard
from triage.scoring.open_run import OpenRun


@dataclass(frozen=True)
class Dropped:
    """The scored rows that do not belong in the run."""

    files: Mapping[str, str]  # that are left out, and why
    unchanged: int = 0  # rows that the workspace has already
    unchanged_file: Path | None = None  # their sorted sequence numbers, too many to send around

    def from_good_files(self, table: pa.Table) -> Flags:
        if not self.files:
            return np.ones(len(table), bool)
        return ~pc.is_in(table["source"].cast(pa.string()), pa.array(list(self.files))).to_numpy()

    def staying(self, scored: ScoredShard) -> Iterator[tuple[pa.Table, Flags]]:
        """Each parked table of scores, and which of its rows stay."""
        path = self.unchanged_file
        unchanged = np.load(path, mmap_mode="r") if path else np.empty(0)
        for table in scored.scores:
            known = strings.among(table["sequence"].to_numpy(), unchanged)
            yield table, self.from_good_files(table) & ~known


@dataclass(frozen=True)
class Settled:
    run: OpenRun
    dropped: Dropped
    thresholds: Thresholds
    sample: Ints  # the audit's sequence numbers
    chance: float  # that a content had of being in it


def files_left_out(
    sources: Sequence[Source], unreadable: Mapping[str, str], shards: Sequence[ScoredShard]
) -> dict[str, str]:
    """Why, by file: it could not be read, is mostly broken, or changed while it was read."""
    failed, breakage = dict(unreadable), Breakage()
    for scored in shards:
        failed |= scored.failed
        breakage.include(scored.breakage)
    failed = breakage.mostly_broken() | failed
    for source in sources:
        try:
            source.check_unchanged()
        except FileError as error:
            failed[source.path] = str(error)
    return failed


def without_unchanged(
    project: Project, run: OpenRun, shards: Sequence[ScoredShard], dropped: Dropped
) -> Dropped:
    """Also drop the rows whose id and content are known."""
    from triage.state import snapshot  # DuckDB is slow to import

    columns = ["article_id", "content_hash", "updated", "sequence"]
    parts = (t.select(columns).filter(stays) for one in shards for t, stays in dropped.staying(one))
    batches = (batch for part in parts for batch in part.to_batches())
    arrivals = pa.schema(tables.SCORES.field(name) for name in columns)
    pa.default_memory_pool().release_unused()  # DuckDB cannot use what scoring has freed
    with snapshot.opened(project.workspace, run.settings.review) as state:
        unchanged = state.unchanged(pa.RecordBatchReader.from_batches(arrivals, batches))
    np.save(path := run.scratch / "unchanged.npy", unchanged)
    return replace(dropped, unchanged=len(unchanged), unchanged_file=path)


def settle(run: OpenRun, shards: Sequence[ScoredShard], dropped: Dropped) -> Settled:
    """Draw the audit sample and fix the thresholds, over the rows that stay."""

    def staying(*names: str) -> Iterator[list[NDArray[Any]]]:
        for scored in shards:
            for table, stays in dropped.staying(scored):
                yield [table[name].to_numpy()[stays] for name in names]

    sizes = []

    def drawn() -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        for draws, sequence in staying("draw", "sequence"):
            sizes.append(len(draws))
            yield draws, sequence

    sample, chance = audit.sample(drawn(), audit.size(run.settings.review))
    thresholds = run.plan.settle((scores for (scores,) in staying("score")), sum(sizes))
    return Settled(run, dropped, thresholds, sample, chance)
