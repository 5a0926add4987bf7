"""Tells the rows that were read before from news, whatever has become of their file.

A file is known by its fingerprint, the sum of its rows' keys. If a file starts with all the rows of
a known one, it was moved, packed, copied or added to, and those rows say nothing new. Without this,
they would take every article that was edited since back to its earlier text.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from triage.features import strings
from triage.ingest.formats import database
from triage.ingest.sources import Source
from triage.scoring import kinship, rowkeys
from triage.scoring.rowkeys import Rows, Sums
from triage.workspace.summary import ReadFile
from triage.workspace.trails import Trails

LEAST_SHARED, DIFFERING_SHARE = 5, 0.8  # of the sampled ids, for two files to collide
_OF_ROWS = ("rows", "fingerprint", "id_fingerprint", "sample", "trail")


@dataclass
class Findings:
    files: dict[str, ReadFile] = field(default_factory=dict)
    reread: list[tuple[int, int]] = field(default_factory=list)  # first and last sequence numbers
    retracted: list[int] = field(default_factory=list)
    title_rows: int = 0
    collisions: list[tuple[str, str]] = field(default_factory=list)  # a file, and an earlier one


@dataclass
class _Scan:
    """What one file's rows show."""

    sums: Sums = field(default_factory=Sums)
    first: int = 0  # sequence numbers
    last: int = 0
    last_id: int = 0
    starts: dict[int, int] = field(default_factory=dict)  # by known fingerprint: where it ends
    same_ids: set[int] = field(default_factory=set)  # known id fingerprints that it starts with
    before_open_row: int | None = None  # of the row that had no line end when it was last read
    open_id: int | None = None
    ends: list[int] = field(default_factory=list)  # the last two of its trail


class _Known:
    """The files that were read before, oldest first."""

    def __init__(self, records: Sequence[ReadFile], listed: Iterable[str], trails: Trails) -> None:
        self._listed, self._trails = set(listed), trails
        self.at_path = defaultdict[str, list[ReadFile]](list)
        self._by_fingerprint = defaultdict[int, list[ReadFile]](list)
        self._rows_by_ids: dict[int, int] = {}
        self._by_first_id: dict[str, dict[int, ReadFile]] = defaultdict(dict)  # and fingerprint
        self._sampled: dict[str, tuple[str, str]] = {}  # by id: its content and its file
        for record in records:
            self.add(record)
        self._fingerprints = np.array(sorted(self._by_fingerprint), np.uint64)
        self._id_fingerprints = np.array(sorted(self._rows_by_ids), np.uint64)

    def add(self, record: ReadFile) -> None:
        self.at_path[record.path].append(record)
        if record.rows and record.fingerprint and record.id_fingerprint:
            self._by_fingerprint[record.fingerprint].append(record)
            self._rows_by_ids[record.id_fingerprint] = record.rows
        sample = rowkeys.sampled(record.sample or "")
        self._sampled |= {key: (content, record.path) for key, content in sample.items()}
        if sample:
            alike = self._by_first_id[next(iter(sample))]
            alike[record.fingerprint or 0] = record

    def scan(self, parts: Iterable[Rows], open_place: int | None) -> _Scan:
        found = _Scan()
        for rows in parts:
            before = found.sums.rows
            found.first = found.first or int(rows.sequences[0])
            if open_place is not None and 0 <= (at := open_place - before) < len(rows.ids):
                found.before_open_row = int(rows.sequences[at]) - 1
                found.open_id = int(rows.ids[at])
            whole, ids = found.sums.add(rows)
            found.ends = [*found.ends, *self._trails.add(whole)[-2:].tolist()][-2:]
            hits = strings.among(whole, self._fingerprints)
            found.starts.update(
                zip(whole[hits].tolist(), rows.sequences[hits].tolist(), strict=True)
            )
            found.same_ids.update(ids[strings.among(ids, self._id_fingerprints)].tolist())
            found.last, found.last_id = int(rows.sequences[-1]), int(rows.ids[-1])
        if found.sums.fingerprint in self._by_fingerprint:  # perhaps from this very run
            found.starts[found.sums.fingerprint] = found.last
        return found

    def _has_grown_into(self, record: ReadFile, source: Source) -> bool:
        """Whether a longer file is the recorded one, moved or copied and then added to."""
        stays = record.path in self._listed or Path(record.path).exists()
        if not stays or self.at_path[record.path][-1].fingerprint != record.fingerprint:
            return True
        is_namesake = kinship.stem(record.path) == kinship.stem(source.path)
        return kinship.is_named_after(source, record) and not (
            is_namesake and record.path in self._listed
        )

    def reread_through(self, source: Source, scan: _Scan) -> int:
        """The sequence number of the file's last row that was read before, or 0.

        Dumps of a site can also start alike, when an edit is undone. They show by a file that goes
        back to what it once held, by their names, or by a longer one with the same ids.
        """
        *earlier, latest = [record.fingerprint for record in self.at_path[source.path]] or [None]
        if latest not in scan.starts and not scan.starts.keys().isdisjoint(earlier):
            return 0
        longest = max((self._rows_by_ids[ids] for ids in scan.same_ids), default=0)

        def is_reread(fingerprint: int) -> bool:
            return fingerprint == latest or any(
                fingerprint == scan.sums.fingerprint
                or (self._has_grown_into(record, source) and longest <= (record.rows or 0))
                for record in self._by_fingerprint[fingerprint]
                if not kinship.is_next_export(source, record)
            )

        return max((end for known, end in scan.starts.items() if is_reread(known)), default=0)

    def copied_in_part(self, source: Source, scan: _Scan) -> tuple[ReadFile, int] | None:
        """The known file of which this is an unfinished copy, and how many rows it has whole.

        Its name, or a row that is cut, tells it from news that has only the first rows of old news.
        """
        count, is_cut = scan.sums.rows, source.ends_in_mid_line()
        alike = self._by_first_id[next(iter(rowkeys.sampled(scan.sums.sample())))].values()
        # A dump may go back to what it held before, so only what a path held last can be copied.
        for record in (one for one in alike if one is self.at_path[one.path][-1]):
            if kinship.is_next_export(source, record) or (record.rows or 0) < count:
                continue
            theirs, is_named = self._trails.of(record), kinship.is_named_after(source, record)
            for rows in (count, count - 1) if is_cut else (count,) * is_named:
                if 0 < rows <= len(theirs) and theirs[rows - 1] == scan.ends[rows - count - 1]:
                    return record, rows
        return None

    def collides_with(self, sample: str) -> str | None:
        """An earlier file that has this one's ids, with other texts."""
        ours = rowkeys.sampled(sample)
        shared = [(*self._sampled[key], ours[key]) for key in ours if key in self._sampled]
        others = [path for theirs, path, content in shared if theirs != content]
        is_many = len(others) >= max(LEAST_SHARED, DIFFERING_SHARE * len(shared))
        return others[0] if is_many else None


