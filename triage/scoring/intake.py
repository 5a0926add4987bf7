"""Finds the sources that a run has to read."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.ingest import sources
from triage.ingest.formats import database
from triage.ingest.sources import Source
from triage.project import Project
from triage.workspace import runs
from triage.workspace.summary import ReadFile

QUIET_SECONDS = 300  # after which a file whose last line has no end is taken to be complete


@dataclass(frozen=True)
class Intake:
    new: list[Source]
    skipped: list[str]  # unchanged since a run scored them

    def is_at_rest(self) -> bool:
        """Once read: whether there are only queries, whose cursors have not moved."""
        return all(isinstance(s, database.Query) and s.record().stamp == s.stamp for s in self.new)


def _is_done(source: Source, record: ReadFile | None) -> bool:
    return record is not None and not record.is_unfinished and source.matches(record)


def _watched(source: Source, record: ReadFile | None, now: float) -> Source:
    """A file may still be being written, unless it is old or the last run saw it just so."""
    is_fresh = abs(now - source.modified) < QUIET_SECONDS and not source.matches(record)
    return replace(source, may_grow=True) if is_fresh and not source.url else source


def find(
    project: Project, places: Sequence[str] | None, *, again: bool = False, scheduled: bool
) -> Intake:
    """Without `places`, take the configured files and database."""
    configured, root = project.settings.input, project.workspace.root
    found = sources.find(places or configured.articles, root, missing_ok=scheduled)
    query = None if places else configured.database
    paths = [source.path for source in found] + ([database.name(query)] if query else [])
    known = runs.scored_files(runs.ledger(project.workspace), [] if again else paths)
    skipped = dict.fromkeys(one.path for one in found if _is_done(one, known.get(one.path)))
    new = [source for source in found if source.path not in skipped]
    if scheduled:
        new = [_watched(source, known.get(source.path), time.time()) for source in new]
    if query:
        new.append(database.find(query, known.get(paths[-1])))
    return Intake(new, list(skipped))
