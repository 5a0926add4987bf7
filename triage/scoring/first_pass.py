"""The first pass over a shard scores it. It may run on any worker, and may be run again.

Thresholds can depend on the whole run, so nothing is routed yet. Every row's score is parked on
disk for the second pass, and so is the text of the rows that are likely to need it.
"""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import sequences
from triage.compiled import Floats, Ints
from triage.errors import TransientError
from triage.features import signatures, strings, vocabulary
from triage.ingest import articles
from triage.ingest.breakage import Breakage
from triage.ingest.shards import Shard
from triage.ingest.spool import Spool
from triage.model.model import Model
from triage.routing import audit, quotas, routes
from triage.routing.rules import DECIDING
from triage.scoring import rowkeys
from triage.scoring.open_run import OpenRun
from triage.workspace import runs

# Columns that are parked with the scores, and are in no table of the run.
UNKNOWN_WORDS, IS_SUSPECT = "\0unknown words", "\0is suspect"
SIGNATURE, AUTHOR = "\0signature", "\0author"
MOST_LIKELY = 0.8  # of a batch's texts, past which parking all is quicker than picking them out
DRIFT_SAMPLE = 1000  # of a run's texts, whose share of unknown words is measured


@dataclass(frozen=True)
class ScoredShard:
    shard: Shard
    scores: Spool  # every usable row, without its text
    texts: Spool  # for each table of `scores`, the texts of some of its rows
    rejects: Spool
    keys: Spool  # of every row that is a version of an article; see rowkeys.py
    breakage: Breakage = field(default_factory=Breakage)
    failed: dict[str, str] = field(default_factory=dict)  # why, by file


class KnownArticles(Shard):
    """Its pieces hold articles of earlier runs, in place of rows as they were read."""


def _articles(shard: Shard, run: OpenRun, scored: ScoredShard | None = None) -> Iterator[pa.Table]:
    """The shard's usable rows, numbered. All rows' keys, and the rejected rows, go to `scored`."""
    first = sequences.first_of_shard(runs.number(run.run_id), shard.index)
    for batch in shard.batches(run.spec, scored.failed if scored else {}):
        if isinstance(shard, KnownArticles):
            yield batch.append_column("sequence", pa.array(first + np.arange(len(batch))))
            first += len(batch)
            continue
        usable, rejects = articles.convert(batch, run.spec, first)
        first += len(batch)
        if scored:
            scored.breakage.count(batch, rejects)
            if len(rejects):
                scored.rejects.append(rejects)
            if len(versions := rejects.filter(rejects["content_hash"].is_valid())) or len(usable):
                scored.keys.append(rowkeys.of(usable, with_ids(versions)))
        if len(usable):
            yield usable


def with_ids(versions: pa.Table) -> pa.Table:
    """Rejected rows from a file without ids get their content hashes, as scored ones do."""
    ids = pc.coalesce(versions["article_id"], versions["content_hash"])
    return versions.drop_columns("article_id").append_column("article_id", ids)


def text_columns(usable: pa.Table, run: OpenRun) -> pa.Table:
    others = dict.fromkeys(name for name in run.beside_text if name not in run.kept)
    return usable.select(["sequence", "text", *others])


def _unknown_words(usable: pa.Table, model: Model | None, expected_rows: float) -> Floats:
    """Each sampled text's share of words that the model has not met. NaN for the others."""
    shares = np.full(len(usable), np.nan)
    if model is None:
        return shares
    sampled = np.arange(0, len(usable), int(expected_rows // DRIFT_SAMPLE) + 1)[:DRIFT_SAMPLE]
    shares[sampled] = vocabulary.unknown_shares(
        usable["text"].take(sampled), model.vocabulary, model.head.reading
    )
    return shares


def score(shard: Shard, run: OpenRun) -> ScoredShard:
    models, settings, attempt = run.models(), run.settings, uuid.uuid4().hex
    scores, texts, rejects, row_keys = (Spool(run.scratch / f"{attempt}-{n}") for n in range(4))
    scored = ScoredShard(shard, scores, texts, rejects, row_keys)
    expected_rows = max(shard.rows / max(shard.share, 1e-9), 1)
    likely_drawn = 2 * run.sample_size / expected_rows
    parked = ["article_id", "content_hash", "source", "row", "updated", "sequence", *run.kept]
    parked += routes.inputs(settings.routing)
    rulebook = run.rulebook
    for usable in _articles(shard, run, scored):
        keys = strings.keys_of_hashes(usable["content_hash"])
        draws, is_suspect = (
            audit.draws(keys, settings.training.seed),
            run.suspects.among(usable, keys),
        )
        signed = signatures.blank(len(usable))
        columns = models.score(usable, signed) | rulebook.columns_for(rulebook.matches(usable))
        columns |= {name: usable[name] for name in parked if name not in columns}
        columns[SIGNATURE] = pa.Array.from_buffers(
            pa.binary(signatures.SIZE), len(signed), [None, pa.py_buffer(signed)]
        )
        columns[AUTHOR] = quotas.author_keys(usable, settings.input.author)
        columns |= {"draw": draws, IS_SUSPECT: is_suspect}
        columns[UNKNOWN_WORDS] = _unknown_words(usable, models.main, expected_rows)
        scores.append(pa.table(columns))
        likely = run.plan.likely_queued(
            columns["score"].to_numpy(zero_copy_only=False), expected_rows
        )
        likely |= rulebook.have_action(columns[DECIDING].to_numpy(), "review")
        likely |= is_suspect | (draws < likely_drawn)
        own = text_columns(usable, run)
        texts.append(own if likely.mean() > MOST_LIKELY else own.filter(likely))
    return scored


class Texts:
    """Gives a shard's texts back, for one table of its `scores` at a time and in order."""

    def __init__(self, scored: ScoredShard, run: OpenRun) -> None:
        self._scored, self._run = scored, run
        self._again = enumerate(_articles(scored.shard, run))

    def covering(self, index: int, scores: pa.Table, sequence: Ints) -> pa.Table:
        """Rows of the table `scores`, at `index`, that include those numbered in `sequence`. If
        the first pass guessed wrong and did not park them all, the shard is read again."""
        parked = self._scored.texts[index]
        if strings.among(sequence, parked["sequence"].to_numpy()).all():
            return parked
        usable = next((table for place, table in self._again if place == index), None)
        if usable is None or not usable["content_hash"].equals(scores["content_hash"]):
            raise TransientError("An input file changed while it was being scored. Run again.")
        return text_columns(usable, self._run)
