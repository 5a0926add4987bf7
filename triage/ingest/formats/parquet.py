"""Parquet files. Folders such as `channel=news/` give columns too."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from triage.ingest import limits, rows, streams
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.settings import Files

BATCH_BYTES = 9 * limits.MB  # more than the reader's, which then need not join and copy them
MOST_BATCH_ROWS = 4096  # a column of few distinct values is far larger decoded than stored


@contextmanager
def opened(source: Source) -> Iterator[pq.ParquetFile]:
    if not source.can_seek:
        file = pa.BufferReader(streams.whole(source))
    else:
        file = pa.OSFile(os.fsencode(source.file)) if source.file else source.open()
    # Buffered reading decodes a page at a time, however large the row group.
    with file:
        yield pq.ParquetFile(
            file, buffer_size=limits.MB, pre_buffer=False, page_checksum_verification=True
        )


def _paths(fields: Sequence[pa.Field], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for field in fields:
        yield (*above, field.name)
        if pa.types.is_struct(field.type):
            yield from _paths(field.type.fields, (*above, field.name))


def _locate(
    schema: pa.Schema, request: ColumnRequest, where: str, constants: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """The path of each wanted column through the schema's structs."""
    paths = [*_paths(list(schema)), *((name,) for name in constants if name not in schema.names)]
    places = request.locate([".".join(path) for path in paths], where)
    return {name: paths[place] for name, place in places.items()}


def _column(
    batch: pa.RecordBatch, path: tuple[str, ...], constants: Mapping[str, str | None]
) -> pa.Array:
    top, *inner = path
    if top not in batch.schema.names:
        return pa.repeat(pa.scalar(constants[top], pa.string()), len(batch))
    return pc.struct_field(batch[top], inner) if inner else batch[top]


def _partition(source: Source) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in source.folder.parts if "=" in part)
    return {k: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def read(
    source: Source,
    request: ColumnRequest,
    options: Files,
    groups: range | None = None,
    first: int = 1,
) -> Iterator[pa.Table]:
    """Read all row groups, or `groups`, whose first row has the number `first`."""
    constants = _partition(source)
    with opened(source) as file:
        if not file.metadata.num_rows:
            return
        schema = file.schema_arrow
        paths = _locate(schema, request, source.path, list(constants))
        columns = list({top: top for top, *_ in paths.values() if top in schema.names})
        for index in range(file.num_row_groups) if groups is None else groups:
            group = file.metadata.row_group(index)
            fitting = BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
            size = min(max(fitting, 1), MOST_BATCH_ROWS)
            for batch in file.iter_batches(size, [index], columns, use_threads=False):
                found = {name: _column(batch, path, constants) for name, path in paths.items()}
                yield rows.table(request, found, source.path, np.arange(len(batch)) + first)
                first += len(batch)
