"""From a training set to a calibrated model with its card. Touches no file and no clock."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from triage.compiled import Flags, Floats, Ints
from triage.errors import InputError
from triage.features import alphabet, phrases, signatures, strings, vocabulary
from triage.features.alphabet import NEWEST
from triage.features.columns import Layout
from triage.model import (
    burying,
    comparison,
    examples,
    false_alarms,
    homophones,
    insight,
    metrics,
    training,
)
from triage.model.card import Card, FalseAlarms
from triage.model.examples import Examples, Store
from triage.model.head import Head, Scorer
from triage.model.model import LABELS, Model, validation_rows
from triage.model.training import Trained
from triage.parallel import in_threads
from triage.progress import track
from triage.routing import goals
from triage.settings import Routing, Settings
from triage.training.training_set import TrainingSet
from triage.workspace.volume import Volume

SAMPLE_BATCHES, SAMPLE_TEXTS, SAMPLE_BYTES, SAMPLE_POINTS = 8, 4000, 4_000_000, 400


def features(settings: Settings, data: TrainingSet, store: Store) -> Examples:
    layout, count = Layout.fit(settings.features, data.numbers), len(data.articles)
    has_text = bool(settings.input.text)
    subwords = has_text and examples.wants_subwords(data.text_bytes, len(data.labels.keys))
    with track("Building features") as report:
        tables = phrases.ignoring(alphabet.load(NEWEST), settings.features.ignored)

        def encode(index: int) -> Any:
            report(index / count)
            return examples.encode(data.articles[index], layout, tables, subwords)

        return examples.gather(in_threads(encode, range(count)), store, layout, has_text, subwords)


def _some_texts(data: TrainingSet, wanted: Flags) -> tuple[list[str], Ints]:
    """Texts from all through the `wanted` rows of the labelled set, and their places."""
    articles, starts = data.articles, np.cumsum([0, *data.batch_rows])
    batches = np.unique(np.linspace(0, len(articles) - 1, SAMPLE_BATCHES).astype(int))
    texts, places = list[str](), []
    for index in batches:
        rows = np.flatnonzero(wanted[starts[index] : starts[index + 1]])
        column = articles[index]["text"].take(rows)
        step = len(batches) * max(len(column) / SAMPLE_TEXTS, column.nbytes / SAMPLE_BYTES)
        chosen = np.arange(0, len(column), int(step) + 1)
        texts += column.take(chosen).to_pylist()
        places.append(starts[index] + rows[chosen])
    return texts, np.concatenate(places)


def _some_points(data: TrainingSet, head: Head) -> list[list[float]]:
    """Rows to draw on the decision boundary of a model that has just two numeric columns."""
    if head.has_text or head.layout.features.categorical or data.numbers.num_columns != 2:
        return []
    points = np.column_stack([*data.numbers.columns, data.labels.grades])
    points = points[np.isfinite(points).all(axis=1)]
    return points[:: len(points) // SAMPLE_POINTS + 1].tolist()


def calibrated(
    settings: Settings, data: TrainingSet, encoded: Examples, *, every_fold: bool = False
) -> Trained:
    """Its head and its scores are on the training set's span."""
    labels = replace(data.labels, grades=data.span.stretched(data.labels.grades))
    with track("Training") as report:
        trained = training.train(encoded, labels, settings.training, report, every_fold=every_fold)
    head = replace(trained.head, span=data.span)
    return replace(trained, head=head, scores=data.span.scores(trained.scores))


def _false_alarms(data: TrainingSet, head: Head, scores: Floats, low: float) -> FalseAlarms | None:
    texts, rows = _some_texts(data, ~np.isnan(scores) & (data.labels.grades > 0))
    return false_alarms.find(head, pa.array(texts, pa.large_string()), scores[rows], low)


def fit(
    settings: Settings, data: TrainingSet, encoded: Examples, now: datetime, volume: Volume
) -> Model:
    """The card's figures are at the thresholds that runs of this `volume` would use."""
    labels, trained = data.labels, calibrated(settings, data, encoded)
    head, texts = trained.head, _some_texts(data, np.ones(len(labels.grades), bool))[0]
    if head.has_text and data.is_graded and data.span.lowest == 0:
        unseen, rows = _some_texts(data, trained.unseen)
        trial = homophones.added(trained.trial, texts)
        rule = burying.choose(trial, unseen, labels.grades[rows], settings.training.seed)
        head = replace(homophones.added(head, texts), passages=rule)
    known, unknown = vocabulary.learn(pa.array(texts, pa.string()), head.reading)
    weights = (head.text_weights, head.column_weights, head.length_weights + head.bias)
    fingerprint = xxhash.xxh3_64(b"".join(part.tobytes() for part in weights)).hexdigest()[:8]
    table = pa.table(
        [labels.keys, data.id_keys, labels.grades, labels.weights, trained.scores], schema=LABELS
    )
    validation = validation_rows(table)
    try:
        routing = goals.as_shares(settings.routing, *volume)
        thresholds = goals.thresholds_for(validation.scores, routing, validation)
    except InputError:  # a goal out of reach stops scoring, and should not lose the model
        thresholds = goals.thresholds_for(validation.scores, Routing(), validation)
    card = Card(
        model_id=fingerprint,
        fingerprint=fingerprint,
        trained_at=now,
        labels=data.counts,
        from_verdicts=data.from_verdicts,
        corrected=int(data.corrected.sum()),
        skipped=data.skipped,
        text_columns=list(settings.input.text),
        live_shares=settings.training.live_shares.model_dump(exclude_none=True),
        training=trained.choices,
        words=insight.strongest_words(head, texts),
        unknown_words=unknown,
        points=_some_points(data, head),
        validation=metrics.figures(validation, thresholds, data.span),
        false_alarms=_false_alarms(data, head, trained.scores, thresholds.low)
        if data.is_graded
        else None,
        files=[],
        settings=None,
        last_verdicts=0,
    )
    signed = signatures.blank(len(texts))
    Scorer([head]).text_logits(strings.buffers(pa.array(texts, pa.large_string())), signed)
    return Model(head, card, table, known, signed)


def compared(model: Model, rival: Model, data: TrainingSet, settings: Settings) -> Model:
    """The model, with its comparison against `rival` in its card."""
    ours, theirs = settings.features, rival.head.layout.features
    scores = np.full(len(data.labels.keys), np.nan)
    if {*theirs.numeric} <= {*ours.numeric} and {*theirs.categorical} <= {*ours.categorical}:
        scorer, fresh = Scorer([rival.head]), comparison.fresh_rows(rival, model)
        parts = in_threads(scorer.scores, filter(len, examples.rows_where(data.articles, fresh)))
        scores[fresh] = np.concatenate([np.empty((0, 1)), *parts])[:, 0]
    found = comparison.compare(rival, model, scores, settings.training.live_shares, data.corrected)
    return replace(model, card=model.card.changed(comparison=found))
