"""The one reader behind labelled data, articles and returned verdicts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits, remote, streams
from triage.ingest.formats import (
    archive,
    database,
    delimited,
    documents,
    jsonrows,
    parquet,
    workbook,
)
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import COMPRESSIONS, FORMATS, Source
from triage.settings import Files

BATCH_BYTES = 7 * limits.MB
BATCH_ROWS = 32_768
READERS: dict[str, Callable[[Source, ColumnRequest, Files], Iterator[pa.Table]]] = {
    "database": database.read,
    "parquet": parquet.read,
    "delimited": delimited.read,
    "json": jsonrows.read,
    "workbook": workbook.read,
    "document": documents.read,
}


@contextmanager
def blaming(source: Source) -> Iterator[None]:
    """Turn a library's complaint about a file into an error that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, *streams.UNPACKING_ERRORS, *archive.ERRORS) as error:
        if source.url:
            remote.check_store(source.url)
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        hint = (
            ""
            if isinstance(error, PermissionError | ConnectionError)
            else " It may be cut short or damaged."
        )
        raise FileError(f"{source.path} cannot be read: {cause}.{hint}") from None


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    """Yield the file's rows as `rows.table` lays them out. May raise FileError at any point."""
    if source.problem:
        raise FileError(source.problem)
    if source.format is None:
        raise FileError(
            f"{source.path} has no known extension ({', '.join(FORMATS)}; perhaps then "
            f"{', '.join(COMPRESSIONS)}). Unpack it, or save it as one of those."
        )
    with blaming(source), source.at_hand() as near:
        if near.size and source.format == "archive":
            for member in archive.members(near):
                yield from read(member, request, options)
        elif near.size:
            yield from filter(len, READERS[source.format](near, request, options))


def batched(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables with the same columns, since each batch has a fixed cost."""
    pending: list[pa.Table] = []
    size = count = 0
    for table in tables:
        full = size + table.get_total_buffer_size() > BATCH_BYTES or count >= BATCH_ROWS
        if pending and (full or table.column_names != pending[0].column_names):
            yield pa.concat_tables(pending).combine_chunks()
            pending, size, count = [], 0, 0
        pending.append(table)
        size, count = size + table.get_total_buffer_size(), count + len(table)
    if pending:
        yield pa.concat_tables(pending).combine_chunks()
