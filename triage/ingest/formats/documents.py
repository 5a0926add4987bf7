"""Files that are one article each. The path is the id, and the folder's name the label."""

from collections.abc import Iterator
from pathlib import PurePath

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits, rows, streams
from triage.ingest.formats import delimited
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.settings import Files, Input


def _is_table(head: bytes, source: Source, request: ColumnRequest) -> bool:
    """Excel saves "Unicode text" as tab-separated values in a .txt file."""
    header = head[:10_000].decode(errors="replace").splitlines()[0].split("\t") if head else []
    named = all(len(cell) <= 40 for cell in header) and request.fits([c.strip('"') for c in header])
    return ".txt" in source.name.lower() and len(header) > 1 and named


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    content = b""
    for chunk in streams.utf8_chunks(source, options.encoding):
        if not content and _is_table(chunk, source, request):
            yield from delimited.read(source, request, options)
            return
        content += chunk
        if len(content) > limits.ARTICLE_BYTES:
            break  # enough for it to be rejected as too large
    if not isinstance(options, Input):
        raise FileError(f"{source.path} is a document, not a table.")
    folder = PurePath(source.path).parent.name
    cells = dict.fromkeys(options.text, b"") | dict.fromkeys(options.text[:1], content)
    cells |= {options.id[0]: source.name.encode(), options.label: folder.encode()}
    cells.setdefault(options.category, folder.encode())
    places = request.locate(list(cells), source.path)
    values = pa.array(cells.values(), pa.binary())
    columns = {name: values.take([place]) for name, place in places.items()}
    yield rows.table(request, columns, source.path, [1])