def examine(
    parts: Iterable[tuple[str, Rows]],
    sources: Sequence[Source],
    read: Mapping[str, ReadFile],
    earlier: Sequence[ReadFile],
    skipped: Sequence[str],
    trails: Trails,
) -> Findings:
    """`parts` are the run's rows in order, and `read` the files that are not left out."""
    by_path, found = {source.path: source for source in sources}, Findings()
    known, previous = _Known(earlier, [*by_path, *skipped], trails), 0
    found.files = dict(read)
    found.title_rows = sum(sum(by_path[path].title_rows) for path in read)
    for path, pairs in groupby(parts, lambda pair: pair[0]):
        if path not in read or isinstance(source := by_path[path], database.Query):
            continue
        latest = known.at_path[path][-1:]
        grown = [one for one in latest if one.open_row and source.extends(one)]
        scan = known.scan((rows for _, rows in pairs), (grown[0].rows or 0) - 1 if grown else None)
        through = max(known.reread_through(source, scan), scan.before_open_row or 0)
        record = _record(source, found.files[path], scan, trails)
        if through < scan.last and (copied := known.copied_in_part(source, scan)):
            (original, whole), through = copied, scan.last
            found.retracted += [scan.last] * (whole < scan.sums.rows)
            # It goes by the rows that it will have.
            record = found.files[path].changed(**{n: getattr(original, n) for n in _OF_ROWS})
        if grown and scan.open_id not in (None, grown[0].open_id):
            halves = (one for one in known.at_path[path] if one.digest == grown[0].digest)
            found.retracted += [one.open_row for one in halves if one.open_row]
        if through >= scan.first:
            joins = bool(found.reread) and found.reread[-1][1] == previous
            found.reread.append((found.reread.pop()[0] if joins else scan.first, through))
        elif other := known.collides_with(scan.sums.sample()):
            found.collisions.append((path, other))
        found.files[path], previous = record, scan.last
        known.add(found.files[path])
    return found


def _record(source: Source, record: ReadFile, scan: _Scan, trails: Trails) -> ReadFile:
    sums = scan.sums
    record = record.changed(
        rows=sums.rows,
        fingerprint=sums.fingerprint,
        id_fingerprint=sums.id_fingerprint,
        sample=sums.sample(),
        trail=trails.place_of_last(sums.rows),
    )
    if not record.is_unfinished and source.ends_in_mid_line():
        record = record.changed(open_row=scan.last, open_id=scan.last_id)
    return record
