"""Finds the header among the rows at the top of a table, below any titles."""

import re
from collections import Counter
from collections.abc import Sequence

from triage.errors import LONGEST_QUOTE, FileError
from triage.ingest.headers import ColumnRequest, name_key
from triage.ingest.sources import Source
from triage.progress import log
from triage.settings import Files

Row = Sequence[str]
ADVICE = 'If it has no header, name its columns in input.columns, as in ["label", "text"].'


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _filled(row))
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def names_found(row: Row, request: ColumnRequest) -> int:
    """How many of the wanted columns a row names, or 0 if it lacks a required one."""
    names = {name_key(name) for name in request.names} & set(map(name_key, row))
    return len(names) if request.required and request.fits(row) else 0


def _looks_like_data(row: Row, rows: Sequence[Row]) -> bool:
    """A name is short, is no number, and does not turn up again in its column."""
    others = [other for other in rows if len(other) == len(row) and list(other) != list(row)]
    return any(
        len(cell) > LONGEST_QUOTE
        or re.fullmatch(r"[\d.\s-]+", cell)
        or any(other[place] == cell for other in others)
        for place, cell in enumerate(row)
        if cell.strip()
    )


def header(
    rows: Sequence[Row], request: ColumnRequest, options: Files, source: Source
) -> tuple[Row, int]:
    """The columns' names, and the place of the first row of data. The header is the first row that
    names the most wanted columns, or else the first that is as wide as most."""
    width = usual_width(rows)[1]
    full = [n for n, row in enumerate(rows) if len(row) == width and _filled(row) > width / 2]
    first = full[0] if full else 0
    named = max(range(len(rows)), key=lambda place: names_found(rows[place], request))
    is_named = bool(names_found(rows[named], request))
    # A cell of data can spell a wanted name too.
    if is_named and named > first and _looks_like_data(rows[named], rows):
        is_named = False
    if options.columns and not (is_named and named <= first):
        if len(options.columns) not in (1, width):
            count = len(options.columns)
            raise FileError(f"{source.path} has {width} columns, and input.columns names {count}.")
        is_their_own = [*map(name_key, rows[first])] == [*map(name_key, options.columns)]
        return options.columns, first + 1 if is_their_own else 0
    place = named if is_named else first
    if not is_named and _looks_like_data(rows[place], rows):
        raise FileError(f"{source.path} starts with data, or with unknown names. {ADVICE}")
    if not is_named and not request.fits(rows[place]):
        name = next(
            name for name in request.required if name_key(name) not in map(name_key, rows[place])
        )
        raise FileError(f"{request.missing(name, rows[place], source.path)} {ADVICE}")
    if titles := sum(map(bool, map(_filled, rows[:place]))):
        source.title_rows.append(titles)
        log.warning("Skipped %d title rows above the header of %s.", titles, source.path)
    return rows[place], place + 1
