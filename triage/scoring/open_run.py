"""A run that is being built: all that a worker needs to score and route one of its shards."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

import pyarrow as pa

from triage import tables
from triage.ingest.articles import ArticleSpec
from triage.project import Project
from triage.routing import audit, goals
from triage.routing.quotas import ThresholdPlan
from triage.routing.routes import NO_QUEUES
from triage.routing.rules import Rulebook
from triage.scoring import modelset, pacing
from triage.scoring.modelset import ModelSet
from triage.settings import Settings
from triage.state import suspects
from triage.state.suspects import Suspects
from triage.workspace import categories, modelfiles, models, runs

_loading = threading.Lock()


@dataclass(frozen=True)
class OpenRun:
    run_id: str
    started_at: datetime
    settings: Settings
    model_folder: Path | None  # None before there is a model
    category_folders: Sequence[Path]
    spec: ArticleSpec
    plan: ThresholdPlan
    rulebook: Rulebook
    suspects: Suspects
    scratch: Path

    @classmethod
    def begin(cls, project: Project, rulebook: Rulebook, scratch: Path) -> Self:
        """With the models that are live now. Hold the scoring lock."""
        workspace, settings = project.workspace, project.settings
        started, main = workspace.clock(), models.live(workspace) if models.ids(workspace) else None
        spec = modelset.of(main, categories.load(workspace)).spec(settings)
        return cls(
            runs.new_id(workspace, started),
            started,
            settings,
            workspace / "models" / main.id if main else None,
            categories.folders(workspace),
            replace(spec, erased=project.erased()),
            goals.plan(pacing.for_next_run(project), main.validation())
            if main
            else ThresholdPlan(NO_QUEUES.low, NO_QUEUES.high),
            rulebook,
            suspects.load(workspace, settings.review),
            scratch,
        )

    def models(self) -> ModelSet:
        with _loading:
            main = modelfiles.read(self.model_folder) if self.model_folder else None
            return modelset.of(main, tuple(map(modelfiles.read, self.category_folders)))

    @property
    def model_id(self) -> str | None:
        return self.model_folder.name if self.model_folder else None

    @property
    def sample_size(self) -> int:
        """Without a model, whole batches are drawn at random."""
        review = self.settings.review
        return audit.size(review.capacity * (review.audit_share if self.model_folder else 1))

    @property
    def built(self) -> Path:
        """The folder that is committed as the run."""
        return self.scratch / "run"

    @property
    def kept(self) -> list[str]:
        """The user's columns in `scores`."""
        return list(dict.fromkeys(map(tables.carried, self.settings.input.kept)))

    @property
    def beside_text(self) -> list[str]:
        """The user's columns in a table with text, from which a model can score the row again."""
        numeric = [name for name in self.spec.numeric if name in self.spec.features]
        return [*map(tables.carried, self.spec.carried), *map(tables.parsed, numeric)]

    def schema(self, table: str) -> pa.Schema:
        if table == tables.UNSCORED:
            return tables.SIGHTINGS
        users = self.beside_text if table in tables.TEXT_TABLES else self.kept
        return tables.with_users(tables.RUN_TABLES[table], () if table == "rejected" else users)
