"""Retraining without anyone watching."""

from collections.abc import Sequence
from datetime import timedelta

from triage.errors import InputError
from triage.features.alphabet import NEWEST
from triage.ingest import listing
from triage.ingest.sources import Source
from triage.progress import log
from triage.project import Project
from triage.runner import DIRECT, Runner
from triage.training import train, verdict_labels
from triage.training.train import TrainResult
from triage.workspace import models, reviews

BETWEEN_TRAININGS = timedelta(days=1)  # for verdicts alone


def _labelled(project: Project) -> Sequence[Source] | None:
    """The labelled files, if there is reason to train. There may be none, but verdicts."""
    workspace = project.workspace
    found = listing.find(project.settings.input.labelled, workspace.root, missing_ok=True)
    if not (known := models.ids(workspace)):
        return found if found or not verdict_labels.still_needed(project) else None
    card = models.card(workspace, known[-1])
    if not found and not card.is_from_verdicts_alone:
        return None
    records = card.files
    # In order and by content, so that moving the files is no change.
    same = len(records) == len(found) and all(map(Source.matches, found, records))
    is_outdated = card.head is not None and card.head.reading != NEWEST
    if is_outdated or not same or card.settings != train.settings_digest(project.settings):
        return found
    verdicts = reviews.last(workspace, reviews.VERDICTS) > card.last_verdicts
    # An hour's slack, or a daily schedule would miss every other day by its training time.
    rested = abs(workspace.clock() - card.trained_at) >= BETWEEN_TRAININGS - timedelta(hours=1)
    return found if verdicts and rested else None


def is_due(project: Project) -> bool:
    try:
        return _labelled(project) is not None
    except InputError:
        return True  # so that the run reports it


def labels_needed(project: Project) -> int | None:
    """For the first model. None if there is one."""
    return None if models.ids(project.workspace) else verdict_labels.still_needed(project)


def retrain(project: Project, runner: Runner = DIRECT) -> TrainResult | None:
    """Returns the new model's card, if one was due. It goes live only if it is no worse."""
    found = _labelled(project)
    if found is None:
        return None
    card = train.train(project, found, runner, only_if_no_worse=True)
    if card.kept_aside:
        log.warning("Model %s is kept aside: %s.", card.model_id, card.kept_aside)
    else:
        log.info("Model %s is live.", card.model_id)
    return card
