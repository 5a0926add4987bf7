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

LEAST_SHARED, DIFFERING_SHARE = 5, 0.8  # of the sampled ids, for two files to collide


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


class _Known:
    """The files that were read before, oldest first."""

    def __init__(self, records: Sequence[ReadFile], listed: Iterable[str]) -> None:
        self._listed = set(listed)
        self.at_path = defaultdict[str, list[ReadFile]](list)
        self._by_fingerprint = defaultdict[int, list[ReadFile]](list)
        self._rows_by_ids: dict[int, int] = {}
        self._by_first_id: dict[str, dict[str, ReadFile]] = defaultdict(dict)  # and by path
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
            self._by_first_id[next(iter(sample))][record.path] = record

    def scan(self, parts: Iterable[Rows], open_place: int | None) -> _Scan:
        found = _Scan()
        for rows in parts:
            before = found.sums.rows
            found.first = found.first or int(rows.sequences[0])
            if open_place is not None and 0 <= (at := open_place - before) < len(rows.ids):
                found.before_open_row = int(rows.sequences[at]) - 1
                found.open_id = int(rows.ids[at])
            whole, ids = found.sums.add(rows)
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

    def unfinished_copy(self, source: Source, scan: _Scan) -> str | None:
        """See `kinship.unfinished_copy`."""
        alike = self._by_first_id[next(iter(rowkeys.sampled(scan.sums.sample())))].values()
        longer = (record for record in alike if (record.rows or 0) >= scan.sums.rows)
        return next(filter(None, (kinship.unfinished_copy(source, one) for one in longer)), None)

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
) -> Findings:
    """`parts` are the run's rows in order, and `read` the files that are not left out."""
    by_path, found = {source.path: source for source in sources}, Findings()
    known, previous = _Known(earlier, [*by_path, *skipped]), 0
    found.files = dict(read)
    found.title_rows = sum(sum(by_path[path].title_rows) for path in read)
    for path, pairs in groupby(parts, lambda pair: pair[0]):
        if path not in read or isinstance(source := by_path[path], database.Query):
            continue
        latest = known.at_path[path][-1:]
        grown = [one for one in latest if one.open_row and source.extends(one)]
        scan = known.scan((rows for _, rows in pairs), (grown[0].rows or 0) - 1 if grown else None)
        through = max(known.reread_through(source, scan), scan.before_open_row or 0)
        if through < scan.last and (cut := known.unfinished_copy(source, scan)):
            through = scan.last
            found.retracted += [scan.last] if cut == "in a row" else []
        if grown and scan.open_id not in (None, grown[0].open_id):
            halves = (one for one in known.at_path[path] if one.digest == grown[0].digest)
            found.retracted += [one.open_row for one in halves if one.open_row]
        if through >= scan.first:
            joins = bool(found.reread) and found.reread[-1][1] == previous
            found.reread.append((found.reread.pop()[0] if joins else scan.first, through))
        elif other := known.collides_with(scan.sums.sample()):
            found.collisions.append((path, other))
        found.files[path], previous = _record(source, found.files[path], scan), scan.last
        known.add(found.files[path])
    return found


def _record(source: Source, record: ReadFile, scan: _Scan) -> ReadFile:
    sums = scan.sums
    record = record.changed(
        rows=sums.rows,
        fingerprint=sums.fingerprint,
        id_fingerprint=sums.id_fingerprint,
        sample=sums.sample(),
    )
    if not record.is_unfinished and source.ends_in_mid_line():
        record = record.changed(open_row=scan.last, open_id=scan.last_id)
    return record
