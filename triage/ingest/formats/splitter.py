"""Splits delimited text into records and fields.

pyarrow's reader swallows the rows after an unclosed quote, and the csv module is several times
too slow and holds the GIL. The tests hold this one against the csv module on sound files.
"""

from typing import NamedTuple

from triage.compiled import Bytes, Ints, kernel, part, u64

QUOTE, CR, LF = 34, 13, 10
SOUND, BLANK, WRONG_WIDTH, STRAY_QUOTE, OPEN_QUOTE, UNFINISHED = range(6)
# A record that is this much too wide is no record, and scanning on would take quadratic time.
SPARE_FIELDS = 64


class Dialect(NamedTuple):
    delimiter: int  # -1 for a file of one column
    quotes: bool
    lenient: bool  # whether a quote that makes no sense is just text, as in TSV
    width: int
    least_width: int  # less than `width` if the header ends in empty cells


@part
def _after_line_end(data: Bytes, at: int) -> int:
    return at + 2 if data[at] == CR and at + 1 < len(data) and data[at + 1] == LF else at + 1


@part
def _closing_quote(data: Bytes, at: int) -> tuple[int, int]:
    """Where the quoted field that goes on at `at` closes, and the lines that it spans."""
    lines = 0
    while at < len(data):
        byte = data[u64(at)]
        if byte == QUOTE:
            if at + 1 == len(data) or data[at + 1] != QUOTE:
                break
            at += 1
        elif byte <= CR:
            lines += byte == LF or (byte == CR and _after_line_end(data, at) == at + 1)
        at += 1
    return at, lines


@part
def _scan(
    data: Bytes, at: int, dialect: Dialect, quotes: bool, spans: Ints
) -> tuple[int, int, int, int]:
    """Note the record's fields in `spans`: start, end and whether quoted. Return its state,
    the place of its line end, its number of fields and the line ends inside it."""
    size, fields, lines, filled = len(data), 0, 0, 0
    while True:
        quoted = quotes and at < size and data[at] == QUOTE
        start = at + quoted
        if quoted:
            end, spanned = _closing_quote(data, start)
            lines += spanned
            if end >= size:
                return OPEN_QUOTE, size, fields, lines
            at = end + 1
            closed = at == size or data[at] == dialect.delimiter or data[at] == LF or data[at] == CR
            if not closed or fields > dialect.width + SPARE_FIELDS:
                return STRAY_QUOTE, at, fields, lines
        else:
            while at < size:
                byte = data[u64(at)]
                if byte == dialect.delimiter or byte == LF or byte == CR:
                    break
                at += 1
            end = at
        if fields < dialect.width:
            spans[fields, 0], spans[fields, 1], spans[fields, 2] = start, end, quoted
        fields += 1
        while start < end and data[start] == 32:
            start += 1
        filled = fields if end > start else filled
        if at == size or data[at] != dialect.delimiter:
            break
        at += 1
    if filled == 0:
        return BLANK, at, fields, lines
    fits = fields >= dialect.least_width and filled <= dialect.width
    return SOUND if fits else WRONG_WIDTH, at, fields, lines


@part
def _is_whole_rows(data: Bytes, at: int, end: int, dialect: Dialect) -> bool:
    """Whether the first and the last line of a record would each do as a row."""
    first, marks = -1, 0
    for place in range(at, end):
        marks += data[place] == dialect.delimiter
        if data[place] == LF or data[place] == CR:
            first, marks = marks if first < 0 else first, 0
    return first == marks == dialect.width - 1


@kernel
def split(
    data: Bytes,
    at: int,
    final: bool,
    dialect: Dialect,
    columns: Ints,
    spans: Ints,
    cells: Bytes,
    offsets: Ints,
    notes: Ints,
) -> tuple[int, int]:
    """Copy the `columns` of each record from `at` on to `cells`, until `notes` or `data` ends.

    A record's note is its state, its number of fields and its number of lines. A bad quote costs
    only the line that its record starts on. Returns the records read and where the next starts.
    """
    size, count, used = len(data), 0, 0
    unquoted = size < 0  # False; given the constant, Numba would compile _scan a second time
    while at < size and count < len(notes):
        state, end, fields, lines = _scan(data, at, dialect, dialect.quotes, spans)
        if end >= size - 1 and not final:
            break
        misquoted = state >= STRAY_QUOTE
        if dialect.lenient and (
            misquoted or (lines > 0 and _is_whole_rows(data, at, end, dialect))
        ):
            state, end, fields, lines = _scan(data, at, dialect, unquoted, spans)
        elif misquoted:
            _, end, _, lines = _scan(data, at, dialect, unquoted, spans)
        if end >= size - 1 and not final:
            break
        if end == size and state == WRONG_WIDTH and fields < dialect.width:
            state = UNFINISHED
        for slot in range(len(columns)):
            column = columns[slot]
            if state == SOUND and column < fields:
                place, stop, quoted = spans[column, 0], spans[column, 1], spans[column, 2]
                while place < stop:
                    byte = data[u64(place)]
                    cells[u64(used)] = byte
                    used += 1
                    place += 1
                    if byte == QUOTE:
                        place += quoted
            offsets[count * len(columns) + slot + 1] = used
        notes[count, 0], notes[count, 1], notes[count, 2] = state, fields, lines + 1
        count += 1
        at = _after_line_end(data, end) if end < size else size
    return count, at
