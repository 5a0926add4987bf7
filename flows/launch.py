"""Starts the flows from the command line."""

from pathlib import Path
from typing import Any

from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from triage.flows import pipeline, server

from triage import settings
from triage.errors import InputError
from triage.progress import log


def _parameters(config: Path | None, overrides: list[str]) -> dict[str, Any]:
    path = settings.find(config)
    return {"config": path and str(path.absolute()), "overrides": overrides}


def run_here(config: Path | None, overrides: list[str]) -> dict[str, Any]:
    with server.connected():
        return pipeline.run(**_parameters(config, overrides))


def serve(config: Path | None, overrides: list[str]) -> None:
    """Run the flow on its schedule until the process is told to stop."""
    when = settings.load(config, overrides).schedule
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
