"""Prefect flows, imported as `triage.flows`. Importing them turns Prefect's analytics off,
unless the user has chosen otherwise in the environment or in a Prefect profile."""

import os


def _turn_analytics_off() -> None:
    chosen = "DO_NOT_TRACK" in os.environ
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reads it while it is imported
    from prefect.settings import get_current_settings

    server = get_current_settings().server
    if "analytics_enabled" not in server.model_fields_set:
        os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
    elif server.analytics_enabled and not chosen:
        del os.environ["DO_NOT_TRACK"]


_turn_analytics_off()
