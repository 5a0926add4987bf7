"""Categories: one yes/no model each."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from triage.errors import InputError
from triage.ingest.sources import Source
from triage.model import metrics
from triage.model.card import Card
from triage.model.model import Model
from triage.project import Project
from triage.records import Record
from triage.routing import goals
from triage.routing.routes import Thresholds
from triage.settings import LiveShares, Settings, label_key
from triage.training import train
from triage.training.labelled import Grading
from triage.workspace import categories, modelfiles

SEPARATORS = re.compile(r"[,;|\n，；、]")


class Category(Record):
    """With its figures on validation rows."""

    name: str
    threshold: float
    examples: int
    precision: float | None
    recall: float | None
    resampling: str
    trained_at: datetime
    path: Path | None = None


class Listing(Record):
    categories: list[Category]


class Removal(Record):
    removed: str


def grading(settings: Settings, name: str) -> Grading:
    """1 for a cell that holds the name, alone or in a list; 0 for any other, empty ones too."""
    if not name.strip():
        raise InputError("A category needs a name.")

    def holds(cell: str) -> float:
        parts = (part.strip(" \t\r[]{}'\"") for part in SEPARATORS.split(cell))
        return float(label_key(name) in map(label_key, (cell, *parts)))

    advice = "Set input.category in triage.toml."
    return Grading(settings.input.category, advice, holds, (f"in '{name}'", "not in it"))


def own_settings(settings: Settings) -> Settings:
    """The live shares of good and bad say nothing about a category."""
    training = settings.training.model_copy(update={"live_shares": LiveShares()})
    return settings.model_copy(update={"training": training})


def named(model: Model, name: str, threshold: float | None) -> Model:
    """Without a threshold, take the one with the best F2 on the validation rows. It favours
    recall, since a stronger category overrules a false claim and nothing makes up for a miss."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"A threshold is a number from 0 to 1, not {threshold}.")
    if threshold is None:
        curve = goals.curve(model.validation(), "high")
        f2 = curve.precision * curve.recall / (4 * curve.precision + curve.recall + 1e-12)
        threshold = float(curve.thresholds[f2.argmax()])
    figures = metrics.figures(model.validation(), Thresholds(threshold, threshold))
    card = model.card.changed(category=name.strip(), threshold=threshold, validation=figures)
    return replace(model, card=card)


def _described(card: Card) -> Category:
    claimed = card.validation.confirm_good
    return Category(
        name=card.category,
        threshold=card.threshold,
        examples=card.labels["good"],
        precision=claimed.precision,
        recall=claimed.recall,
        resampling=card.training.resampling,
        trained_at=card.trained_at,
    )


def add(project: Project, name: str, found: Sequence[Source], threshold: float | None) -> Category:
    own = replace(project, settings=own_settings(project.settings))
    model = train.from_files(own, found, grading(project.settings, name), verdicts=False)
    model = named(model, name, threshold)
    return _described(model.card).changed(path=categories.add(project.workspace, model, train.page))


def remove(project: Project, name: str) -> Removal:
    categories.remove(project.workspace, categories.known_as(project.workspace, name))
    return Removal(removed=name)


def listing(project: Project) -> Listing:
    cards = map(modelfiles.read_card, categories.folders(project.workspace))
    return Listing(categories=list(map(_described, cards)))
