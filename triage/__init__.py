"""Scores articles, and queues the best and the worst for human review. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from triage.errors import InputError

if TYPE_CHECKING:
    from triage.api import Model, find, load_model, read_table, train

__all__ = ["InputError", "Model", "find", "load_model", "read_table", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, since the command line must start without NumPy and the rest.
    if name not in __all__:
        raise AttributeError(f"module 'triage' has no attribute '{name}'")
    from triage import api

    return getattr(api, name)
