"""Writing files so that a crash leaves the old state or the new one."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from triage.errors import InputError
from triage.records import Record

Stored = TypeVar("Stored", bound=Record)

# An export reads only the first few texts of each of a queue's files, so pages are small.
PAGE_BYTES, TEXTS_A_PAGE = 1 << 16, 32
# Values that hardly repeat. Trying a dictionary on them only costs time.
_DISTINCT = frozenset(
    {"article_id", "content_hash", "score", "priority", "draw", "text", "row", "sequence"}
)


# Packing a hash takes longer than all else in a table of scores, and saves a tenth. Packing a text
# takes half as long as scoring it, and saves a third.
_UNPACKED = frozenset({"content_hash", "text", "score", "priority"})


def sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)  # as Windows requires
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def commit(built: Path, target: Path) -> None:
    """Put a finished file or folder in its place with one rename, all of it synced to disk."""
    for path in (*built.rglob("*"), built) if built.is_dir() else (built,):
        sync(path)
    new_folders = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    built.replace(target)
    for folder in (target.parent, *(folder.parent for folder in new_folders)):
        sync(folder)


def add(table: pa.Table, target: Path, scratch: Path) -> None:
    """Write a table into a folder that `commit` will sync later. It appears whole or not at all."""
    write_table(table, draft := scratch / uuid.uuid4().hex)
    if hasattr(os, "posix_fadvise"):
        with draft.open("rb") as file:  # starts it on its way to the disk, without waiting
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)


def retire(folder: Path, scratch: Path) -> None:
    """Remove a folder with one rename. It is deleted along with the scratch space."""
    folder.rename(scratch / uuid.uuid4().hex)
    sync(folder.parent)


@contextmanager
def replacing(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a path to write, in `scratch` or beside `target`, whose place it then takes."""
    # Beside the target the name is fixed, so that the next write replaces what a killed one left.
    draft = scratch / uuid.uuid4().hex if scratch else target.with_name(f".{target.name}.draft")
    try:
        yield draft
        commit(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_table(table: pa.Table, path: Path) -> None:
    fitting = PAGE_BYTES * len(table) // max(table.get_total_buffer_size(), 1)
    write_parts([table], table.schema, path, min(max(fitting, TEXTS_A_PAGE), 1024))


def write_parts(
    parts: Iterable[pa.Table], schema: pa.Schema, path: Path, texts_a_page: int = TEXTS_A_PAGE
) -> None:
    names = schema.names
    leaves = [*names, *(f"{name}.key_value.{side}" for name in names for side in ("key", "value"))]
    with pq.ParquetWriter(
        path,
        schema,
        # Without Arrow's own schema in the file, dictionary columns read back as plain strings.
        store_schema=False,
        compression={leaf: "none" if leaf in _UNPACKED else "snappy" for leaf in leaves},
        data_page_size=PAGE_BYTES,
        write_batch_size=texts_a_page if "text" in names else None,
        use_dictionary=[name for name in names if name not in _DISTINCT],
        column_encoding={n: "DELTA_BINARY_PACKED" for n in ("row", "sequence") if n in names}
        or None,
        write_statistics=[name for name in names if name not in ("text", "content_hash")],
    ) as writer:
        for part in parts:
            writer.write_table(part, row_group_size=4096 if "priority" in names else None)


def read_parts(path: Path) -> Iterator[pa.Table]:
    """A table for each row group, and at least one."""
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, use_threads=False)
        if not file.num_row_groups:
            yield file.schema_arrow.empty_table()


def is_whole(path: Path) -> bool:
    """Whether a cache in Parquet is there, and was not cut short by a copy."""
    with suppress(OSError, pa.ArrowException):
        return bool(pq.read_metadata(path))
    return False


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def to_json(value: Any, *, ascii_only: bool = False) -> str:
    def plain(other: Any) -> Any:
        return other.isoformat() if isinstance(other, datetime) else str(other)

    return (
        json.dumps(value, indent=1, ensure_ascii=ascii_only, allow_nan=False, default=plain) + "\n"
    )


def write_json(value: Any, path: Path) -> None:
    path.write_text(to_json(value), "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, FileNotFoundError) as error:
        raise InputError(f"{path} is damaged or missing ({error}). Restore it.") from None


def as_record(kind: type[Stored], content: dict[str, Any], path: Path) -> Stored:
    """Check the `content` that was read from `path`."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} is damaged, at '{where}'. Restore it.") from None


def read_record(kind: type[Stored], path: Path) -> Stored:
    return as_record(kind, read_json(path), path)
