"""What a flow run shows in Prefect: its log, its progress, its artifacts and its alerts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from prefect import artifacts
from prefect.events import emit_event
from prefect.logging.handlers import APILogHandler

from triage import progress
from triage.dashboard.alerts import Alert
from triage.errors import without_cells
from triage.operations import dashboard
from triage.operations.pipeline import Chores
from triage.project import Project
from triage.settings import Settings
from triage.tables import ROUTES
from triage.workspace import models

SUMMARY_ROWS = ("run_id", "model_id", "rows", "scored", *ROUTES, "rejected", "unchanged")
QUEUE_COLUMNS = ["queue", "backlog", "handed_out", "expired", "days_of_work"]


class _ToPrefect(APILogHandler):
    def format(self, record: logging.LogRecord) -> str:
        return without_cells(super().format(record))

    def handleError(self, record: logging.LogRecord) -> None:
        """A line from a thread outside the flow run still reaches standard error."""


def _also_as_artifact(shown: progress.Display) -> progress.Display:
    @contextmanager
    def display(title: str) -> Iterator[progress.Report]:
        bar: UUID = artifacts.create_progress_artifact(0, description=title, _sync=True)  # type: ignore[call-arg,assignment]

        def update(share: float) -> None:
            artifacts.update_progress_artifact(bar, min(100 * share, 100), _sync=True)  # type: ignore[call-arg]

        now_and_then = progress.throttled(update)
        with shown(title) as report:

            def both(share: float) -> None:
                report(share)
                now_and_then(share)

            yield both
        update(1)

    return display


@contextmanager
def observed(settings: Settings) -> Iterator[None]:
    if not progress.log.handlers:  # started by a schedule or a worker, not by the command line
        progress.log_to(logging.StreamHandler(), timed=True)
    handler = _ToPrefect()
    progress.log.addHandler(handler)
    token = progress.display.set(_also_as_artifact(progress.display.get()))
    try:
        yield
    except Exception as error:
        alert(settings, Alert(measure="run_failed", message=f"The run failed: {error}"))
        raise
    finally:
        progress.display.reset(token)
        progress.log.removeHandler(handler)


def alert(settings: Settings, found: Alert) -> None:
    resource = {"prefect.resource.id": "triage.workspace", "triage.workspace": settings.workspace}
    payload = found.changed(message=without_cells(found.message)).plain()
    emit_event(f"triage.alert.{found.measure}", resource, payload=payload)


def _table(key: str, description: str, rows: list[dict[str, Any]]) -> None:
    artifacts.create_table_artifact(rows, f"triage-{key}", description, _sync=True)  # type: ignore[call-arg]


def publish(project: Project, result: Chores) -> None:
    for found in (*result.alerts, *result.problems):
        alert(project.settings, found)
    summary = result.plain()
    rows = [{"name": name, "value": summary.get(name)} for name in SUMMARY_ROWS]
    _table("summary", "What this run did", rows)
    queues = dashboard.table(project.workspace, "queues").select(QUEUE_COLUMNS)
    _table("queues", "Both queues, after this run", queues.to_pylist())
    live = (one.plain() for one in models.listing(project.workspace).models if one.live)
    rows = [{name: one[name] for name in ("model_id", *models.FIGURES)} for one in live]
    _table("model", "The live model", rows)
