"""Finds the files that a path, folder or glob names, and tells whether they have changed."""

import glob
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import BinaryIO

import xxhash

from triage.errors import FileError, InputError, TransientError
from triage.ingest import remote
from triage.ingest.limits import MB
from triage.parallel import in_threads
from triage.progress import log
from triage.records import FileRecord

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
FORMATS = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    ".xlsx": "workbook",
    **dict.fromkeys([".txt", ".md", ".html", ".htm"], "document"),
}
# Hidden files, Spark's markers and Excel's lock files.
NOT_DATA = (".", "_SUCCESS", "_temporary", "_delta_log", "_metadata", "_common_metadata", "~$")
SMALL_BYTES, FETCHERS = 2 * MB, 10
UNKNOWN_SIZE = 1  # where a web server gives none; 0 would mean an empty file


@dataclass(frozen=True)
class Source:
    """A file as it was when it was listed."""

    path: str
    name: str  # below the folder that was named; a document's id
    size: int
    stamp: str  # changes whenever the file may have
    modified: float
    url: str | None = field(default=None, repr=False)  # unlike `path`, it may hold a token
    content: bytes | None = field(default=None, repr=False, compare=False)  # if fetched ahead
    may_grow: bool = field(default=False, compare=False)  # so an unended last row is not taken

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePath(self.path).suffix.lower())

    @property
    def format(self) -> str | None:
        return _format(self.path)

    def open(self) -> BinaryIO:
        if self.content is not None:
            return io.BytesIO(self.content)
        return remote.download(self.url, self.stamp) if self.url else Path(self.path).open("rb")

    def digest(self, size: int | None = None) -> str:
        """Of the file, or of its first `size` bytes."""
        if self.url:
            return self.stamp  # the store's own version; a download would cost too much
        hasher, left = xxhash.xxh3_128(), self.size if size is None else size
        with self.open() as file:
            while chunk := file.read(min(MB, left)):
                hasher.update(chunk)
                left -= len(chunk)
        return hasher.hexdigest()

    def extends(self, record: FileRecord) -> bool:
        """Whether it starts with all the bytes that the recorded file had."""
        return not self.url and self.digest(size_of(record)) == record.digest

    def ends_in_mid_line(self) -> bool:
        """Only a plain table can be cut so and still look whole. An object appears at once."""
        if self.url or self.compression or self.format != "delimited":
            return False
        with self.open() as file:
            file.seek(max(self.size - 4, 0))
            return file.read(4).rstrip(b"\0")[-1:] not in b"\r\n"

    def record(self) -> FileRecord:
        """What to remember of the file, for `matches`."""
        return FileRecord(path=self.path, stamp=self.stamp, digest=self.digest())

    def matches(self, record: FileRecord | None) -> bool:
        """Whether it still holds the same bytes. It is read only if it has been touched."""
        if record is None or size_of(record) != self.size:
            return False
        return record.stamp == self.stamp or record.digest == self.digest()

    def check_unchanged(self) -> None:
        if self.url:
            return  # checked each time that it is opened
        if not Path(self.path).exists() or _source(self.path, self.name) != self:
            raise FileError(f"{self.path} changed while it was read: it is still being written.")


def size_of(record: FileRecord) -> int | None:
    """None for a query."""
    size = record.stamp.partition("-")[0]
    return int(size) if size.isdigit() else None


def _in_natural_order(name: str) -> list[str | int]:
    """So that day9 comes before day10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]


def fetched_ahead(found: Sequence[Source]) -> Iterator[Source]:
    """Download small objects several at a time, since latency is most of their cost."""

    def fetched(source: Source) -> Source:
        if source.url and UNKNOWN_SIZE < source.size <= SMALL_BYTES:
            with suppress(InputError, TransientError):  # reading it will say what is wrong
                return replace(source, content=remote.content(source.url))
        return source

    if not any(source.url for source in found):
        return iter(found)
    return in_threads(fetched, found, threads=FETCHERS)


def _format(path: str) -> str | None:
    stem, suffix = os.path.splitext(path.lower())  # noqa: PTH122
    return FORMATS.get(PurePath(stem).suffix if suffix in COMPRESSIONS else suffix)


def _source(path: str, name: str) -> Source:
    status = Path(path).stat()
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return Source(path, name, status.st_size, stamp, status.st_mtime)


def _unreadable(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.")


def _walk(folder: Path, workspace: Path | None) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, onerror=_unreadable):
        folders[:] = (
            name
            for name in sorted(folders, key=_in_natural_order)
            if not name.startswith(NOT_DATA) and Path(parent, name) != workspace
        )
        visible = (name for name in files if not name.startswith(NOT_DATA))
        yield from (Path(parent, name) for name in sorted(visible, key=_in_natural_order))


def _data_files(paths: list[str], place: str) -> list[str]:
    """Those of a folder's or a glob's files that hold articles."""
    has_tables = any(_format(path) not in (None, "document") for path in paths)
    notes = ("readme", "license", "licence") if has_tables else ()
    kept = [p for p in paths if _format(p) and not PurePath(p).name.lower().startswith(notes)]
    if others := sorted(set(paths) - set(kept)):
        example = PurePath(others[0]).name
        log.warning("Passed over other files in %s (%d), such as %s.", place, len(others), example)
    return kept


def _expand_url(place: str) -> Iterator[Source]:
    top, files = remote.listing(place)
    # A store has no empty folders, so only a name with an extension can be told to be missing.
    if not files and _format(place) and not glob.has_magic(place):
        raise InputError(f"There is no object {place}.")
    names = {
        url: url.removeprefix(top) if top else PurePath(remote.shown(url)).name for url in files
    }
    visible = [
        url
        for url, name in names.items()
        if not any(p.startswith(NOT_DATA) for p in name.split("/"))
    ]
    for url in _data_files(sorted(visible, key=_in_natural_order), place) if top else files:
        details = files[url]
        size = UNKNOWN_SIZE if details["size"] is None else details["size"]
        yield Source(
            remote.shown(url),
            names[url],
            size,
            remote.stamp(details),
            remote.modified(details),
            url,
        )


def _expand(place: str, workspace: Path | None) -> Iterator[Source]:
    path = Path(place).expanduser().resolve()
    if path.is_file():
        yield _source(str(path), path.name)
        return
    if path.is_dir():
        top, files = path, list(_walk(path, workspace))
    elif glob.has_magic(place):
        top = next(parent for parent in path.parents if parent.is_dir())
        pattern = str(path.relative_to(top))
        files = []
        matches = glob.glob(pattern, root_dir=top, recursive=True)  # noqa: PTH207
        for match in sorted(matches, key=_in_natural_order):
            found = top / match
            if workspace not in (found, *found.parents) and not found.name.startswith(NOT_DATA):
                files += _walk(found, workspace) if found.is_dir() else [found]
    else:
        raise InputError(f"There is no file or folder {place}.")
    kept = _data_files([str(file) for file in files if file.is_file()], place)
    yield from (_source(file, Path(file).relative_to(top).as_posix()) for file in kept)


def find(
    places: Sequence[str], workspace: Path | None = None, *, missing_ok: bool = False
) -> list[Source]:
    """Each file once, in the order named. `missing_ok` allows an empty folder or glob."""
    found: dict[str, Source] = {}
    for place in map(remote.plain, places):
        here = list(_expand_url(place) if remote.is_url(place) else _expand(place, workspace))
        if not here and not missing_ok:
            raise InputError(
                f"{remote.shown(place)} has no file of a known format ({', '.join(FORMATS)})."
            )
        for source in here:
            found.setdefault(source.path, source)
    return list(found.values())
