"""The workspace's models, and which of them is live.

A model that goes live when it is trained says so in its own card, so that one rename both saves
it and makes it live. live.json records only the last promotion or rollback.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from triage.errors import InputError, listed
from triage.model.card import Card, Comparison
from triage.model.model import Model
from triage.records import Record
from triage.workspace import files, modelfiles
from triage.workspace.folder import Workspace, next_number

LOCK = "changing models"
CHOICE = "live.json"
WITHOUT_LABELS = (
    "If you have none, set input.articles and run `triage run`: it hands out a sample to label, "
    "and trains when the verdicts are in."
)


class Choice(Record):
    """live.json."""

    succession: list[str]  # the models that had been live, the chosen one last
    pinned: bool
    newest: str  # the last model that there was at the time


class LiveModel(Record):
    model_id: str
    pinned: bool


class Headline(Record):
    """A model's main figures, on its validation rows. None if its card is damaged."""

    log_loss: float | None
    roc_auc: float | None
    average_precision_good: float | None
    average_precision_bad: float | None
    calibration_error: float | None


FIGURES = tuple(Headline.model_fields)


class Listed(Headline):
    model_id: str
    live: bool
    pinned: bool
    trained_at: datetime | None
    kept_aside: str | None
    labels: int | None
    comparison: Comparison | None  # with the model that was live, on the same rows


class Listing(Record):
    models: list[Listed]


def ids(workspace: Workspace) -> list[str]:
    return workspace.names("models")


def card(workspace: Workspace, model_id: str) -> Card:
    return modelfiles.read_card(workspace / "models" / model_id)


def load(workspace: Workspace, model_id: str) -> Model:
    return modelfiles.read(workspace / "models" / model_id)


def _choice(workspace: Workspace) -> Choice:
    if (workspace / CHOICE).exists():
        return files.read_record(Choice, workspace / CHOICE)
    return Choice(succession=[], pinned=False, newest="")


def _went_live(workspace: Workspace, model_id: str) -> bool:
    with suppress(InputError):  # a damaged model must be refused when it is loaded, not passed over
        return not card(workspace, model_id).kept_aside
    return True


def _succession(workspace: Workspace) -> list[str]:
    """The models that have been live and were not rolled back, the present one last."""
    choice = _choice(workspace)
    later = (model_id for model_id in ids(workspace) if model_id > choice.newest)
    return choice.succession + [model_id for model_id in later if _went_live(workspace, model_id)]


def full_id(workspace: Workspace, name: str) -> str:
    """Of the model with this id or number."""
    for one in ids(workspace):
        if name.zfill(5) in (one, one.partition("-")[0]):
            return one
    raise InputError(f"There is no model '{name}' (there are: {listed(ids(workspace)[::-1])}).")


def live_id(workspace: Workspace) -> str | None:
    return next(reversed(_succession(workspace)), None)


def none_yet(workspace: Workspace) -> InputError:
    if workspace.names("runs"):
        return InputError(
            f"There is no model in {workspace.root} yet. `triage run` trains one when enough "
            "verdicts are in, and says how many it needs. Or run `triage train FILE`."
        )
    return InputError(
        f"There is no model in {workspace.root}. Run `triage train FILE` on labelled articles. "
        + WITHOUT_LABELS
    )


def live(workspace: Workspace) -> Model:
    model_id = live_id(workspace)
    if model_id is None:
        raise none_yet(workspace)
    return load(workspace, model_id)


def add(
    workspace: Workspace, model: Model, page: modelfiles.Page, *, only_if_no_worse: bool = False
) -> Model:
    """Save the model. It goes live unless a pin, or if asked its comparison, speaks against it."""
    with workspace.lock(LOCK), workspace.scratch() as scratch:
        reason = model.card.comparison.worse if model.card.comparison and only_if_no_worse else None
        if _choice(workspace).pinned:
            reason = f"a rollback has pinned {live_id(workspace)}"
        model_id = f"{next_number(ids(workspace)):05}-{model.card.fingerprint}"
        model = replace(model, card=model.card.changed(model_id=model_id, kept_aside=reason))
        modelfiles.write(model, scratch / "model", page)
        files.commit(scratch / "model", workspace / "models" / model_id)
    return model


def _choose(workspace: Workspace, succession: list[str], pinned: bool) -> LiveModel:
    load(workspace, succession[-1])
    choice = Choice(succession=succession, pinned=pinned, newest=ids(workspace)[-1])
    with workspace.replacing(CHOICE) as draft:
        files.write_json(choice.plain(), draft)
    return LiveModel(model_id=succession[-1], pinned=pinned)


def promote(workspace: Workspace, name: str) -> LiveModel:
    """Make a model live, by its id or its number, and lift any pin."""
    with workspace.lock(LOCK):
        chosen = full_id(workspace, name)
        others = [one for one in _succession(workspace) if one != chosen]
        return _choose(workspace, [*others, chosen], False)


def rollback(workspace: Workspace) -> LiveModel:
    """Go back to the model that was live before this one, and pin it."""
    with workspace.lock(LOCK):
        earlier = _succession(workspace)[:-1]
        if not earlier:
            raise InputError("No model was live before this one, so there is none to go back to.")
        return _choose(workspace, earlier, True)


def listing(workspace: Workspace) -> Listing:
    current, pinned = live_id(workspace), _choice(workspace).pinned

    def row(model_id: str) -> Listed:
        found = None
        with suppress(InputError):
            found = card(workspace, model_id)
        return Listed(
            model_id=model_id,
            live=model_id == current,
            pinned=pinned and model_id == current,
            trained_at=found.trained_at if found else None,
            kept_aside=found.kept_aside if found else "it is damaged",
            labels=sum(found.labels.values()) if found else None,
            comparison=found.comparison if found else None,
            **{name: getattr(found.validation, name) if found else None for name in FIGURES},
        )

    return Listing(models=list(map(row, ids(workspace))))
