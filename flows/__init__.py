"""Prefect flows, imported as `triage.flows`. Importing them turns Prefect's analytics off,
unless the user has chosen otherwise in the environment or in a Prefect profile."""

import atexit
import os
import shutil
import tempfile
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
    home = Path(os.path.expanduser("~/.prefect"))  # noqa: PTH111 (pathlib raises if there is no home)
    nearest = next((one for one in (home, *home.parents) if os.access(one, os.F_OK)), home)
    if "PREFECT_HOME" not in os.environ and not (
        home.is_absolute() and os.access(nearest, os.W_OK)
    ):
        os.environ["PREFECT_HOME"] = folder = tempfile.mkdtemp(prefix="triage-prefect-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


_find_a_home()
_turn_analytics_off()
