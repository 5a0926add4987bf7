"""A project is the settings and their workspace. Every job starts from one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np

from triage import parallel
from triage.errors import InputError
from triage.features import strings
from triage.ingest.articles import Erased
from triage.settings import Settings
from triage.workspace import reviews
from triage.workspace.folder import Workspace, now


@dataclass(frozen=True)
class Project:
    settings: Settings
    workspace: Workspace

    @classmethod
    def open(cls, settings: Settings, clock: Callable[[], datetime] = now) -> Self:
        parallel.cap(settings.threads)
        workspace = Workspace(Path(settings.workspace).resolve(), clock)
        workspace.clear_leftovers()
        return cls(settings, workspace)

    def has_runs(self) -> bool:
        return (self.workspace / "runs").is_dir()

    def has_batches(self) -> bool:
        return bool(reviews.paths(self.workspace, reviews.BATCHES))

    def check_has_runs(self) -> None:
        if not self.has_runs():
            raise InputError(
                f"There are no runs in {self.workspace.root}. Run `triage score` first."
            )

    def erased(self) -> Erased | None:
        if not len(table := reviews.erasures(self.workspace)):
            return None
        contents = strings.keys_of_hashes(table["content_hash"].drop_null())
        return Erased(np.unique(strings.keys(table["article_id"])), np.unique(contents))
