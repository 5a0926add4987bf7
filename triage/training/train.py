"""One training, in order: ingest the labels, build features, train, compare, save."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import xxhash

from triage.errors import InputError
from triage.ingest import lists
from triage.ingest.sources import Source
from triage.ingest.spool import Spool
from triage.model.card import Card
from triage.model.examples import Examples
from triage.model.model import Model
from triage.project import Project
from triage.runner import DIRECT, Runner
from triage.settings import Files, Settings
from triage.training import fitting, labelled, training_set, verdict_labels
from triage.training.labelled import Grading, Rows
from triage.training.training_set import TrainingSet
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
    shaping: Any = {
        "input": {"text", "label", *given},
        "labels": True,
        "features": True,
        "training": True,
    }
    return xxhash.xxh3_64_hexdigest(
        lists.with_ignored(settings).model_dump_json(include=shaping).encode()
    )


def in_memory(settings: Settings, rows: Rows, grading: Grading) -> Model:
    """Train a model without a workspace."""
    settings = lists.with_ignored(settings)
    data = training_set.gather(settings, rows, grading, [])
    return fitting.fit(
        settings, data, fitting.features(settings, data, []), now(), Volume(None, None)
    )


@contextmanager
def prepared(
    project: Project,
    found: Sequence[Source],
    grading: Grading,
    runner: Runner = DIRECT,
    *,
    verdicts: bool = True,
) -> Iterator[tuple[Settings, TrainingSet, Examples]]:
    """The settings with their lists read, the training set, and its features."""
    settings, rows = lists.with_ignored(project.settings), partial(labelled.rows_of, found)
    reviewed = verdict_labels.reviewed(project, grading.skipped) if verdicts else ()
    corrections = verdict_labels.corrections(project) if verdicts else {}
    with project.workspace.scratch() as scratch:
        texts, features = Spool(scratch / "articles"), Spool(scratch / "features")
        given = (settings, rows, grading, texts, reviewed, project.erased(), corrections)
        data = runner.step("ingest labels", lambda: training_set.gather(*given))
        yield (
            settings,
            data,
            runner.step("features", lambda: fitting.features(settings, data, features)),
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
    workspace = project.workspace
    last_verdicts, usual = reviews.last(workspace, reviews.VERDICTS), volume.recent(workspace)
    with prepared(project, found, grading, runner, verdicts=verdicts) as (settings, data, encoded):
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
    """Train on the files and the verdicts, save and make live. Verdicts alone never replace a
    better model that had other labels."""
    workspace, rival = project.workspace, None
    if not found and not reviews.paths(workspace, reviews.VERDICTS):
        advice = (
            "No verdicts are imported yet; `triage run` takes those in the inbox."
            if project.has_runs()
            else models.WITHOUT_LABELS
        )
        raise InputError(f"Name a file of labelled articles. {advice}")
    if models.ids(workspace):
        # Training again is how a damaged model is replaced.
        with nullcontext() if only_if_no_worse else suppress(InputError):
            rival = models.live(workspace)
    only_if_no_worse |= not found and rival is not None and not rival.card.is_from_verdicts_alone
    model = from_files(project, found, labelled.by_label(project.settings), runner, rival=rival)
    model = models.add(workspace, model, page, only_if_no_worse=only_if_no_worse)
    return TrainResult(**model.card.fields(), path=workspace / "models" / model.id)
