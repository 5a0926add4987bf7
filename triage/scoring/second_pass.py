"""The second pass over a run's shards: settles what depends on the whole run, and writes it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Bytes, Flags, Floats, Ints
from triage.features import strings
from triage.ingest import limits
from triage.project import Project
from triage.routing import audit, routes
from triage.routing.routes import Thresholds
from triage.scoring.first_pass import UNKNOWN, Inputs, OpenRun, Scored
from triage.workspace import files

FILE_BYTES = 24 * limits.MB


@dataclass(frozen=True)
class Dropped:
    """The scored rows that do not belong in the run."""

    files: tuple[str, ...]
    unchanged: Path | None = None  # of a sorted array of sequence numbers, which may be long

    def from_good_files(self, table: pa.Table) -> Flags:
        if not self.files:
            return np.ones(len(table), bool)
        return ~pc.is_in(table["source"].cast(pa.string()), pa.array(self.files)).to_numpy()

    def staying(self, scored: Scored) -> Iterator[tuple[pa.Table, Flags]]:
        unchanged = np.load(self.unchanged, mmap_mode="r") if self.unchanged else np.empty(0)
        for table in scored.scores:
            yield (
                table,
                self.from_good_files(table)
                & ~strings.among(table["sequence"].to_numpy(), unchanged),
            )


def without_unchanged(
    project: Project, run: OpenRun, shards: Sequence[Scored], dropped: Dropped
) -> tuple[Dropped, int]:
    """Also drop the rows whose id and content are known, and count them."""
    from triage.state import snapshot

    columns = ["article_id", "content_hash", "updated", "sequence"]
    parts = (t.select(columns).filter(stays) for one in shards for t, stays in dropped.staying(one))
    batches = (batch for part in parts for batch in part.to_batches())
    arrivals = pa.schema(tables.SCORES.field(name) for name in columns)
    pa.default_memory_pool().release_unused()  # DuckDB cannot use what scoring has freed
    with snapshot.opened(project.workspace, run.settings.review) as current:
        unchanged = current.unchanged(pa.RecordBatchReader.from_batches(arrivals, batches))
    np.save(run.scratch / "unchanged.npy", unchanged)
    return Dropped(dropped.files, run.scratch / "unchanged.npy"), len(unchanged)


@dataclass(frozen=True)
class Settled:
    run: OpenRun
    dropped: Dropped
    thresholds: Thresholds
    sample: Ints  # the audit's sequence numbers
    chance: float


def settle(run: OpenRun, shards: Sequence[Scored], dropped: Dropped) -> Settled:
    def staying(*names: str) -> Iterator[list[np.ndarray]]:
        for scored in shards:
            for table, stays in dropped.staying(scored):
                yield [table[name].to_numpy()[stays] for name in names]

    sizes = []

    def drawn() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for draws, sequence in staying("draw", "sequence"):
            sizes.append(len(draws))
            yield draws, sequence

    sample, chance = audit.sample(drawn(), audit.size(run.settings.review))
    thresholds = run.ends.settle((scores for (scores,) in staying("score")), sum(sizes))
    return Settled(run, dropped, thresholds, sample, chance)


@dataclass
class Tally:
    routes: Ints = field(default_factory=lambda: np.zeros(len(tables.ROUTES), np.int64))
    histogram: Ints = field(default_factory=lambda: np.zeros(tables.HISTOGRAM_BINS, np.int64))
    rejects: Counter[str] = field(default_factory=Counter)
    held: int = 0
    unknown: Floats = field(default_factory=lambda: np.zeros(2))  # the shares' sum, and number
    breakdown: Counter[tuple[str, str | None, str]] = field(default_factory=Counter)

    def count(self, table: pa.Table, codes: Bytes, dimensions: Sequence[str]) -> None:
        self.routes += np.bincount(codes, minlength=len(tables.ROUTES))
        self.histogram += np.histogram(table["score"], tables.HISTOGRAM_BINS, (0, 1))[0]
        self.held += int(table[tables.HELD].to_numpy().sum())
        unknown = table[UNKNOWN].to_numpy()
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


def schema(run: OpenRun, name: str) -> pa.Schema:
    fixed = tables.RUN_TABLES[name]
    if name == "rejected":
        return fixed
    return tables.with_carried(
        fixed, run.spec.carried if "text" in fixed.names else run.settings.input.keep
    )


class _Output:
    """One shard's files of one table. Each file of a queue is sorted, its head first."""

    def __init__(self, run: OpenRun, name: str, shard: int) -> None:
        self._run, self._name, self._shard = run, name, shard
        self._columns = schema(run, name).names
        self._held: list[pa.Table] = []
        self._written = self._bytes = 0

    def add(self, columns: dict[str, pa.Array]) -> None:
        table = pa.table({name: columns[name] for name in self._columns})
        if len(table):
            self._held.append(table)
            self._bytes += table.get_total_buffer_size()
        if self._bytes > FILE_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._held:
            return
        table, self._held, self._bytes = pa.concat_tables(self._held), [], 0
        if "priority" in self._columns:
            # The id comes last so that a rerun gives reviewers the same order.
            table = table.sort_by([("priority", "descending"), ("article_id", "ascending")])
        name = f"part-{self._shard:06}-{self._written:03}.parquet"
        files.add(table, self._run.built / self._name / name, self._run.scratch)
        self._written += 1


def _repeated(value: str, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [value])


def _columns(table: pa.Table) -> dict[str, pa.Array]:
    return dict(zip(table.column_names, table.columns, strict=True))


def route(scored: Scored, settled: Settled) -> Tally:
    run, tally, impact = settled.run, Tally(), settled.run.settings.routing.impact
    outputs = {name: _Output(run, name, scored.shard.index) for name in tables.RUN_TABLES}
    inputs, by = Inputs(scored, run), run.settings.dashboard.by
    dimensions = ["category"] if len(run.models) > 1 else []
    dimensions += [tables.carried(by)] if by else []
    for index, (parked, stays) in enumerate(settled.dropped.staying(scored)):
        table = parked if stays.all() else parked.filter(stays)
        scores, sequence = table["score"].to_numpy(), table["sequence"].to_numpy()
        codes = settled.thresholds.codes(scores)
        table = table.append_column("route", routes.names(codes))
        for name, value in (("run_id", run.run_id), ("model_id", run.models[0].name)):
            table = table.append_column(name, _repeated(value, len(table)))
        outputs["scores"].add(_columns(table))
        tally.count(table, codes, dimensions)

        chosen = {f"queues/{name}": codes == code for code, name in enumerate(tables.QUEUES)}
        chosen[tables.AUDIT] = strings.among(sequence, settled.sample)
        chosen[tables.HELD] = table[tables.HELD].to_numpy()
        found = inputs.covering(index, parked, sequence[np.any([*chosen.values()], axis=0)])
        for code, (name, rows) in enumerate(chosen.items()):
            if rows.any():
                places = np.searchsorted(found["sequence"].to_numpy(), sequence[rows])
                columns = _columns(table.filter(rows)) | _columns(found.take(places))
                impacts = columns[tables.parsed(impact)].to_numpy() if impact else None
                columns["priority"] = routes.priorities(scores[rows], code, impacts)
                outputs[name].add(columns | {"chance": np.full(len(places), settled.chance)})
    for table in scored.rejects:
        rejects = table.filter(settled.dropped.from_good_files(table))
        outputs["rejected"].add(_columns(rejects) | {"run_id": _repeated(run.run_id, len(rejects))})
        tally.rejects.update(strings.counts(rejects["reason"]))
    for output in outputs.values():
        output.flush()
    return tally
