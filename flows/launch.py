"""Starts the flows from the command line."""

from pathlib import Path
from typing import Any

from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from triage.flows import pipeline, server, workers

from triage import settingsfile
from triage.errors import InputError
from triage.operations.pipeline import RunResult
from triage.progress import log
from triage.records import Record
from triage.settings import Settings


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
    with server.connected(port=when.port) as address:
        log.info(
            "Running on '%s' (%s). Prefect is at %s. Ctrl-C stops.",
            when.cron,
            when.timezone,
            address,
        )
        # The workspace's own lock keeps runs apart. A concurrency limit on the server would
        # stay taken for minutes after a kill.
        pipeline.run.serve(
            name=when.name,
            schedule=schedule,
            parameters=_parameters(config, overrides),
            limit=1,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
