"""Prefect flows, imported as `triage.flows`. Importing them turns Prefect's analytics off,
unless the user has chosen otherwise in the environment or in a Prefect profile."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def _turn_analytics_off() -> None:
    chosen = "DO_NOT_TRACK" in os.environ
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reads it while it is imported
    from prefect.settings import get_current_settings

    server = get_current_settings().server
    if "analytics_enabled" not in server.model_fields_set:
        os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
    elif server.analytics_enabled and not chosen:
        del os.environ["DO_NOT_TRACK"]


def _find_a_home() -> None:
    """Prefect needs a folder to write in, and a container's user often has none."""
    if "PREFECT_HOME" in os.environ:
        return
    with suppress(OSError, RuntimeError):
        (home := Path.home() / ".prefect").mkdir(parents=True, exist_ok=True)
        if os.access(home, os.W_OK):
            return
    os.environ["PREFECT_HOME"] = folder = tempfile.mkdtemp(prefix="triage-prefect-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


_find_a_home()
_turn_analytics_off()
