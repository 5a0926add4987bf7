"""A shard's two passes, which run on any worker and may be run again.

`score` parks every row's score, and the inputs of the rows likely to be queued. Once the whole
run is known, and with it the thresholds and the rows to drop, `route` writes the run's tables.
"""

import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Ints
from triage.errors import TransientError
from triage.features import strings, vocabulary
from triage.ingest import articles, rows
from triage.ingest.articles import ArticleSpec
from triage.ingest.shards import Shard
from triage.ingest.spool import Spool
from triage.routing import audit
from triage.routing.quotas import ThresholdPlan
from triage.scoring import modelset
from triage.settings import Settings
from triage.state.suspects import Suspects
from triage.tables import HELD
from triage.workspace import modelfiles

UNKNOWN = "\0unknown words"
DRIFT_SAMPLE = 1000  # of a run's texts, whose share of unknown words is measured
_loading = threading.Lock()


@dataclass(frozen=True)
class OpenRun:
    run_id: str
    number: int
    settings: Settings
    models: tuple[Path, ...]  # the main model's folder, then the categories'
    spec: ArticleSpec
    ends: ThresholdPlan
    watch: Suspects
    scratch: Path

    @property
    def built(self) -> Path:
        return self.scratch / "run"

    @property
    def kept(self) -> list[str]:
        return list(dict.fromkeys(map(tables.carried, self.settings.input.keep)))

    def panel(self) -> modelset.ModelSet:
        with _loading:
            main, *categories = map(modelfiles.read, self.models)
            return modelset.of(main, tuple(categories))


@dataclass
class Scored:
    shard: Shard
    scores: Spool
    inputs: Spool  # a table for each table of `scores`
    rejects: Spool
    rows: Counter[str] = field(default_factory=Counter)  # by file, as are the next three
    broken: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # of what is broken
    failed: dict[str, str] = field(default_factory=dict)

    def count(self, batch: pa.Table, rejects: pa.Table) -> None:
        self.rows.update(strings.counts(batch[rows.SOURCE]))
        if len(rejects):
            self.rejects.append(rejects)
            broken = rejects.filter(pc.is_in(rejects["reason"], pa.array(articles.BROKEN)))
            for reject in broken.to_pylist():
                self.broken[reject["source"]] += 1
                self.examples.setdefault(
                    reject["source"], f"row {reject['row']}: {reject['detail']}"
                )


def _numbered(shard: Shard, run: OpenRun, scored: Scored | None = None) -> Iterator[pa.Table]:
    first = tables.first_sequence(run.number, shard.index)
    for batch in shard.batches(run.spec, scored.failed if scored else {}):
        usable, rejects = articles.convert(batch, run.spec)
        if scored:
            scored.count(batch, rejects)
        if len(usable):
            yield usable.append_column("sequence", pa.array(np.arange(first, first + len(usable))))
            first += len(usable)


def _inputs(usable: pa.Table, run: OpenRun) -> pa.Table:
    impact = run.settings.routing.impact
    others = [name for name in map(tables.carried, run.spec.carried) if name not in run.kept]
    numbers = [tables.parsed(impact)] if impact else []
    return usable.select(["sequence", "text", *dict.fromkeys(others), *numbers])


def score(shard: Shard, run: OpenRun) -> Scored:
    judges, settings, attempt = run.panel(), run.settings, uuid.uuid4().hex
    scores, inputs, rejects = (Spool(run.scratch / f"{attempt}-{part}") for part in range(3))
    scored = Scored(shard, scores, inputs, rejects)
    expected_rows = max(shard.rows / max(shard.share, 1e-9), 1)
    likely_drawn = 2 * audit.size(settings.review) / expected_rows
    for usable in _numbered(shard, run, scored):
        judged = judges.judge(usable)
        keys = strings.keys_of_hashes(usable["content_hash"])
        draws, held = audit.draws(keys, settings.training.seed), run.watch.holds(usable, keys)
        unknown, step = np.full(len(usable), np.nan), int(expected_rows // DRIFT_SAMPLE) + 1
        sampled = np.arange(0, len(usable), step)[:DRIFT_SAMPLE]
        unknown[sampled] = vocabulary.unknown_shares(
            usable["text"].take(sampled), judges.main.vocabulary
        )
        slim = ["article_id", "content_hash", "source", "row", "updated", "sequence", *run.kept]
        scored.scores.append(
            pa.table(
                {n: usable[n] for n in slim}
                | judged
                | {"draw": draws, HELD: held, UNKNOWN: unknown}
            )
        )
        likely = run.ends.likely_queued(judged["score"].to_numpy(), expected_rows)
        scored.inputs.append(_inputs(usable, run).filter(likely | held | (draws < likely_drawn)))
    return scored


class Inputs:
    """Gives the inputs of a shard's rows, a table of `scores` at a time and in order. Where the
    first pass guessed wrong and did not park them, the shard is read again."""

    def __init__(self, scored: Scored, run: OpenRun) -> None:
        self._scored, self._run = scored, run
        self._again = enumerate(_numbered(scored.shard, run))

    def covering(self, index: int, scores: pa.Table, sequence: Ints) -> pa.Table:
        parked = self._scored.inputs[index]
        if strings.among(sequence, parked["sequence"].to_numpy()).all():
            return parked
        usable = next((table for place, table in self._again if place == index), None)
        if usable is None or not usable["content_hash"].equals(scores["content_hash"]):
            raise TransientError("An input file changed while it was being scored. Run again.")
        return _inputs(usable, self._run)
