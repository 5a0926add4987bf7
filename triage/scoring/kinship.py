"""What two files that start with the same rows are to each other, by their names, times and bytes.

Rows alone cannot tell a copy of an old file from a new export in which an edit was undone.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from triage.errors import FileError
from triage.ingest import sources, streams
from triage.ingest.sources import Source
from triage.records import FileRecord

LINE_ENDS = b"\r\n"


def stem(path: str) -> str:
    return Path(path).name.partition(".")[0]


def is_next_export(source: Source, record: FileRecord) -> bool:
    """As day3.csv is to day1.csv. A file that was only renamed has kept its time."""
    old, new = stem(record.path), stem(source.path)
    is_alike = old != new and re.sub(r"\d+", "", old) == re.sub(r"\d+", "", new)
    return is_alike and not source.is_as_old_as(record)


def is_named_after(source: Source, record: FileRecord) -> bool:
    """As backup/day1.csv and day1-copy.csv are after day1.csv."""
    return stem(record.path) in stem(source.path)


def _bytes_at_cut(part: Source, whole: Source) -> bytes:
    """The last byte of `part` and the next of `whole`, if that starts with it and goes on."""
    theirs, ahead, last = streams.chunks(whole), b"", b""
    for chunk in streams.chunks(part):
        while len(ahead) <= len(chunk) and (more := next(theirs, b"")):
            ahead += more
        if not ahead.startswith(chunk):
            return b""
        ahead, last = ahead[len(chunk) :], chunk[-1:]
    return last + ahead[:1] if ahead else b""


def unfinished_copy(
    source: Source, record: FileRecord
) -> Literal["in a row", "after a row"] | None:
    """Where a copy of the recorded file stops, if `source` is one that lacks its end."""
    if not source.file or source.path == record.path or is_next_export(source, record):
        return None
    with suppress(OSError, FileError, *streams.UNPACKING_ERRORS):
        original = sources.local(record.path, "")
        if original.matches(record) and (around := _bytes_at_cut(source, original)):
            if not any(byte in LINE_ENDS for byte in around):
                return "in a row"
            return "after a row" if is_named_after(source, record) else None
    return None
