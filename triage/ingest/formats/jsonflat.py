"""Has Arrow parse the lines of JSON that it is sure to read as jsonblocks.py does: one object each,
whose wanted fields are strings or whole numbers under their exact names. That is far quicker.
"""

import json
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from triage.ingest.headers import ColumnRequest

TYPES = {str: pa.string(), type(None): pa.string(), int: pa.int64()}
MOST_BRACKETS = 500  # in a line, which might otherwise be nested too deeply


def _count_objects(lines: bytes) -> int:
    """0 unless each line starts and ends as an object does, so that none can span two."""
    data = np.frombuffer(lines, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    has_return, starts = data[ends - 1] == ord("\r"), np.append(0, ends[:-1] + 1)
    is_framed = (data[starts] == ord("{")).all() and (data[ends - 1 - has_return] == ord("}")).all()
    if not is_framed or (b"\r" in lines and lines.count(b"\r") != has_return.sum()):
        return 0
    if (ends - starts).max() > MOST_BRACKETS:
        brackets = np.flatnonzero(data | 0x20 == ord("{"))
        return len(ends) * (
            np.diff(np.searchsorted(brackets, ends), prepend=0).max() <= MOST_BRACKETS
        )
    return len(ends)


def _has_variant(text: pa.Array, name: str) -> bool:
    """Whether a field may have this name in another letter case, or with spaces."""
    loose = (
        r'"(\s|\\[tnr]|\x{feff})*'
        + r"\s+".join(map(re.escape, name.split()))
        + r'(\s|\\[tnr])*"\s*:'
    )
    found = pc.count_substring_regex(text, loose, ignore_case=True)
    return not found.equals(pc.count_substring(text, f'"{name}":'))


def table(lines: bytes, request: ColumnRequest) -> pa.Table | None:
    """The wanted fields, as text. None where the lines are in any way unusual."""
    if (
        not lines
        or request.everything
        or not request.required
        or any("." in n for n in request.names)
    ):
        return None
    with suppress(ValueError, KeyError, RecursionError, pa.ArrowException):
        if not (count := _count_objects(lines)):
            return None
        text = pa.array([lines], pa.binary()).cast(pa.string())
        first = json.loads(lines[: lines.index(b"\n")])
        schema = pa.schema((name, TYPES[type(first.get(name))]) for name in request.names)
        found = pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines)),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        found.validate(full=True)  # half a surrogate pair
        with_gaps = [name for name in request.names if found[name].null_count]
        absent = [name for name in with_gaps if name not in first]
        if (
            len(found) == count
            and all(first.get(name) is not None for name in request.required)
            and not any(_has_variant(text, name) for name in with_gaps)
            and not any(f'"{name}"'.encode() in lines or not name.isascii() for name in absent)
            and not (
                pa.int64() in schema.types and b"-0" in lines and re.search(rb":\s*-0\D", lines)
            )
        ):
            found = found.drop_columns(absent)
            return found.cast(pa.schema((name, pa.string()) for name in found.column_names))
    return None
