"""The workspace's models, and which of them is live."""

from dataclasses import replace
from typing import Any

from triage.errors import InputError
from triage.model.model import Model
from triage.workspace import files, modelfiles
from triage.workspace.folder import Workspace, next_number


def ids(workspace: Workspace) -> list[str]:
    return workspace.names("models")


def card(workspace: Workspace, model_id: str) -> dict[str, Any]:
    return modelfiles.read_card(workspace / "models" / model_id)


def load(workspace: Workspace, model_id: str) -> Model:
    return modelfiles.read(workspace / "models" / model_id)


def live_id(workspace: Workspace) -> str | None:
    return next(reversed(ids(workspace)), None)


def live(workspace: Workspace) -> Model:
    model_id = live_id(workspace)
    if model_id is None:
        raise InputError(f"There is no model in {workspace.root}. Run `triage train FILE` first.")
    return load(workspace, model_id)


def add(workspace: Workspace, model: Model, page: modelfiles.Page) -> Model:
    with workspace.lock("changing models"), workspace.scratch() as scratch:
        model_id = f"{next_number(ids(workspace)):05}-{model.card['fingerprint']}"
        model = replace(model, card=model.card | {"model_id": model_id})
        modelfiles.write(model, scratch / "model", page)
        files.commit(scratch / "model", workspace / "models" / model_id)
    return model
