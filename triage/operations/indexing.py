"""Keeps the state's caches from falling behind, where only `triage score` is used."""

from contextlib import suppress

from triage.project import Project
from triage.workspace import runs, sightings


def update(project: Project) -> None:
    """Call it before a run. The next command that needs the state then has only that run to add."""
    workspace = project.workspace
    groups = sightings.groups(workspace, runs.ledger(workspace))
    indexed = set(sightings.indexes(workspace).values())
    if any(one.rows > sightings.LESSER_ROWS and one.name not in indexed for one in groups):
        from triage.state import queues, snapshot  # DuckDB is slow to import

        with suppress(OSError), snapshot.opened(workspace, project.settings.review) as state:
            queues.update_caches(state)
