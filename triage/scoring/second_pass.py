"""The second pass over a shard routes it, and writes its part of the run's tables."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Ints
from triage.features import strings
from triage.ingest import limits
from triage.routing import routes
from triage.routing.routes import Thresholds
from triage.routing.rules import DECIDING, NO_RULE
from triage.scoring.first_pass import IS_SUSPECT, ScoredShard, Texts
from triage.scoring.open_run import OpenRun
from triage.scoring.settling import Settled
from triage.scoring.tally import Tally
from triage.workspace import files, runs

FILE_BYTES = 24 * limits.MB
OWN_THRESHOLDS = ("\0low", "\0high")


def _head_first(queue: pa.Table) -> Ints:
    """The order of `tables.HEAD_FIRST`. Arrow's sort by two keys is slow, so it gets only ties."""
    priorities = queue["priority"].to_numpy()
    order = np.argsort(-priorities)
    is_same = np.diff(priorities[order]) == 0
    is_tied = np.append(is_same, False) | np.append(False, is_same)
    tied = np.sort(order[is_tied])
    keys = queue.select([name for name, _ in tables.HEAD_FIRST]).take(tied)
    order[is_tied] = tied[pc.sort_indices(keys, tables.HEAD_FIRST)]
    return order


class _Output:
    """One shard's files of one table. Each file of a queue is sorted, its head first."""

    def __init__(self, run: OpenRun, name: str, shard: int) -> None:
        self._run, self._name, self._shard = run, name, shard
        self._columns = run.schema(name).names
        self._buffered: list[pa.Table] = []
        self._written = self._bytes = 0

    def add(self, columns: dict[str, Any]) -> None:
        table = pa.table({name: columns[name] for name in self._columns})
        if len(table):
            self._buffered.append(table)
            self._bytes += table.get_total_buffer_size()
        if self._bytes > FILE_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._buffered:
            return
        table, self._buffered, self._bytes = pa.concat_tables(self._buffered), [], 0
        if self._name in tables.QUEUE_TABLES.values():
            table = table.take(_head_first(table))
        target = self._run.built / self._name / runs.shard_file(self._shard, self._written)
        files.add(table, target, self._run.scratch)
        self._written += 1


def _repeated(value: str | None, count: int) -> pa.Array:
    if value is None:
        return pa.nulls(count, tables.TEXT)
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [value])


def _columns(table: pa.Table) -> dict[str, Any]:
    return dict(zip(table.column_names, table.columns, strict=True))


def _thresholds(table: pa.Table, settled: Settled) -> Thresholds:
    """The rows of a revision bring those of the runs that scored them."""
    if OWN_THRESHOLDS[0] not in table.column_names:
        return settled.thresholds
    return Thresholds(*(table[name].to_numpy() for name in OWN_THRESHOLDS))


def route(scored: ScoredShard, settled: Settled) -> Tally:
    """Write one shard's rows into the folder of the open run, and count them.

    A row that `settled.dropped` names is written nowhere. Every other usable row goes to `scores`,
    and with its text to each of these that applies: its queue, the audit sample, the suspects'
    table. The shard's rejected rows go to `rejected`, and if they are versions of
    an article to `unscored` too.

    The files are named for the shard and appear whole, so a second attempt just replaces them.
    Raises TransientError if an input had to be read again and has changed.
    """
    run, tally, by = settled.run, Tally(), settled.run.settings.dashboard.by
    names = (*tables.RUN_TABLES, tables.UNSCORED)
    outputs = {name: _Output(run, name, scored.shard.index) for name in names}
    texts = Texts(scored, run)
    dimensions = ["category"] if run.category_folders else []
    dimensions += [tables.carried(by)] if by else []
    for index, (parked, stays) in enumerate(settled.dropped.staying(scored)):
        table = parked if stays.all() else parked.filter(stays)
        routed = routes.assign(
            table, _thresholds(table, settled), run.settings.routing, run.rulebook
        )
        table = table.append_column("route", routed.names)
        for name, value in (("run_id", run.run_id), ("model_id", run.model_id)):
            if name not in table.column_names:
                table = table.append_column(name, _repeated(value, len(table)))
        outputs["scores"].add(_columns(table))
        tally.count(table, routed.codes, dimensions)

        sequence = table["sequence"].to_numpy()
        with_text = {name: routed.to(queue) for queue, name in tables.QUEUE_TABLES.items()}
        with_text[tables.AUDIT] = strings.among(sequence, settled.sample)
        with_text[tables.SUSPECT_ROWS] = table[IS_SUSPECT].to_numpy()
        found = texts.covering(index, parked, sequence[np.any([*with_text.values()], axis=0)])
        for name, rows in with_text.items():
            if rows.any():
                places = np.searchsorted(found["sequence"].to_numpy(), sequence[rows])
                columns = _columns(table.filter(rows)) | _columns(found.take(places))
                columns["priority"] = routed.priorities[rows]
                columns["chance"] = np.full(len(places), settled.chance)
                deciding = table[DECIDING].to_numpy()[rows]
                columns["sent_by_rule"] = run.rulebook.names.take(
                    pa.array(deciding, mask=deciding == NO_RULE)
                )
                outputs[name].add(columns)
    for table in scored.rejects:
        rejects = table.filter(settled.dropped.from_good_files(table))
        outputs["rejected"].add(_columns(rejects) | {"run_id": _repeated(run.run_id, len(rejects))})
        tally.rejects.update(strings.counts(rejects["reason"]))
    for versions in settled.dropped.rejected_versions(scored):
        outputs[tables.UNSCORED].add(_columns(versions))
    for output in outputs.values():
        output.flush()
    return tally
