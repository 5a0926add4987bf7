"""The categories' models. They are kept apart from the main models, and outlive them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from triage.errors import InputError, listed
from triage.model.model import Model
from triage.workspace import files, modelfiles
from triage.workspace.folder import Workspace, next_number

FOLDER = "categories"


def key(name: str) -> str:
    """The form in which categories' names are compared."""
    return name.strip().casefold()


def among(names: Iterable[str], name: str) -> str:
    """The category's own spelling of `name`. Raises InputError if there is no such category."""
    known = {key(one): one for one in names}
    if key(name) not in known:
        raise InputError(f"There is no category '{name}' (there are: {listed(known.values())}).")
    return known[key(name)]


def _all(workspace: Workspace) -> list[tuple[str, Path]]:
    paths = (workspace / FOLDER / name for name in workspace.names(FOLDER))
    return [(modelfiles.read_card(path).category, path) for path in paths]


def folders(workspace: Workspace) -> list[Path]:
    """In the order of their names. Of two models for one name, the later counts."""
    latest = {key(name): path for name, path in _all(workspace)}
    return [path for _, path in sorted(latest.items())]


def load(workspace: Workspace) -> tuple[Model, ...]:
    return tuple(map(modelfiles.read, folders(workspace)))


def _named(workspace: Workspace, name: str) -> list[Path]:
    return [path for known, path in _all(workspace) if key(known) == key(name)]


def add(workspace: Workspace, model: Model, page: modelfiles.Page) -> Path:
    # A run reads its models' folders as it goes, so none is removed while one is under way.
    with workspace.lock("scoring"), workspace.scratch() as scratch:
        older = _named(workspace, model.card.category)
        model_id = f"{next_number(workspace.names(FOLDER)):05}-{model.card.fingerprint}"
        modelfiles.write(
            replace(model, card=model.card.changed(model_id=model_id)), scratch / "new", page
        )
        files.commit(scratch / "new", workspace / FOLDER / model_id)
        for path in older:
            files.retire(path, scratch)
    return workspace / FOLDER / model_id


def known_as(workspace: Workspace, name: str) -> str:
    return among((known for known, _ in _all(workspace)), name)


def remove(workspace: Workspace, name: str) -> None:
    """Does nothing if there is no such category."""
    with workspace.lock("scoring"), workspace.scratch() as scratch:
        for path in _named(workspace, name):
            files.retire(path, scratch)
