"""Parses JSON Lines, JSON arrays and JSON objects into blocks of objects."""

import codecs
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from triage.errors import FileError
from triage.ingest import limits, rows, streams
from triage.ingest.formats import jsonflat
from triage.ingest.headers import ColumnRequest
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


class Flat(NamedTuple):
    """Lines that needed no objects: the number of the first, and their fields."""

    first: int
    fields: pa.Table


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


def block_of(numbers: list[int], values: list[Any]) -> Block:
    if str not in map(type, values):
        return numbers, values, {}
    problems = {place: value for place, value in enumerate(values) if type(value) is str}
    return numbers, [{} if type(value) is str else value for value in values], problems


def _block_of_lines(lines: list[bytes], first: int) -> Block:
    numbers = [number for number, line in enumerate(lines, first) if not line.isspace()]
    filled = [lines[n - first] for n in numbers] if len(numbers) < len(lines) else lines
    groups = (filled[at : at + LINES_AT_ONCE] for at in range(0, len(filled), LINES_AT_ONCE))
    return block_of(numbers, list(chain.from_iterable(map(_objects, groups))))


def _lines(
    source: Source, stream: Iterator[bytes], request: ColumnRequest
) -> Iterator[Block | Flat]:
    rest, first = b"", 1
    for chunk in stream:
        # A last carriage return may be half of a line end.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        whole, rest = (
            (b"".join([rest, memoryview(chunk)[:end]]), chunk[end:]) if end else (b"", rest + chunk)
        )
        if len(rest) > limits.RECORD_BYTES:
            raise streams.row_too_long(source)
        if whole.endswith(b"\n") and (flat := jsonflat.table(whole, request)):
            yield Flat(first, flat)
            first += len(flat)
        else:
            yield _block_of_lines(lines := whole.splitlines(keepends=True), first)
            first += len(lines)
    *lines, rest = rest.splitlines(keepends=True) or [b""]
    if lines:
        yield _block_of_lines(lines, first)
        first += len(lines)
    if rest.strip():
        last = _object(rest)
        if isinstance(last, str) and not rest.endswith((b"\r", b"}")):
            raise streams.cut_short(source)
        yield block_of([first], [last])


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
        yield block_of(list(range(count + 1, count + 1 + len(values))), values)
        text, count = text[at:], count + len(values)
        if len(text) > limits.RECORD_BYTES:
            raise streams.row_too_long(source)
    if expected:
        raise FileError(f"{source.path} is cut short or broken at item {count + 1}. {why}".strip())


def _is_spread_out(head: bytes) -> bool:
    """Whether it starts with an object of several lines, and not a broken line of JSON Lines."""
    start = re.match(rb'\s*\{(?:[^\r\n]*[,\[{])?[ \t]*[\r\n]\s*(?:["\]}]|\{)', head)
    is_lines = re.match(rb'\s*[^\r\n]*[^\s\[]\s*[\r\n]\{"[^\r\n]*\}[ \t]*[\r\n]\{', head)
    return bool(start and not is_lines)


def _spread_out(source: Source, content: bytes) -> Iterator[Block]:
    """One such object, or several in a row."""
    values, at = [], 0
    try:
        text = content.decode()
        while (at := _skip(text, at)) < len(text):
            value, at = _decode(text, at)
            values.append(value if type(value) is dict else f"{rows.MALFORMED}: not an object")
    except UnicodeDecodeError:
        raise FileError(f"{source.path} does not decode. Set input.encoding.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise FileError(f"{source.path} is cut short or is not valid JSON: {error}.") from None
    yield block_of(list(range(1, len(values) + 1)), values)


def _skip(text: str, at: int) -> int:
    return SPACE.match(text, at).end()  # type: ignore[union-attr]


def blocks(source: Source, request: ColumnRequest, options: Files) -> Iterator[Block | Flat]:
    stream = streams.utf8_chunks(source, options.encoding)
    head = next(stream, b"")
    if _is_spread_out(head):
        return _spread_out(source, streams.whole(source, chain([head], stream)))
    # A file of lines whose first one happens to be a list is still a file of lines.
    is_array = head.lstrip().startswith(b"[") and not re.match(
        rb"\s*\[[^\r\n]*[^,\s[]\s*[\r\n]\{", head
    )
    stream = chain([head], stream)
    return _array(source, stream) if is_array else _lines(source, stream, request)
