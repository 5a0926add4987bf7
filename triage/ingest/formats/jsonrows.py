"""JSON Lines and JSON arrays. A dotted name reaches a nested field."""

import codecs
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits, rows, streams
from triage.ingest.headers import ColumnRequest, name_key
from triage.ingest.sources import Source
from triage.settings import Files

# Whole numbers stay as written, so that a long id keeps its digits.
_decode = json.JSONDecoder(parse_int=str, strict=False).raw_decode
_FENCE = str(uuid.uuid4().int >> 64)
LINES_AT_ONCE = 64
SPACE = re.compile(r"\s*")
TOO_DEEP = "it is nested too deeply"

# Row numbers, objects, and problems by place; a row with a problem has an empty object.
Block = tuple[list[int], list[dict[str, Any]], dict[int, str]]


def _object(line: bytes) -> dict[str, Any] | str:
    """The line's object, or else what is wrong with it."""
    try:
        text = line.decode().strip()
        value, end = _decode(text)
    except UnicodeDecodeError:
        return f"{rows.UNDECODABLE}: the line has bytes that do not decode; see input.encoding"
    except json.JSONDecodeError as error:
        return f"{rows.MALFORMED}: not JSON ({error.msg}: column {error.colno})"
    except RecursionError:
        return f"{rows.MALFORMED}: {TOO_DEEP}"
    if end == len(text) and type(value) is dict:
        return value
    return f"{rows.MALFORMED}: the line is not one JSON object"


def _objects(lines: list[bytes]) -> list[Any]:
    """`_object` of each line. Parsing them as one array is far quicker. A number that no file
    can hold stands between the lines, so that a broken one cannot pass by joining the next."""
    with suppress(ValueError, RecursionError):
        text = (b"[%b]" % f",{_FENCE},".encode().join(lines)).decode()
        values, end = _decode(text)
        objects = values[::2]
        fenced = values[1::2] == [_FENCE] * (len(lines) - 1) and len(objects) == len(lines)
        if fenced and end == len(text) and set(map(type, objects)) == {dict}:
            return objects
    return list(map(_object, lines))


def _block(numbers: list[int], values: list[Any]) -> Block:
    if str not in map(type, values):
        return numbers, values, {}
    problems = {place: value for place, value in enumerate(values) if type(value) is str}
    return numbers, [{} if type(value) is str else value for value in values], problems


def _lines(source: Source, stream: Iterator[bytes]) -> Iterator[Block]:
    rest, first = b"", 1
    for chunk in stream:
        lines = chunk.splitlines(keepends=True)
        lines[:1] = b"".join([rest, *lines[:1]]).splitlines(keepends=True)
        rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        if len(rest) > limits.RECORD_BYTES:
            raise streams.row_too_long(source)
        numbers = [number for number, line in enumerate(lines, first) if not line.isspace()]
        filled = [lines[n - first] for n in numbers] if len(numbers) < len(lines) else lines
        groups = (filled[at : at + LINES_AT_ONCE] for at in range(0, len(filled), LINES_AT_ONCE))
        yield _block(numbers, list(chain.from_iterable(map(_objects, groups))))
        first += len(lines)
    if rest.strip():
        last = _object(rest)
        if isinstance(last, str) and not rest.endswith((b"\r", b"}")):
            raise streams.cut_short(source)
        yield _block([first], [last])


def _array(source: Source, stream: Iterator[bytes]) -> Iterator[Block]:
    """An array has no line ends to recover at, so broken JSON in it spoils the file."""
    text, count, expected, why = "", 0, "[", ""
    decoder = codecs.getincrementaldecoder("utf-8")()
    for chunk in stream:
        try:
            text, at, values = text + decoder.decode(chunk), 0, list[Any]()
            while (at := _skip(text, at)) < len(text):
                if not expected or text[at] not in expected:
                    raise FileError(
                        f"{source.path} is not valid JSON after item {count + len(values)}."
                    )
                start = _skip(text, at + 1)
                if text[at] == "]" or text[start : start + 1] == "]":
                    at, expected = (at if text[at] == "]" else start) + 1, ""
                    continue
                value, end = _decode(text, start)
                if end == len(text):
                    break
                values.append(value if type(value) is dict else f"{rows.MALFORMED}: not an object")
                at, expected = end, ",]"
        except json.JSONDecodeError as error:
            why = error.msg  # the item may go on in the next chunk
        except RecursionError:
            raise FileError(f"{source.path} cannot be read: {TOO_DEEP}.") from None
        except UnicodeDecodeError:
            raise FileError(f"{source.path} does not decode. Set input.encoding.") from None
        yield _block(list(range(count + 1, count + 1 + len(values))), values)
        text, count = text[at:], count + len(values)
        if len(text) > limits.RECORD_BYTES:
            raise streams.row_too_long(source)
    if expected:
        raise FileError(f"{source.path} is cut short or broken at item {count + 1}. {why}".strip())


def _skip(text: str, at: int) -> int:
    return SPACE.match(text, at).end()  # type: ignore[union-attr]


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


def blocks(source: Source, options: Files) -> Iterator[Block]:
    stream = streams.utf8_chunks(source, options.encoding)
    head = next(stream, b"")
    if re.match(rb"\s*\{\s*[\r\n]\s*\"", head):
        raise FileError(
            f"{source.path} is one JSON object. It must be an array of objects, or have one a line."
        )
    # A file of lines whose first one happens to be a list is still a file of lines.
    is_array = head.lstrip().startswith(b"[") and not re.match(
        rb"\s*\[[^\r\n]*[^,\s[]\s*[\r\n]\{", head
    )
    return (_array if is_array else _lines)(source, chain([head], stream))


def read(source: Source, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    names, seen, all_keys = request.names, set[str](), set[str]()
    for numbers, objects, problems in blocks(source, options):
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
        columns = {
            name: values or [None] * len(numbers)
            for name, values in found.items()
            if name in seen or name in request.required
        }
        yield rows.table(request, columns, source.path, numbers, problems)
    for name in request.required:
        if all_keys and name not in seen:
            raise request.missing(name, sorted(all_keys), source.path)
