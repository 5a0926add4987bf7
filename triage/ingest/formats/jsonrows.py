"""Finds the rows and their fields in JSON. A dotted name reaches a nested field."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from triage.errors import FileError, listed
from triage.features.strings import whole
from triage.ingest import rows
from triage.ingest.formats.jsonblocks import Block, Flat, block_of, blocks
from triage.ingest.headers import ColumnRequest, name_key
from triage.ingest.sources import Source
from triage.settings import Files

ROWS_AT_ONCE = 8192
DEEPEST_LIST = 3


def _field(objects: list[Any], keys: set[str], name: str) -> list[Any] | None:
    """Each object's value of `name`, or None if no object has it."""
    found = None
    for key in sorted(keys, key=lambda key: (key != name, key)):
        values = None
        if name_key(key) == name_key(name):
            values = [one.get(key) for one in objects]
        elif name_key(name).startswith(name_key(key) + "."):
            inner = [value if type(value := one.get(key)) is dict else {} for one in objects]
            values = _field(inner, set().union(*inner), name_key(name)[len(name_key(key)) + 1 :])
        if values and found:
            values = [new if old is None else old for old, new in zip(found, values, strict=True)]
        found = values or found
    return found


def _has(objects: list[Any], names: Iterable[str]) -> bool:
    keys = set[str]().union(*objects)
    return all(any(value is not None for value in _field(objects, keys, n) or ()) for n in names)


def _lists(objects: list[Any], above: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The objects in each list inside these objects, by the list's dotted name."""
    inner, are_lists = defaultdict[str, list[Any]](list), set[str]()
    for key, value in (pair for one in objects for pair in one.items()):
        if type(value) is list:
            are_lists.add(key)
        inner[key] += (v for v in (value if type(value) is list else [value]) if type(v) is dict)
    for key, found in inner.items():
        if found and key in are_lists:
            yield above + key, found
        if found and above.count(".") < DEEPEST_LIST:
            yield from _lists(found, f"{above}{key}.")


def _is_empty_page(objects: list[Any], request: ColumnRequest) -> bool:
    """A lone object with an empty list is one, unless its id shows it to be an article."""
    has_id = bool(request.ids) and _has(objects, request.ids)
    return len(objects) == 1 and [] in objects[0].values() and not has_id


def _unwrapped(
    source: Source, found: Iterator[Block | Flat], request: ColumnRequest
) -> Iterator[Block | Flat]:
    """Where the objects lack the required fields, the rows are those of a list inside them."""
    count, is_plain = 0, not request.required and not request.everything
    for block in found:
        if isinstance(block, Flat):
            is_plain = True
            yield block
            continue
        _, objects, problems = block
        if is_plain or not objects:
            yield block
            continue
        if request.required:
            is_plain = _has(objects, request.required)
            lists = [] if is_plain else [p for p in _lists(objects) if _has(p[1], request.required)]
        else:  # nothing is known of the fields, so a lone object stands for its longest list
            is_plain = len(objects) > 1
            lists = (
                []
                if is_plain
                else sorted(_lists(objects), key=lambda p: "." in p[0] or -len(p[1]))[:1]
            )
        outer = [pair for pair in lists if not any(pair[0].startswith(f"{n}.") for n, _ in lists)]
        if len(outer) > 1:
            names = listed(name for name, _ in outer)
            raise FileError(
                f"{source.path} has several lists of rows: {names}. Save each by itself."
            )
        if not outer and not is_plain and _is_empty_page(objects, request):
            continue
        if not outer:
            yield block
            continue
        values = [*outer[0][1], *problems.values()]
        for start in range(0, len(values), ROWS_AT_ONCE):
            part = values[start : start + ROWS_AT_ONCE]
            yield block_of(list(range(count + 1, (count := count + len(part)) + 1)), part)


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    names, seen, all_keys = request.names, set[str](), set[str]()
    for block in _unwrapped(source, blocks(source, request, options), request):
        if isinstance(block, Flat):
            first, fields = block
            seen.update(fields.column_names)
            cells = {
                name: whole(fields[name]) if name in fields.column_names else [None] * len(fields)
                for name in names
                if name in seen
            }
            yield rows.table(request, cells, source.path, np.arange(first, first + len(fields)))
            continue
        numbers, objects, problems = block
        keys = set[str]().union(*objects)
        all_keys |= keys
        if request.everything:
            names = list(dict.fromkeys([*names, *(key for one in objects for key in one)]))
        found = {name: _field(objects, keys, name) for name in names}
        seen |= {name for name, values in found.items() if values}
        for name in request.required:
            if dict in map(type, values := found[name] or ()):
                note = f"{rows.MALFORMED}: '{name}' is an object; write one record for each article"
                problems |= {n: note for n, value in enumerate(values) if type(value) is dict}
        for name in request.ids:
            if list in map(type, values := found[name] or ()):
                note = f"{rows.MALFORMED}: '{name}' is a list; write one record for each article"
                problems |= {n: note for n, value in enumerate(values) if type(value) is list}
        columns = {
            name: values or [None] * len(numbers)
            for name, values in found.items()
            if name in seen or name in request.required
        }
        yield rows.table(request, columns, source.path, numbers, problems)
    for name in request.required:
        if all_keys and name not in seen:
            raise request.missing(name, sorted(all_keys), source.path)
