"""What two files that start with the same rows are to each other, by their names and times.

Rows alone cannot tell a copy of an old file from a new export in which an edit was undone.
"""

import re
from pathlib import Path

from triage.ingest.sources import Source
from triage.records import FileRecord


def stem(path: str) -> str:
    return Path(path).name.partition(".")[0]


def is_next_export(source: Source, record: FileRecord) -> bool:
    """As day3.csv is to day1.csv. A file that was only renamed or packed has kept its time."""
    old, new = (re.split(r"0*(\d+)", stem(path)) for path in (record.path, source.path))
    return old != new and old[::2] == new[::2] and not source.is_as_old_as(record)


def is_named_after(source: Source, record: FileRecord) -> bool:
    """As backup/day1.csv and day1-copy.csv are after day1.csv."""
    return stem(record.path) in stem(source.path)
