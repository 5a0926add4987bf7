"""Finds the sources that a run has to read."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import pyarrow as pa

from triage.ingest import listing, sources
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
    moved: Sequence[ReadFile] = ()  # those of them that are known from another path

    def is_at_rest(self) -> bool:
        """Once read: whether there are only queries, whose cursors have not moved."""
        resting = (isinstance(s, database.Query) and s.record().stamp == s.stamp for s in self.new)
        return all(resting) and not self.moved


def _is_done(source: Source, record: ReadFile | None) -> bool:
    return record is not None and not record.is_unfinished and source.matches(record)


def _moved(unknown: Sequence[Source], ledger: pa.Table) -> list[ReadFile]:
    """A file with the very bytes of a known one needs no reading, unless its name is its id."""
    tables = [source for source in unknown if source.format != "document" and source.file]
    records = runs.read_files(ledger) if tables else []
    sizes = set(map(sources.size_of, records))
    by_digest = {one.digest: one for one in records if not one.is_unfinished}
    found = ((source, by_digest.get(source.digest())) for source in tables if source.size in sizes)
    return [known.changed(path=source.path, stamp=source.stamp) for source, known in found if known]


def _watched(source: Source, record: ReadFile | None, now: float) -> Source:
    """A file may still be being written, unless it is old or the last run saw it just so."""
    is_fresh = abs(now - source.modified) < QUIET_SECONDS and not source.matches(record)
    return replace(source, may_grow=True) if is_fresh and source.file else source


def _by_folder(found: Sequence[Source]) -> list[Source]:
    """The folder with the oldest file first, since after a restore it may be an archive."""
    oldest: dict[PurePath, float] = {}
    for source in found:
        oldest[source.folder] = min(source.modified, oldest.get(source.folder, source.modified))
    return sorted(found, key=lambda source: oldest[source.folder])


def find(
    project: Project, places: Sequence[str] | None, *, again: bool = False, scheduled: bool
) -> Intake:
    """Without `places`, take the configured files and database."""
    configured, root = project.settings.input, project.workspace.root
    found = listing.find(places or configured.articles, root, missing_ok=scheduled)
    query = None if places else configured.database
    paths = [source.path for source in found] + ([database.name(query)] if query else [])
    ledger = runs.ledger(project.workspace)
    known = runs.scored_files(ledger, [] if again else paths)
    skipped = dict.fromkeys(one.path for one in found if _is_done(one, known.get(one.path)))
    moved = _moved([one for one in found if one.path not in known], ledger) if scheduled else []
    skipped |= dict.fromkeys(record.path for record in moved)
    new = [source for source in found if source.path not in skipped]
    if scheduled:
        new = [_watched(source, known.get(source.path), time.time()) for source in _by_folder(new)]
    if query:
        new.append(database.find(query, known.get(paths[-1])))
    return Intake(new, list(skipped), moved)
