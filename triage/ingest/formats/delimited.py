"""CSV and TSV: finds the header and the dialect, and reads the rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.compiled import Ints
from triage.ingest import limits, rows, streams, titles
from triage.ingest.formats import splitter
from triage.ingest.formats.splitter import Dialect
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.settings import Files

DELIMITERS = ",;\t|"
HEAD_BYTES = limits.MB
RECORDS_AT_ONCE = 32_768
HALF_ROW = -1  # beside the splitter's states: a last row that may not be complete yet
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|$)")
WELL_QUOTED = re.compile(rb'"(?:[^"]|"")*"')
# Fields as a writer that quotes leaves them. The last may be cut off.
SOUND_TSV = re.compile(rb'(?:(?:"(?:[^"]|"")*+"|[^"\t\r\n]*+)[\t\r\n])*+(?:"(?:[^"]|"")*+"?|[^"]*)')


def _cells(line: bytes, delimiter: str) -> list[str]:
    text = line[:100_000].decode(errors="replace")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def top_rows(head: bytes, request: ColumnRequest, options: Files) -> tuple[list[list[str]], str]:
    """The first lines' cells, and the delimiter under which they name the most wanted columns, or
    else are most alike in width."""
    lines = [line[1] for line in islice(LINE.finditer(head), limits.TITLE_ROWS + 1)]
    by_mark = {
        mark: [_cells(line, mark) for line in lines] for mark in options.delimiter or DELIMITERS
    }

    def rank(mark: str) -> tuple[int, bool, int, bool]:
        count, width = titles.usual_width(by_mark[mark])
        named = max(titles.names_found(row, request) for row in by_mark[mark])
        return named, width == len(options.columns or ()), count, mark == "\t"

    mark = max(by_mark, key=rank)
    return by_mark[mark], mark


def _quotes_are_text(body: bytes, width: int) -> bool:
    """Whether a TSV file was written without quoting: a writer that quotes leaves no stray ones,
    but for the pieces of texts that span lines."""
    if SOUND_TSV.fullmatch(body):
        return False
    lines = [line.split(b"\t") for line in body.splitlines()[:-1] or [body] if line.strip()]
    whole = [cells for cells in lines if len(cells) == width]
    stray = sum(
        any(b'"' in cell and not WELL_QUOTED.fullmatch(cell) for cell in cells) for cells in whole
    )
    return stray > len(lines) - len(whole)


def _dialect(header: Sequence[str], mark: str, body: bytes, options: Files) -> Dialect:
    named = max(place for place, cell in enumerate(header) if cell.strip()) + 1
    is_a_list = header is options.columns and len(header) == 1  # of lines, as people type them
    guessing = (mark == "\t" or is_a_list) and options.quotes is None
    quotes = not _quotes_are_text(body, len(header)) if guessing else options.quotes is not False
    delimiter = ord(mark) if len(header) > 1 else -1
    return Dialect(delimiter, quotes, guessing, len(header), named)


def _split(
    data: bytes, at: int, final: bool, dialect: Dialect, columns: Ints
) -> tuple[pa.Array, Ints, int]:
    cells = np.empty(len(data) - at, np.uint8)
    offsets = np.zeros(RECORDS_AT_ONCE * len(columns) + 1, np.int64)
    notes = np.empty((RECORDS_AT_ONCE, 3), np.int64)
    spans = np.empty((dialect.width, 3), np.int64)
    count, at = splitter.split(
        np.frombuffer(data, np.uint8), at, final, dialect, columns, spans, cells, offsets, notes
    )
    starts = pa.py_buffer(offsets.astype(np.int32))
    fields = pa.StringArray.from_buffers(count * len(columns), starts, pa.py_buffer(cells))
    return fields, notes[:count], at


def _blocks(
    source: Source, stream: Iterator[bytes], dialect: Dialect, columns: Ints
) -> Iterator[tuple[pa.Array, Ints]]:
    """Runs of records: their wanted fields, one record after the other, and their notes."""
    data, ending, open_quote = b"", b"\n", False
    for chunk in chain(stream, [None]):
        data, at, final = data + (chunk or b""), 0, chunk is None
        ending = data[-1:] or ending
        while at < len(data):
            fields, notes, at = _split(data, at, final, dialect, columns)
            if not len(notes):
                if len(data) - at <= limits.RECORD_BYTES:
                    break
                # Either the row is too long or a quote never closes, which costs only its line.
                line = LINE.match(data, at)
                if not line or line.end() == len(data):
                    raise streams.row_too_long(source)
                fields, notes, at = _split(data[: line.end()], at, True, dialect, columns)
                notes[notes[:, 0] == splitter.OPEN_QUOTE, 0] = splitter.STRAY_QUOTE
            # A quote that never closes is a typing slip if all later rows are sound. Otherwise
            # the file was cut inside a quoted field.
            for state in notes[notes[:, 0] > splitter.BLANK, 0]:
                if open_quote or state == splitter.UNFINISHED:
                    raise streams.cut_short(source)
                open_quote = state == splitter.OPEN_QUOTE
            if open_quote and ending not in b"\r\n":
                raise streams.cut_short(source)
            if final and source.may_grow and notes[-1, 0] == splitter.SOUND:
                notes[-1, 0] = splitter.SOUND if ending in b"\r\n" or at < len(data) else HALF_ROW
            yield fields, notes
        data = data[at:]


def _problem(note: Ints, line: int, width: int) -> str:
    state, fields, _ = note
    if state == HALF_ROW:
        return f"{rows.UNFINISHED}: line {line} has no line end yet, so the next run reads it"
    if state == splitter.WRONG_WIDTH:
        return f"{rows.MALFORMED}: line {line} has {fields} fields where the header has {width}"
    return f"{rows.MALFORMED}: line {line} has a quote that does not close its field"


def _repeated_headers(found: dict[str, pa.Array], names: dict[str, str]) -> dict[int, str]:
    """The rows that repeat the header, as when exports were joined end to end."""
    if len(found) < 2:
        return {}
    same = reduce(pc.and_, (pc.equal(column, names[name]) for name, column in found.items()))
    return dict.fromkeys(
        pc.indices_nonzero(same).to_pylist(), f"{rows.MALFORMED}: it repeats the header"
    )


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    stream = streams.utf8_chunks(source, options.encoding)
    head = next(stream, b"")
    if not head.strip():
        return
    top, mark = top_rows(head[:HEAD_BYTES], request, options)
    header, row = titles.header(top, request, options, source)
    start = [0, *(line.end() for line in islice(LINE.finditer(head), row))][-1]
    places = request.locate(header, source.path)
    dialect = _dialect(header, mark, head[start : start + HEAD_BYTES], options)
    columns, line = np.array(sorted(set(places.values())), np.int64), row + 1
    for fields, notes in _blocks(source, chain([head[start:]], stream), dialect, columns):
        kept = np.flatnonzero(notes[:, 0] != splitter.BLANK)
        lines = line + np.cumsum(notes[:, 2]) - notes[:, 2]
        problems = {
            int(place): _problem(notes[kept[place]], lines[kept[place]], dialect.width)
            for place in np.flatnonzero(notes[kept, 0] != splitter.SOUND)
        }
        found = {
            name: fields.take(kept * len(columns) + np.searchsorted(columns, place))
            for name, place in places.items()
        }
        problems |= _repeated_headers(
            found, {name: header[place] for name, place in places.items()}
        )
        yield rows.table(request, found, source.path, row + 1 + kept, problems)
        row, line = row + len(notes), line + int(notes[:, 2].sum())
