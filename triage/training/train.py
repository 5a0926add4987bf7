"""One training, in order: ingest the labels, build features, train, compare, save."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import xxhash

from triage.ingest.sources import Source
from triage.ingest.spool import Spool
from triage.model.card import Card
from triage.model.model import Model
from triage.project import Project
from triage.runner import DIRECT, Runner
from triage.settings import Files, Settings
from triage.training import fitting, labelled, training_set, verdict_labels
from triage.training.labelled import Grading, Rows
from triage.workspace import models, reviews, volume
from triage.workspace.folder import now
from triage.workspace.volume import Volume


class TrainResult(Card):
    path: Path


def page(model: Model) -> str:
    from triage.pages import card  # matplotlib is slow to import

    return card.page(model)


def settings_digest(settings: Settings) -> str:
    """Changes when a setting does that shapes the model, or how its labelled files are read."""
    reading = (*Files.model_fields, "decimal")
    given = {name for name in reading if getattr(settings.input, name) is not None}
    shaping = {
        "input": {"text", "label", *given},
        "labels": True,
        "features": True,
        "training": True,
    }
    return xxhash.xxh3_64_hexdigest(settings.model_dump_json(include=shaping).encode())  # type: ignore[arg-type]


def in_memory(settings: Settings, rows: Rows, grading: Grading) -> Model:
    """Train a model without a workspace."""
    data = training_set.gather(settings, rows, grading, [])
    return fitting.fit(
        settings, data, fitting.features(settings, data, []), now(), Volume(None, None)
    )


def from_files(
    project: Project,
    found: Sequence[Source],
    grading: Grading,
    runner: Runner = DIRECT,
    *,
    verdicts: bool = True,
    rival: Model | None = None,
) -> Model:
    """Train a model, without saving it, and compare it with any `rival`."""
    settings, workspace = project.settings, project.workspace
    last_verdicts = reviews.last(workspace, reviews.VERDICTS)
    rows, usual = partial(labelled.rows_of, found), volume.recent(workspace)
    reviewed = verdict_labels.reviewed(project, grading.skipped) if verdicts else ()
    with workspace.scratch() as scratch:
        texts, features = Spool(scratch / "articles"), Spool(scratch / "features")
        data = runner.step(
            "ingest labels",
            lambda: training_set.gather(settings, rows, grading, texts, reviewed, project.erased()),
        )
        encoded = runner.step("features", lambda: fitting.features(settings, data, features))
        model = runner.step(
            "train", lambda: fitting.fit(settings, data, encoded, workspace.clock(), usual)
        )
        if rival:
            model = fitting.compared(model, rival, data, settings)
    card = model.card.changed(
        files=[one.record() for one in found],
        settings=settings_digest(settings),
        last_verdicts=last_verdicts,
    )
    return replace(model, card=card)


def train(
    project: Project,
    found: Sequence[Source],
    runner: Runner = DIRECT,
    *,
    only_if_no_worse: bool = False,
) -> TrainResult:
    """Train, save and make live."""
    workspace = project.workspace
    rival = models.live(workspace) if only_if_no_worse and models.ids(workspace) else None
    model = from_files(project, found, labelled.by_label(project.settings), runner, rival=rival)
    model = models.add(workspace, model, page)
    return TrainResult(**model.card.fields(), path=workspace / "models" / model.id)
