"""Excel and OpenDocument workbooks: the first visible sheet that has the wanted columns."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from triage.errors import FileError, listed
from triage.ingest import limits, rows, streams, titles
from triage.ingest.cells import cell_as_text
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.settings import Files

ROWS_AT_ONCE = 2048
# A cell with content, as opposed to one that is only formatted.
CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""")
ODS_TAG = re.compile(rb"<\w+:(?:covered-)?table(-row|-cell|)((?:\s[^>]*)?)/?>")
ODS_REPEATS = re.compile(rb"""-repeated=["'](\d+)""")
ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(?=["'])""")


def _check_cells(source: Source, count: int) -> None:
    if count > (most := limits.WORKBOOK_CELLS):
        raise FileError(f"{source.path} has a sheet past the limit of {most:,} cells.")


def _open_document_cells(content: bytes) -> int:
    """The largest sheet's grid. A row or a cell may say that it is repeated a million times."""
    largest = row = column = width = 0
    for kind, attributes in ODS_TAG.findall(content):
        repeats = ODS_REPEATS.search(attributes)
        count = int(repeats[1]) if repeats else 1
        if not kind:
            row = width = 0
        elif kind == b"-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value-type" in attributes:
                width = max(width, column)
                largest = max(largest, row * width)
    return largest


def _check_size(source: Source, packed: bytes) -> None:
    """The library holds a whole sheet as a grid, so its size is checked first. The zip module
    never unpacks more than a member's stated size."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            most = limits.UNPACKED_BYTES // limits.MB
            raise FileError(f"{source.path} expands past the limit of {most} MB. Save it as CSV.")
        if "content.xml" in archive.namelist():
            _check_cells(source, _open_document_cells(archive.read("content.xml")))
        for member in archive.infolist():
            columns, last_row = set(), 0
            for cell in CELL.finditer(archive.read(member)):
                columns.add(cell[1])
                last_row = max(last_row, int(cell[2]))
            widths = (sum((c - 64) * 26**n for n, c in enumerate(name[::-1])) for name in columns)
            _check_cells(source, max(widths, default=0) * last_row)


def _with_errors_as_text(packed: bytes) -> bytes:
    """The library reads #DIV/0! as an empty cell, which would pass for a missing value."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        names = archive.namelist()
        if not any(ERROR_CELL.search(archive.read(name)) for name in names):
            return packed
        with zipfile.ZipFile(out := io.BytesIO(), "w") as copy:
            for name in names:
                copy.writestr(name, ERROR_CELL.sub(rb"\1str", archive.read(name)))
    return out.getvalue()


def _sheet_names(book: CalamineWorkbook, source: Source, chosen: str | None) -> list[str]:
    if chosen is None:
        usable = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
        return [
            sheet.name for sheet in book.sheets_metadata if (sheet.visible, sheet.typ) == usable
        ]
    if chosen not in book.sheet_names:
        found = listed(book.sheet_names)
        raise FileError(
            f"{source.path} has no sheet '{chosen}' (it has: {found}). See input.sheet."
        )
    return [chosen]


def _sheet(
    book: CalamineWorkbook, source: Source, request: ColumnRequest, options: Files
) -> tuple[Sequence[str], Iterator[tuple[int, list[Any]]]] | None:
    """The header, and the numbered rows below it."""
    found = {}
    for name in _sheet_names(book, source, options.sheet):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is not None:
            numbered = enumerate(sheet.iter_rows(), 1)
            top = list(islice(numbered, limits.TITLE_ROWS + 1))
            cells = [[cell_as_text(cell) or "" for cell in row] for _, row in top]
            found[name] = cells, top, numbered
    fitting = [
        name
        for name, (cells, *_) in found.items()
        if options.columns or any(titles.names_found(row, request) for row in cells)
    ]
    if len(fitting) > 1:
        raise FileError(
            f"{source.path} has several sheets of rows: {listed(fitting)}. Set input.sheet."
        )
    if not found:
        return None
    cells, top, rest = found[(fitting or list(found))[0]]
    header, start = titles.header(cells, request, options, source)
    return header, chain(top[start:], rest)


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    packed = streams.whole(source)
    try:
        if packed.startswith(
            b"PK"
        ):  # an .xls file is not, and its format keeps it within the limits
            _check_size(source, packed)
            packed = _with_errors_as_text(packed)
        sheet = _sheet(CalamineWorkbook.from_filelike(io.BytesIO(packed)), source, request, options)
    except (CalamineError, zipfile.BadZipFile, zipfile.zlib.error, EOFError) as error:  # type: ignore[attr-defined]
        raise FileError(
            f"{source.path} is cut short, has a password or is no workbook: {error}. "
            "Open it, and save it as .xlsx or .csv."
        ) from None
    if sheet is None:
        return
    header, numbered = sheet
    places = request.locate(header, source.path)
    filled = (pair for pair in numbered if any(str(cell).strip() for cell in pair[1]))
    while block := list(islice(filled, ROWS_AT_ONCE)):
        columns = {name: [row[n] for _, row in block] for name, n in places.items()}
        yield rows.table(request, columns, source.path, [number for number, _ in block])
