"""An input file: what kind it is, how to open it, and whether it has changed."""

import io
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import BinaryIO

import xxhash

from triage.errors import FileError, InputError, TransientError
from triage.ingest import remote
from triage.ingest.limits import MB
from triage.parallel import in_threads
from triage.records import FileRecord

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
COMPRESSIONS |= {".bz2": "bz2", ".xz": "xz"}
FORMATS = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook"),
    ".zip": "archive",
    **dict.fromkeys([".txt", ".md", ".html", ".htm"], "document"),
}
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
    file: str = field(
        default="", compare=False
    )  # where it is on this machine, as the system spells it
    problem: str | None = None  # why it cannot be read
    title_rows: list[int] = field(default_factory=list, compare=False)  # found, in each table
    content: bytes | None = field(default=None, repr=False, compare=False)  # if fetched ahead
    may_grow: bool = field(default=False, compare=False)  # so an unended last row is not taken

    @property
    def own_path(self) -> str:
        """The path that tells its format and its folder."""
        return self.path

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePath(self.own_path).suffix.lower())

    @property
    def format(self) -> str | None:
        return format_of(self.own_path)

    @property
    def folder(self) -> PurePath:
        return PurePath(self.own_path).parent

    def open(self) -> BinaryIO:
        if self.content is not None:
            return io.BytesIO(self.content)
        if self.file:
            return Path(self.file).open("rb")
        return remote.download(self.url or "", self.stamp, exactly=self.format == "parquet")

    @property
    def can_seek(self) -> bool:
        """Whether any part of its content is quick to reach. A web server may have no ranges."""
        return not self.compression and (bool(self.file) or not remote.is_web(self.path))

    @contextmanager
    def at_hand(self) -> Iterator["Source"]:
        """What is on a web server is downloaded first, once."""
        if not self.url or not remote.is_web(self.url) or self.content is not None:
            yield self
            return
        with TemporaryDirectory() as folder:
            remote.save(self.url, copy := str(Path(folder, "download")))
            yield replace(self, file=copy, size=Path(copy).stat().st_size)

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
        if not self.file or self.compression or self.format != "delimited":
            return False
        with suppress(OSError), self.open() as file:  # reading it will say what is wrong
            file.seek(max(self.size - 4, 0))
            return file.read(4).rstrip(b"\0")[-1:] not in b"\r\n"
        return False

    def is_as_old_as(self, record: FileRecord) -> bool:
        """Whether it has the modification time that the recorded file had."""
        return self.stamp.split("-")[1:2] == record.stamp.split("-")[1:2]

    def record(self) -> FileRecord:
        """What to remember of the file, for `matches`."""
        return FileRecord(path=self.path, stamp=self.stamp, digest=self.digest())

    def matches(self, record: FileRecord | None) -> bool:
        """Whether it still holds the same bytes. It is read only if it has been touched."""
        if record is None or size_of(record) != self.size:
            return False
        return record.stamp == self.stamp or record.digest == self.digest()

    def check_unchanged(self) -> None:
        if self.url or self.problem:
            return  # an object is checked each time that it is opened
        if not Path(self.file).exists() or local(self.file, self.name) != self:
            raise FileError(f"{self.path} changed while it was read: it is still being written.")


def open_for_writing() -> set[Path]:
    """The files that programs here are writing, as far as Linux shows them to this account."""
    found = set()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for link in (folder / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & stat.S_IWUSR:
                        found.add(link.readlink())
    return found


def size_of(record: FileRecord) -> int | None:
    """None for a query."""
    size = record.stamp.partition("-")[0]
    return int(size) if size.isdigit() else None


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


def format_of(path: str) -> str | None:
    stem, suffix = os.path.splitext(path.lower())  # noqa: PTH122
    return FORMATS.get(PurePath(stem).suffix if suffix in COMPRESSIONS else suffix)


def printable(path: str) -> str:
    """A name's bytes that are not UTF-8 are written out, as \\xe9."""
    return os.fsencode(path).decode(errors="backslashreplace")


def local(path: str, name: str) -> Source:
    status = Path(path).stat()
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return Source(
        printable(path), printable(name), status.st_size, stamp, status.st_mtime, file=path
    )


def refused(path: str, why: str) -> Source:
    """Something that a run has to name and leave out."""
    return Source(printable(path), "", UNKNOWN_SIZE, "", 0, problem=f"{printable(path)} {why}")
