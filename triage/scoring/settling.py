"""Between the two passes: settles what depends on the whole run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage import tables
from triage.compiled import Flags, Ints
from triage.errors import FileError
from triage.features import strings
from triage.ingest.breakage import Breakage
from triage.ingest.sources import Source
from triage.progress import log
from triage.project import Project
from triage.records import FileRecord
from triage.routing import audit
from triage.routing.routes import Thresholds
from triage.routing.rules import DECIDING, NO_RULE
from triage.scoring import known_files, rereading, rowkeys
from triage.scoring.first_pass import AUTHOR, ScoredShard, with_ids
from triage.scoring.intake import Intake
from triage.scoring.open_run import OpenRun
from triage.scoring.rereading import Findings
from triage.workspace import sightings
from triage.workspace.summary import ReadFile
from triage.workspace.trails import Trails


@dataclass(frozen=True)
class Dropped:
    """The scored rows that do not belong in the run."""

    files: Mapping[str, str]  # that are left out, and why
    unchanged: int = 0  # rows that the workspace has already
    unchanged_file: Path | None = None  # their sorted sequence numbers, too many to send around

    def from_good_files(self, table: pa.Table) -> Flags:
        if not self.files:
            return np.ones(len(table), bool)
        return ~pc.is_in(table["source"].cast(pa.string()), pa.array(list(self.files))).to_numpy()

    def staying(self, scored: ScoredShard) -> Iterator[tuple[pa.Table, Flags]]:
        """Each parked table of scores, and which of its rows stay."""
        path = self.unchanged_file
        unchanged = np.memmap(path, np.int64, "r") if path and self.unchanged else np.empty(0)
        for table in scored.scores:
            known = strings.among(table["sequence"].to_numpy(), unchanged)
            yield table, self.from_good_files(table) & ~known

    def staying_in(self, shards: Sequence[ScoredShard]) -> Iterator[tuple[pa.Table, Flags]]:
        return (pair for scored in shards for pair in self.staying(scored))

    def rejected_versions(self, scored: ScoredShard) -> Iterator[pa.Table]:
        """The rejected rows that are versions of an article, as `tables.SIGHTINGS`."""
        for table in scored.rejects:
            is_version = table["content_hash"].is_valid().to_numpy() & self.from_good_files(table)
            versions = with_ids(table.filter(is_version))
            versions = versions.append_column(
                "route", pa.repeat(tables.REJECTED_ROUTE, len(versions))
            )
            both = [tables.SIGHTINGS.empty_table(), versions]
            yield pa.concat_tables(both, promote_options="default").select(tables.SIGHTINGS.names)


@dataclass(frozen=True)
class Settled:
    run: OpenRun
    dropped: Dropped
    thresholds: Thresholds
    sample: Ints  # the audit's sequence numbers
    chance: float  # that a content had of being in it
    places: tuple[int, int]  # taken of the quotas `low` and `high`


def files_left_out(
    sources: Sequence[Source], unreadable: Mapping[str, str], shards: Sequence[ScoredShard]
) -> dict[str, str]:
    """Why, by file: it could not be read, is mostly broken, or changed while it was read."""
    failed, breakage = dict(unreadable), Breakage()
    for scored in shards:
        failed |= scored.failed
        breakage.include(scored.breakage)
    failed = breakage.mostly_broken() | failed
    for source in sources:
        try:
            source.check_unchanged()
        except FileError as error:
            failed[source.path] = str(error)
    return failed


def examine_files(
    project: Project,
    run: OpenRun,
    found: Intake,
    read: Sequence[FileRecord],
    shards: Sequence[ScoredShard],
) -> Findings:
    """Find the rows that were read before. `read` are the files that are not left out."""
    growing = {one.path for one in found.new if one.may_grow}
    records = {one.path: ReadFile(**one.fields()) for one in read}
    for one in (one for one in found.new if one.format == "document" and one.path in records):
        records[one.path] = records[one.path].changed(name=one.name)
    for path in growing & records.keys():
        records[path] = records[path].changed(is_unfinished=True)
    parts = rowkeys.by_file(table for scored in shards for table in scored.keys)
    earlier = known_files.load(project.workspace)
    trails = Trails(project.workspace, run.run_id, run.built)
    findings = rereading.examine(parts, found.new, records, earlier, found.skipped, trails)
    for path, other in findings.collisions:
        log.warning("%s has the ids of %s, with other texts. See input.id.", path, other)
    if findings.reread:
        log.info(
            "Some rows repeat a file that was read before, so they change no article's version."
        )
    findings.files |= {record.path: record for record in found.moved}
    return findings


def against_the_state(
    project: Project,
    run: OpenRun,
    shards: Sequence[ScoredShard],
    dropped: Dropped,
    findings: Findings,
    *,
    only_changes: bool,
) -> Dropped:
    """With `only_changes`, also drop the rows whose id and content are known. What pruned runs knew
    of the articles that stay is written into the run, so that an old article is not new."""
    if not only_changes and not project.workspace.names(sightings.FORGOTTEN):
        return dropped
    from triage.state import arrivals, snapshot  # DuckDB is slow to import

    def rows() -> Iterator[pa.Table]:
        names = arrivals.SCHEMA.names
        for scored in shards:
            for table, stays in dropped.staying(scored):
                unrouted = table.append_column("route", pa.nulls(len(table), tables.TEXT))
                yield unrouted.select(names).filter(stays)
            yield from (table.select(names) for table in dropped.rejected_versions(scored))

    path = run.scratch / "unchanged"
    with snapshot.opened(project.workspace, run.settings.review) as state:
        arrivals.take(state, rows(), findings.reread)
        unchanged = arrivals.write_unchanged(state, path) if only_changes else 0
        arrivals.write_recalled(state, run.built / tables.UNSCORED / "recalled.parquet")
    return replace(dropped, unchanged=unchanged, unchanged_file=path)


def settle(run: OpenRun, shards: Sequence[ScoredShard], dropped: Dropped) -> Settled:
    """Draw the audit sample and fix the thresholds, over the rows that stay."""

    def staying(*names: str) -> Iterator[Any]:
        for table, stays in dropped.staying_in(shards):
            yield [table[name].to_numpy()[stays] for name in names]

    sizes = []

    def drawn() -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        for draws, sequence in staying("draw", "sequence"):
            sizes.append(len(draws))
            yield draws, sequence

    sample, chance = audit.sample(drawn(), run.sample_size)
    # What a rule routes lies outside the quotas.
    by_score = (
        [column[deciding == NO_RULE] for column in columns]
        for deciding, *columns in staying(DECIDING, "score", "draw", AUTHOR)
    )
    thresholds, places = run.plan.settle(by_score, sum(sizes))
    return Settled(run, dropped, thresholds, sample, chance, places)
