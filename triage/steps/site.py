"""What every step starts from: the settings and their workspace."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from triage.errors import InputError
from triage.settings import Settings
from triage.workspace.folder import Workspace, now


@dataclass(frozen=True)
class Site:
    settings: Settings
    workspace: Workspace

    @classmethod
    def open(cls, settings: Settings, clock: Callable[[], datetime] = now) -> Self:
        workspace = Workspace(Path(settings.workspace).resolve(), clock)
        workspace.clear_leftovers()
        return cls(settings, workspace)

    def check_has_runs(self) -> None:
        if not (self.workspace / "runs").is_dir():
            raise InputError(
                f"There are no runs in {self.workspace.root}. Run `triage score` first."
            )
