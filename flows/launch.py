"""Starts the flows from the command line."""

from pathlib import Path
from typing import Any

from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from triage.flows import pipeline, server, workers

from triage import settingsfile
from triage.errors import InputError
from triage.progress import log


def _parameters(config: Path | None, overrides: list[str]) -> dict[str, Any]:
    """Checked first: a server is slow to start, and a schedule's first run may be hours away."""
    if settingsfile.load(config, overrides).cluster.address:
        workers.dask_runner()
    path = settingsfile.find(config)
    return {"config": path and str(path.absolute()), "overrides": overrides}


def run_here(config: Path | None, overrides: list[str]) -> dict[str, Any]:
    parameters = _parameters(config, overrides)
    with server.connected():
        return pipeline.run(**parameters)


def serve(config: Path | None, overrides: list[str]) -> None:
    """Run the flow on its schedule until the process is told to stop."""
    when, parameters = settingsfile.load(config, overrides).schedule, _parameters(config, overrides)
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
            parameters=parameters,
            limit=1,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
