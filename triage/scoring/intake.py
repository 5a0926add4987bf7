"""Finds the sources that a run has to read."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePath

import pyarrow as pa

from triage.ingest import listing, sources
from triage.ingest.formats import database
from triage.ingest.sources import Source
from triage.project import Project
from triage.scoring import kinship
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
    by_digest, moved = defaultdict[str, list[ReadFile]](list), []
    for record in (one for one in records if not one.is_unfinished):
        by_digest[record.digest].append(record)
    for source in (one for one in tables if one.size in sizes):
        same = [
            one for one in by_digest[source.digest()] if not kinship.is_next_export(source, one)
        ]
        moved += [one.changed(path=source.path, stamp=source.stamp) for one in same[-1:]]
    return moved


def _watched(found: list[Source], known: Mapping[str, ReadFile], scheduled: bool) -> list[Source]:
    """A file may grow while a program has it open for writing. A schedule, which comes back anyway,
    also waits for a fresh file, unless its last run saw it just so."""
    being_written, now = cache(sources.open_for_writing), time.time()

    def may_grow(source: Source) -> bool:
        is_fresh = scheduled and abs(now - source.modified) < QUIET_SECONDS
        if is_fresh and not source.matches(known.get(source.path)):
            return True
        return Path(source.file).resolve() in being_written()

    return [
        replace(one, may_grow=True) if one.ends_in_mid_line() and may_grow(one) else one
        for one in found
    ]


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
    new = _watched(_by_folder(new) if scheduled else new, known, scheduled)
    if query:
        new.append(database.find(query, known.get(paths[-1])))
    return Intake(new, list(skipped), moved)
