"""Finds the sources that a run has to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.ingest import sources
from triage.ingest.formats import database
from triage.ingest.sources import Source
from triage.project import Project
from triage.workspace import runs


@dataclass(frozen=True)
class Intake:
    new: list[Source]
    skipped: list[str]  # unchanged since a run scored them

    def is_at_rest(self) -> bool:
        """Once read: whether there are only queries, whose cursors have not moved."""
        return all(isinstance(s, database.Query) and s.record().stamp == s.stamp for s in self.new)


def find(
    project: Project, places: Sequence[str] | None, *, again: bool = False, missing_ok: bool
) -> Intake:
    """Without `places`, take the configured files and database."""
    configured, root = project.settings.input, project.workspace.root
    found = sources.find(places or configured.articles, root, missing_ok=missing_ok)
    query = None if places else configured.database
    paths = [source.path for source in found] + ([database.name(query)] if query else [])
    known = runs.scored_files(runs.ledger(project.workspace), [] if again else paths)
    skipped = {source.path: source for source in found if source.matches(known.get(source.path))}
    new = [source for source in found if source.path not in skipped]
    if query:
        new.append(database.find(query, known.get(paths[-1])))
    return Intake(new, list(skipped))
