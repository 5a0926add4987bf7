"""The workspace folder: its format, its locks and its scratch space."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from triage.errors import InputError
from triage.progress import log
from triage.workspace import files

FORMAT = 2  # format 1 differs only in what it lacks
# Held to commit a run or verdicts, and while a reader takes its snapshot.
COMMITTING = "committing"


def now() -> datetime:
    return datetime.now(UTC)


def check_format(found: Any, newest: int, what: Path) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{what} has format {found}, and this release reads formats up to {newest}. "
            "If it comes from a newer release, upgrade content-triage."
        )


@dataclass(frozen=True)
class Workspace:
    """Nothing is created until something is written."""

    root: Path
    clock: Callable[[], datetime] = now

    def __post_init__(self) -> None:
        if self.root.is_file():
            raise InputError(f"The workspace {self.root} is a file. It must be a folder.")
        if (self / "format.json").exists():
            check_format(self._format(), FORMAT, self.root)

    def _format(self) -> Any:
        return files.read_json(self / "format.json").get("format")

    def __truediv__(self, part: str) -> Path:
        return self.root / part

    def names(self, folder: str) -> list[str]:
        """What a folder holds, in order."""
        entries = (self / folder).iterdir() if (self / folder).is_dir() else ()
        return sorted(entry.name for entry in entries if entry.name[0].isdigit())

    @contextmanager
    def lock(self, job: str) -> Iterator[None]:
        """Wait for any other command that does `job`. A lock dies with its process."""
        (self / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self / "locks" / f"{job}.lock", thread_local=False)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            log.info("Waiting for another command that is %s in %s.", job, self.root)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder to build in, on the same file system as what it will be renamed to."""
        folder = self / "staging" / uuid.uuid4().hex
        owner = FileLock(folder / "owner.lock", thread_local=False)
        with self.lock("staging"):
            self._sweep()
            folder.mkdir(parents=True)
            owner.acquire()
        try:
            if not (self / "format.json").exists() or self._format() != FORMAT:
                with files.replacing(self / "format.json", folder) as draft:
                    files.write_json({"format": FORMAT}, draft)
            yield folder
        finally:
            owner.release()  # first, since NFS cannot remove a folder that has an open file
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Scratch space, for as long as which no run is removed."""
        with self.scratch() as scratch:
            reader = FileLock(scratch / "reader.lock", thread_local=False)
            with self.lock("pruning"):
                reader.acquire()
            try:
                yield scratch
            finally:
                reader.release()

    @contextmanager
    def without_readers(self) -> Iterator[None]:
        """Wait until no command is `reading`, and make new ones wait."""
        with self.lock("pruning"):
            for path in (self / "staging").glob("*/reader.lock"):
                with suppress(OSError), FileLock(path):
                    pass
            yield

    @contextmanager
    def replacing(self, path: str) -> Iterator[Path]:
        with self.scratch() as scratch, files.replacing(self / path, scratch) as draft:
            yield draft

    def blank(
        self, path: Path, columns: Callable[[str], bool], rows: Callable[[pa.Table], Any]
    ) -> None:
        """Write a table again, with null in the chosen columns of the rows that `rows` flags."""

        def blanked(table: pa.Table) -> pa.Table:
            flags = rows(table)
            for place, name in enumerate(table.column_names):
                if columns(name):
                    table = table.set_column(place, name, pc.if_else(flags, None, table[name]))
            return table

        with self.replacing(str(path)) as draft:
            files.write_parts(map(blanked, files.read_parts(path)), pq.read_schema(path), draft)

    def recall(self, topic: str) -> dict[str, Any]:
        """What an earlier command has noted."""
        path = self / "notes" / f"{topic}.json"
        return files.read_json(path) if path.exists() else {}

    def remember(self, topic: str, note: dict[str, Any]) -> None:
        with self.replacing(f"notes/{topic}.json") as draft:
            files.write_json(note, draft)

    def forget(self, topic: str) -> None:
        (self / "notes" / f"{topic}.json").unlink(missing_ok=True)

    def clear_leftovers(self) -> None:
        """Remove what killed commands were building."""
        if any((self / "staging").glob("*")):
            with suppress(PermissionError), self.lock("staging"):
                self._sweep()

    def _sweep(self) -> None:
        for folder in (self / "staging").glob("*"):
            with suppress(Timeout, OSError):
                with FileLock(folder / "owner.lock", timeout=0):
                    pass
                shutil.rmtree(folder, ignore_errors=True)


def next_number(names: list[str]) -> int:
    return max((int(name.partition("-")[0].partition(".")[0]) for name in names), default=0) + 1
