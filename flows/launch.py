"""Starts the flows from the command line."""

from pathlib import Path
from typing import Any

from triage.flows import pipeline, server

from triage import settings


def run_here(config: Path | None, overrides: list[str]) -> dict[str, Any]:
    path = settings.find(config)
    with server.connected():
        return pipeline.run(path and str(path.absolute()), overrides)
