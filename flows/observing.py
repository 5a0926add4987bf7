"""What a flow run shows in Prefect: its log, its progress, its artifacts and its alerts."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import artifacts
from prefect.events import emit_event
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from triage import progress
from triage.dashboard.alerts import Alert
from triage.errors import InputError, TransientError, first_line, without_cells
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


class _Artifacts:
    """They only show the work, so after one fails the run goes on without them."""

    def __init__(self) -> None:
        self._has_failed = False

    def send(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self._has_failed:
            return None
        try:
            with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
                return function(*arguments, **options, _sync=True)
        except httpx.HTTPError as error:
            self._has_failed = True
            progress.log.warning("Prefect took no artifact (%s). Going on.", type(error).__name__)
            return None


def _also_as_artifact(shown: progress.Display) -> progress.Display:
    sender = _Artifacts()

    @contextmanager
    def display(title: str) -> Iterator[progress.Report]:
        bar = sender.send(artifacts.create_progress_artifact, 0, description=title)

        def update(share: float) -> None:
            sender.send(artifacts.update_progress_artifact, bar, min(100 * share, 100))

        now_and_then = progress.throttled(update)
        with shown(title) as report:

            def both(share: float) -> None:
                report(share)
                now_and_then(share)

            yield both
        update(1)

    return display


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """For a run that a schedule or a worker started. The command line has a log, and says itself
    why it failed."""
    if progress.log.handlers:
        yield
        return
    progress.log_to(logging.StreamHandler(), timed=True)
    try:
        yield
    except Exception as error:
        is_ours = isinstance(error, InputError | TransientError | OSError)
        progress.log.error("The run failed: %s", first_line(error), exc_info=not is_ours)
        raise


def say_it_crashed(flow: Any, flow_run: Any, state: Any) -> None:
    progress.log.error("The run crashed: %s", state.message)


@contextmanager
def observed(settings: Settings) -> Iterator[None]:
    handler = _ToPrefect()
    progress.log.addHandler(handler)
    token = progress.display.set(_also_as_artifact(progress.display.get()))
    try:
        yield
    except Exception as error:
        alert(settings, Alert(measure="run_failed", message=f"The run failed: {first_line(error)}"))
        raise
    finally:
        progress.display.reset(token)
        progress.log.removeHandler(handler)


def alert(settings: Settings, found: Alert) -> None:
    resource = {"prefect.resource.id": "triage.workspace", "triage.workspace": settings.workspace}
    payload = found.changed(message=without_cells(found.message)).plain()
    emit_event(f"triage.alert.{found.measure}", resource, payload=payload)


def publish(project: Project, result: Chores) -> None:
    for found in (*result.alerts, *result.problems):
        alert(project.settings, found)
    summary, sender = result.plain(), _Artifacts()

    def table(key: str, description: str, rows: list[dict[str, Any]]) -> None:
        sender.send(artifacts.create_table_artifact, rows, f"triage-{key}", description)

    rows = [{"name": name, "value": summary.get(name)} for name in SUMMARY_ROWS]
    table("summary", "What this run did", rows)
    queues = dashboard.table(project.workspace, "queues").select(QUEUE_COLUMNS)
    table("queues", "Both queues, after this run", queues.to_pylist())
    live = (one.plain() for one in models.listing(project.workspace).models if one.live)
    rows = [{name: one[name] for name in ("model_id", *models.FIGURES)} for one in live]
    table("model", "The live model", rows)
