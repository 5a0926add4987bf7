"""Files that are one article each. The path is the id, and the folder's name the label."""

import re
from collections.abc import Iterator

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits, rows, streams, titles
from triage.ingest.formats import delimited
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.settings import Files, Input

LEAST_ROWS = 4  # that a text file without a header needs to be taken for a table
AS_ARTICLE = "If it is one article, end its name in .md."


def _is_table(head: bytes, source: Source, request: ColumnRequest, options: Files) -> bool:
    """Excel saves "Unicode text" as a .txt file. Raises FileError for rows that we cannot read."""
    if ".txt" not in source.name.lower():
        return False
    if re.match(rb"\s*(__label__|[^\n]*\s__label__\S+\s*\n)", head):
        raise FileError(
            f"{source.path} looks like fastText's format. Convert it to a table, with the label "
            f"and the text in two columns. {AS_ARTICLE}"
        )
    if re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        raise FileError(f"{source.path} looks like JSON. End its name in .json. {AS_ARTICLE}")
    top, mark = delimited.top_rows(head[:100_000], request, options)
    top = [row for row in top if row]
    count, width = titles.usual_width(top)
    is_named = any(
        len(row) == width > 1 and titles.names_found(row, request) for row in top[:LEAST_ROWS]
    )
    if options.columns or (is_named and 2 * count > len(top)):
        return True
    # Lines of prose may have as many commas each, but have no column of single words.
    alike = [row for row in top if len(row) == width]
    has_key = any(
        all(re.fullmatch(r"[\w.:-]{1,24}", row[n], re.ASCII) for row in alike) for n in range(width)
    )
    is_tabbed = mark == "\t" and all(row[0] for row in alike)
    return count >= max(LEAST_ROWS, 0.8 * len(top)) and (is_tabbed or has_key)


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    content = b""
    for chunk in streams.utf8_chunks(source, options.encoding):
        if not content and _is_table(chunk, source, request, options):
            yield from delimited.read(source, request, options)
            return
        content += chunk
        if len(content) > limits.ARTICLE_BYTES:
            break  # enough for it to be rejected as too large
    if not isinstance(options, Input):
        raise FileError(f"{source.path} is a document, not a table.")
    folder = source.folder.name
    cells = dict.fromkeys(options.text, b"") | dict.fromkeys(options.text[:1], content)
    cells |= {options.id[0]: source.name.encode(), options.label: folder.encode()}
    cells.setdefault(options.category, folder.encode())
    places = request.locate(list(cells), source.path)
    values = pa.array(cells.values(), pa.binary()).view(pa.string())
    columns = {name: values.take([place]) for name, place in places.items()}
    yield rows.table(request, columns, source.path, [1])
