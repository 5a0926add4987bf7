"""Cuts the input into shards, each of which any worker can read by itself.

Parquet's row groups are read where they lie. Whatever can only be read from its start (text
formats, one huge row group) is spooled as it is read, while the first shards are being scored.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits, reader
from triage.ingest.articles import ArticleSpec
from triage.ingest.formats import parquet
from triage.ingest.sources import Source, fetched_ahead
from triage.ingest.spool import Spool
from triage.records import FileRecord

SHARD_BYTES = 64 * limits.MB
LEAST_SHARD_BYTES = 8 * limits.MB
SHARD_ROWS = 200_000
SHARD_FILES = 200
OVERSIZE = 2  # a row group of more than this many shards is spooled


@dataclass(frozen=True)
class RowGroups:
    source: Source
    groups: range
    first_row: int


@dataclass
class Shard:
    index: int
    pieces: list[RowGroups | Spool] = field(default_factory=list)
    rows: int = 0
    size: int = 0
    share: float = 0  # roughly, of the whole input

    def fullness(self) -> float:
        return max(self.size / SHARD_BYTES, self.rows / SHARD_ROWS, len(self.pieces) / SHARD_FILES)

    def batches(self, spec: ArticleSpec, failed: dict[str, str]) -> Iterator[pa.Table]:
        """A file that turns out to be unreadable is noted in `failed`."""
        return reader.batched(self._tables(spec, failed))

    def delete_spools(self) -> None:
        for piece in self.pieces:
            if isinstance(piece, Spool):
                piece.delete()

    def _tables(self, spec: ArticleSpec, failed: dict[str, str]) -> Iterator[pa.Table]:
        for piece in self.pieces:
            if isinstance(piece, Spool):
                yield from piece
                continue
            try:
                with reader.blaming(piece.source):
                    yield from parquet.read(
                        piece.source, spec.request, spec.options, piece.groups, piece.first_row
                    )
            except FileError as error:
                failed[piece.source.path] = str(error)


class Planner:
    """Yields shards in the input's order. Files that cannot be read end up in `failed`."""

    def __init__(self, sources: Sequence[Source], spec: ArticleSpec, scratch: Path) -> None:
        self._sources, self._reading, self._scratch = sources, spec, scratch
        self._total = sum(source.size for source in sources) or 1
        self._shard, self._left = Shard(0), 1.0
        self.failed: dict[str, str] = {}
        self.records: list[FileRecord] = []

    def __iter__(self) -> Iterator[Shard]:
        for source in fetched_ahead(self._sources):
            try:
                with reader.blaming(source):
                    groups = self._row_groups(source)
                with ThreadPoolExecutor(1) as beside:
                    # A large file is hashed at once, while the other cores wait for imports.
                    is_large = source.file and source.size > SHARD_BYTES
                    record = beside.submit(source.record).result if is_large else source.record
                    yield from self._in_place(source, groups) if groups else self._spooled(source)
                    with reader.blaming(source):
                        self.records.append(record())
            except FileError as error:
                self.failed[source.path] = str(error)
        if self._shard.pieces:
            yield self._shard

    def _row_groups(self, source: Source) -> list[tuple[int, int]]:
        """Each row group's rows and bytes, if the file can be read in place."""
        if source.format != "parquet" or not source.can_seek or source.content is not None:
            return []
        with parquet.opened(source) as file:
            groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
            sizes = [(group.num_rows, group.total_byte_size) for group in groups]
        fit = all(
            rows <= OVERSIZE * SHARD_ROWS and size <= OVERSIZE * SHARD_BYTES for rows, size in sizes
        )
        return sizes if fit else []

    def _grown(self, rows: int, size: int, share: float) -> Iterator[Shard]:
        shard = self._shard
        shard.rows, shard.size, shard.share = (
            shard.rows + rows,
            shard.size + size,
            shard.share + share,
        )
        self._left -= share
        # The last shards are small, so that no core idles while another finishes.
        tapering = 0 < self._left < 2 * shard.share and shard.size >= LEAST_SHARD_BYTES
        if shard.fullness() >= 1 or tapering:
            self._shard = Shard(shard.index + 1)
            yield shard

    def _in_place(self, source: Source, groups: list[tuple[int, int]]) -> Iterator[Shard]:
        first, share_of_a_row = 1, source.size / self._total / (sum(n for n, _ in groups) or 1)
        for index, (rows, size) in enumerate(groups):
            pieces, piece = self._shard.pieces, RowGroups(source, range(index, index + 1), first)
            if pieces and isinstance(last := pieces[-1], RowGroups) and last.source is source:
                piece = RowGroups(source, range(last.groups.start, index + 1), last.first_row)
                pieces.pop()
            pieces.append(piece)
            yield from self._grown(rows, size, rows * share_of_a_row)
            first += rows

    def _spooled(self, source: Source) -> Iterator[Shard]:
        # How far a packed file has been read is not known; text packs to about a third.
        left, packing = source.size, 3 if source.compression or source.format == "parquet" else 1
        for table in reader.read(source, self._reading.request, self._reading.options):
            pieces = self._shard.pieces
            if not pieces or not isinstance(spool := pieces[-1], Spool):
                spool = Spool(self._scratch / f"input-{self._shard.index}-{len(pieces)}")
                pieces.append(spool)
            before = spool.size
            spool.append(table)
            read = min(left, (spool.size - before) // packing)
            left -= read
            yield from self._grown(len(table), spool.size - before, read / self._total)
