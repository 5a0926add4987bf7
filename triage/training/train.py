"""From labelled rows to a calibrated model: ingest, features, train."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from triage import tables
from triage.compiled import Floats, Hashes
from triage.errors import InputError
from triage.features import strings, vocabulary
from triage.features.columns import Layout
from triage.ingest import sources
from triage.ingest.articles import ArticleSpec, Erased
from triage.ingest.sources import Source
from triage.ingest.spool import Spool
from triage.model import calibration, comparison, examples, insight, metrics, training
from triage.model.examples import Examples, Store
from triage.model.head import Head, Scorer
from triage.model.model import LABELS, Model
from triage.model.training import Labels
from triage.parallel import in_threads
from triage.progress import track
from triage.project import Project
from triage.routing import goals
from triage.routing.routes import Thresholds
from triage.settings import GRADES, Routing, Settings
from triage.training import labelled, verdict_labels
from triage.training.labelled import Grading
from triage.workspace import models, reviews

LEAST_LABELS = 5  # different articles, of good and of bad
SAMPLE_BATCHES, SAMPLE_TEXTS, SAMPLE_BYTES, SAMPLE_POINTS = 8, 4000, 4_000_000, 400


@dataclass(frozen=True, eq=False)
class Labelled:
    articles: Store
    labels: Labels
    id_keys: Hashes
    numbers: pa.Table  # the numeric columns
    text_bytes: int
    counts: dict[str, Any]


def ingest(
    settings: Settings,
    rows: Callable[[ArticleSpec], Iterable[pa.Table]],
    grading: Grading,
    store: Store,
    reviewed: Callable[[ArticleSpec], Iterable[tuple[pa.Table, Floats, Floats]]] = lambda spec: (),
    erased: Erased | None = None,
) -> Labelled:
    """`rows` yields the labelled rows, and `reviewed` further articles, grades and weights."""
    features = settings.features
    spec = labelled.spec_for(settings, features, bool(settings.input.text), grading)
    spec = replace(spec, erased=erased)
    numeric = [tables.parsed(name) for name in features.numeric]
    inputs = ["text", *numeric, *map(tables.carried, features.categorical)]
    parts, numbers, sizes = [(*[np.empty(0, np.uint64)] * 2, np.empty(0), np.empty(0))], [], []

    def take(articles: pa.Table, grades: Floats, weights: Floats) -> None:
        store.append(articles.select(inputs))
        keys = strings.keys_of_hashes(articles["content_hash"])
        parts.append((keys, strings.keys(articles["article_id"]), grades, weights))
        numbers.append(articles.select(numeric))
        sizes.append(articles["text"].nbytes)

    for articles, grades in labelled.graded(rows(spec), spec, grading):
        take(articles, grades, np.ones(len(grades)))
    from_files = sum(len(part[0]) for part in parts)
    for batch in reviewed(spec):
        take(*batch)
    keys, id_keys, grades, weights = map(np.concatenate, zip(*parts, strict=True))
    _check_enough(keys[weights > 0], grades[weights > 0], grading)
    counts = {
        "labels": {name: int((grades == grade).sum()) for name, grade in GRADES.items()},
        "from_verdicts": len(keys) - from_files,
        "skipped": dict(grading.skipped),
    }
    weights = calibration.at_live_shares(grades, weights, settings.training.live_shares)
    return Labelled(
        store, Labels(keys, grades, weights), id_keys, pa.concat_tables(numbers), sum(sizes), counts
    )


def _check_enough(keys: Any, grades: Floats, grading: Grading) -> None:
    counts = {name: len(np.unique(keys[grades == grade])) for name, grade in GRADES.items()}
    if min(counts["good"], counts["bad"]) < LEAST_LABELS:
        yes, no = grading.names
        names = {"good": yes, "bad": no}
        shown = {
            names.get(name, name): n for name, n in counts.items() if yes == "good" or name in names
        }
        found = ", ".join(f"{count:,} {name}" for name, count in shown.items())
        raise InputError(
            f"Too few labels in column '{grading.column}': {found}, counting identical articles "
            f"once (it holds {labelled.counted(grading.seen)}). Training needs at least "
            f"{LEAST_LABELS} {yes} and {LEAST_LABELS} {no}, and does well from hundreds of each."
        )


def features(settings: Settings, data: Labelled, store: Store) -> Examples:
    layout, count = Layout.fit(settings.features, data.numbers), len(data.articles)
    has_text = bool(settings.input.text)
    subwords = has_text and examples.wants_subwords(data.text_bytes, len(data.labels.keys))
    with track("Building features") as report:

        def encode(index: int) -> Any:
            report(index / count)
            return examples.encode(data.articles[index], layout, subwords)

        return examples.gather(in_threads(encode, range(count)), store, layout, has_text, subwords)


def _some_texts(articles: Store) -> list[str]:
    """Texts from all through the labelled set."""
    batches = np.unique(np.linspace(0, len(articles) - 1, SAMPLE_BATCHES).astype(int))
    texts: list[str] = []
    for index in batches:
        column = articles[index]["text"]
        step = len(batches) * max(len(column) / SAMPLE_TEXTS, column.nbytes / SAMPLE_BYTES)
        texts += column.take(np.arange(0, len(column), int(step) + 1)).to_pylist()
    return texts


def _some_points(data: Labelled, head: Head) -> list[list[float]]:
    """Rows to draw on the decision boundary of a model that has just two numeric columns."""
    if head.has_text or head.layout.features.categorical or data.numbers.num_columns != 2:
        return []
    points = np.column_stack([*data.numbers.columns, data.labels.grades])
    points = points[np.isfinite(points).all(axis=1)]
    return points[:: len(points) // SAMPLE_POINTS + 1].tolist()


def page(model: Model) -> str:
    from triage.pages import card  # matplotlib is slow to import

    return card.page(model)


def fit(settings: Settings, data: Labelled, encoded: Examples, now: datetime) -> Model:
    labels = data.labels
    with track("Training") as report:
        trained = training.train(encoded, labels, settings.training, report)
    head, texts = trained.head, _some_texts(data.articles)
    known, unknown = vocabulary.learn(pa.array(texts, pa.string()))
    weights = (head.text_weights, head.column_weights, head.length_weights + head.bias)
    fingerprint = xxhash.xxh3_64(b"".join(part.tobytes() for part in weights)).hexdigest()[:8]
    card = {"model_id": fingerprint, "fingerprint": fingerprint, "trained_at": now} | data.counts
    card |= {
        "text_columns": settings.input.text,
        "live_shares": settings.training.live_shares.model_dump(exclude_none=True),
        "training": trained.record,
        "words": insight.strongest_words(head, texts),
        "unknown_words": unknown,
        "points": _some_points(data, head),
    }
    table = pa.table(
        [labels.keys, data.id_keys, labels.grades, labels.weights, trained.scores], schema=LABELS
    )
    model = Model(head, card, table, known)
    try:
        thresholds = thresholds_on(model, settings.routing, model.validation()[0])
    except InputError:  # a goal out of reach stops scoring, and should not lose the model
        thresholds = thresholds_on(model, Routing(), model.validation()[0])
    figures = metrics.figures(*model.validation(), thresholds.low, thresholds.high)
    return replace(model, card=card | {"validation": figures})


def thresholds_on(model: Model, routing: Routing, scores: Floats) -> Thresholds:
    """The thresholds that a run of just these scores would use."""
    return goals.ends(routing, model).settle([scores], len(scores))


@dataclass(frozen=True)
class Stages:
    """A flow passes its tasks in place of these."""

    ingest: Callable[..., Labelled] = ingest
    features: Callable[..., Examples] = features
    fit: Callable[..., Model] = fit


DIRECT = Stages()


def _compared(model: Model, rival: Model, data: Labelled, settings: Settings) -> Model:
    ours, theirs = settings.features, rival.head.layout.features
    scores = np.full(len(data.labels.keys), np.nan)
    if {*theirs.numeric} <= {*ours.numeric} and {*theirs.categorical} <= {*ours.categorical}:
        scorer = Scorer([rival.head])
        parts = in_threads(lambda n: scorer.scores(data.articles[n]), range(len(data.articles)))
        scores = np.concatenate(list(parts))[:, 0]
    found = comparison.compare(rival, model, scores, settings.training.live_shares)
    return replace(model, card=model.card | {"comparison": found})


def from_files(
    project: Project,
    found: Sequence[Source],
    grading: Grading,
    stages: Stages = DIRECT,
    *,
    verdicts: bool = True,
    rival: Model | None = None,
) -> Model:
    """Train a model, without saving it, and compare it with any `rival`."""
    settings, last_verdicts = (
        project.settings,
        reviews.upcoming(project.workspace, reviews.VERDICTS) - 1,
    )
    with project.workspace.scratch() as scratch:
        reviewed = partial(verdict_labels.from_verdicts, project) if verdicts else lambda spec: ()
        rows, texts = partial(labelled.rows_of, found), Spool(scratch / "articles")
        data = stages.ingest(settings, rows, grading, texts, reviewed, project.erased())
        encoded = stages.features(settings, data, Spool(scratch / "features"))
        model = stages.fit(settings, data, encoded, project.workspace.clock())
        if rival:
            model = _compared(model, rival, data, settings)
    origin = {"files": [one.record() for one in found], "settings": settings_digest(settings)}
    return replace(model, card=model.card | origin | {"last_verdicts": last_verdicts})


def settings_digest(settings: Settings) -> str:
    """Changes when a setting that shapes the model does."""
    shaping = {"input": {"text", "label"}, "labels": True, "features": True, "training": True}
    return xxhash.xxh3_64_hexdigest(settings.model_dump_json(include=shaping).encode())  # type: ignore[arg-type]


def train(
    project: Project,
    found: Sequence[Source],
    stages: Stages = DIRECT,
    *,
    only_if_no_worse: bool = False,
) -> dict[str, Any]:
    """Train, save and make live. Returns the card."""
    rival = (
        models.live(project.workspace)
        if only_if_no_worse and models.ids(project.workspace)
        else None
    )
    model = from_files(project, found, labelled.by_label(project.settings), stages, rival=rival)
    model = models.add(project.workspace, model, page)
    return model.card | {"path": project.workspace / "models" / model.id}


def find(project: Project, places: Sequence[str]) -> list[Source]:
    if not places:
        raise InputError("Name a file of labelled articles.")
    return sources.find(places, project.workspace.root)
