"""Removes articles' text for good."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.errors import InputError
from triage.features import strings
from triage.project import Project
from triage.records import Record
from triage.state import retention, snapshot
from triage.state.retention import Export
from triage.workspace import categories, files, models, reviews, runs
from triage.workspace.folder import Workspace


class EraseResult(Record):
    erased: list[str]
    in_no_run: list[str]
    exports: list[Export]  # that had them, and that the user has to delete
    models: list[str]  # that trained on them


def _models_with(workspace: Workspace, ids: pa.Array, contents: pa.Array) -> list[str]:
    folders = [
        *(workspace / "models" / one for one in models.ids(workspace)),
        *categories.folders(workspace),
    ]
    wanted = {"id_key": strings.keys(ids), "key": strings.keys_of_hashes(contents)}
    return [
        str(folder.relative_to(workspace.root))
        for folder in folders
        if any(
            np.isin(files.read_table(folder / "labels.parquet", [name])[0], keys).any()
            for name, keys in wanted.items()
        )
    ]


def _is_personal(column: str) -> bool:
    return column in ("text", "reasons") or tables.is_users(column)


def erase(project: Project, article_ids: Sequence[str]) -> EraseResult:
    """Remove the articles' text and columns, from identical copies too. The erasure is recorded
    first, so that if this is interrupted, running it again finishes the job."""
    workspace, ids = project.workspace, pa.array(list(dict.fromkeys(article_ids)), pa.string())
    if not workspace.root.is_dir():
        raise InputError(f"There is no workspace at {workspace.root}.")
    with workspace.lock("scoring"), workspace.lock(reviews.LOCK):
        with snapshot.opened(workspace, project.settings.review) as state:
            found = retention.traces(state, ids)
        reviews.add(workspace, reviews.ERASED, found.versions)
        contents = strings.whole(found.versions["content_hash"].drop_null())
        paths = runs.files_holding(workspace, (*tables.TEXT_TABLES, "scores"), found.sequences)
        paths += [reviews.path(workspace, reviews.BATCHES, number) for number in found.batches]
        for path in paths:
            theirs = pc.is_in(files.read_table(path, ["content_hash"])[0], contents)
            if pc.any(theirs).as_py():
                workspace.blank(path, _is_personal, theirs)
    unknown = found.versions.filter(found.versions["content_hash"].is_null())
    return EraseResult(
        erased=ids.to_pylist(),
        in_no_run=unknown["article_id"].to_pylist(),
        exports=found.exports,
        models=_models_with(workspace, ids, contents),
    )
