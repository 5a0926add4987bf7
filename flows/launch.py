"""Starts the flows from the command line."""

import io
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock
from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron, Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from triage.flows import pipeline, server, workers

from triage import settingsfile
from triage.errors import InputError, TransientError
from triage.operations.pipeline import RunResult
from triage.progress import log
from triage.records import Record
from triage.settings import Settings

OF_WORKSPACE = "Triages the workspace "
RETRY_SECONDS = 15


class Stopped(Record):
    stopped: bool


def _check(settings: Settings) -> None:
    """Fail before a server is started, and not at a schedule's first run, hours later."""
    if settings.cluster.address:
        workers.dask_runner()


def _parameters(config: Path | None, overrides: list[str]) -> dict[str, Any]:
    path = settingsfile.find(config)
    return {"config": path and str(path.absolute()), "overrides": overrides}


def run_here(config: Path | None, overrides: list[str]) -> RunResult:
    _check(settingsfile.load(config, overrides))
    with server.connected():
        return RunResult.model_validate(pipeline.run(**_parameters(config, overrides)))


def _register(settings: Settings, schedule: Schedule, parameters: dict[str, Any]) -> dict[str, Any]:
    """Make the deployment, and return its options. If another workspace has one of the configured
    name on this server, ours gets a suffix."""
    name, description = settings.schedule.name, f"{OF_WORKSPACE}{settings.workspace}"
    lock = FileLock(get_current_settings().home / "triage-deployments.lock")
    with lock, get_client(sync_client=True) as client:
        with suppress(ObjectNotFound):
            known = client.read_deployment_by_name(f"{pipeline.run.name}/{name}")
            is_described = (known.description or "").startswith(OF_WORKSPACE)
            if known.description != description if is_described else known.parameters != parameters:
                name += f"-{xxhash.xxh32_hexdigest(description.encode())}"
        options: dict[str, Any] = {"name": name, "description": description, "schedule": schedule}
        options |= {"parameters": parameters, "entrypoint_type": EntrypointType.MODULE_PATH}
        pipeline.run.to_deployment(**options, _sync=True).apply(_sync=True)
    return options


def serve(config: Path | None, overrides: list[str]) -> None:
    """Run the flow on its schedule until the process is told to stop."""
    settings = settingsfile.load(config, overrides)
    _check(settings)
    when = settings.schedule
    try:
        schedule = Cron(when.cron, timezone=when.timezone)
    except ValueError:
        raise InputError(
            f"schedule.cron is '{when.cron}', which is no cron line such as '0 2 * * *'."
        ) from None
    parameters, has_started = _parameters(config, overrides), False
    while True:
        try:
            with server.connected(port=when.port, workspace=settings.workspace) as address:
                options = _register(settings, schedule, parameters)
                has_started = True
                log.info(
                    "Running on '%s' (%s), as the deployment %s. Prefect is at %s. Ctrl-C stops.",
                    *(when.cron, when.timezone, options["name"], address),
                )
                # Prefect prints a traceback for each way in which it fails to reach its server.
                with redirect_stdout(io.StringIO()):
                    # The workspace's own lock keeps runs apart. A concurrency limit on the server
                    # would stay taken for minutes after a kill.
                    pipeline.run.serve(**options, limit=1, print_starting_message=False)
            return
        except Exception as error:
            if not has_started:
                raise
            why = (
                error
                if isinstance(error, InputError | TransientError)
                else "Lost the Prefect server."
            )
            log.warning("%s Trying again in %d s.", why, RETRY_SECONDS)
            time.sleep(RETRY_SECONDS)
