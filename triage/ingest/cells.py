"""A column of any type as text, and as numbers. What a cell becomes depends on it alone."""

import json
import math
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# An Arrow column, or Python values whose types may differ.
Cells: TypeAlias = pa.Array | Sequence[Any]


def _as_json(value: Any) -> Any:
    return list(value) if isinstance(value, np.ndarray) else str(value)


def _is_piece(item: Any) -> bool:
    """Of a text with formatting, as chat exports have it."""
    return isinstance(item, dict) and isinstance(item.get("text"), str)


def cell_as_text(value: Any) -> str | None:
    """The text that a CSV file would hold."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, str):
        # JSON can hold half of an emoji, which UTF-8 cannot.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="replace")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if not value.is_integer():
            return str(value)
        # Past 15 digits a spreadsheet rounds, and the exponent lets an id column see that.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.16e}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.ndarray):
        return cell_as_text(list(value))
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "\n".join(cell_as_text(item) or "" for item in value)
    if isinstance(value, list) and any(map(_is_piece, value)):
        pieces = (item.get("text") if isinstance(item, dict) else item for item in value)
        # Pieces of one kind would have been one, unless they are paragraphs.
        are_blocks = all(
            isinstance(item, dict) and item.keys() == {"type", "text"} and item["type"] == "text"
            for item in value
        )
        return ("\n" * are_blocks).join(cell_as_text(piece) or "" for piece in pieces)
    if isinstance(value, list | dict):
        return cell_as_text(json.dumps(value, ensure_ascii=False, default=_as_json))
    return str(value)


def as_text(cells: Cells) -> pa.Array:
    """An Arrow column's bytes are taken for UTF-8, and not checked here."""
    if not isinstance(cells, pa.Array):
        try:
            return pa.array(cells, pa.string())
        except (pa.ArrowException, UnicodeError, OverflowError):
            return pa.array(map(cell_as_text, cells), pa.string())
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return as_text(cells.dictionary).take(cells.indices)
    if (
        pa.types.is_nested(kind)
        or pa.types.is_floating(kind)
        or isinstance(kind, pa.BaseExtensionType)
    ):
        return pa.array(map(cell_as_text, cells.to_pylist()), pa.string())
    return pc.cast(cells, options=pc.CastOptions(pa.string(), allow_invalid_utf8=True))


def hexed(cells: Cells) -> Cells:
    """With bytes in hexadecimal, since decoding them would make different ones alike."""
    if isinstance(cells, pa.Array):
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if "binary" not in str(kind) or pa.types.is_nested(kind):
            return cells
        cells = cells.to_pylist()
    if {bytes, bytearray, memoryview}.isdisjoint(map(type, cells)):
        return cells
    return [c.hex() if isinstance(c, bytes | bytearray | memoryview) else c for c in cells]


def typed_numbers(cells: Cells) -> pa.Array:
    """The cells that the source holds as floats or decimals, and null for the others. Their text
    must not be parsed again, since `input.decimal` says nothing about it."""
    if isinstance(cells, pa.Array):
        if pa.types.is_dictionary(cells.type):
            return typed_numbers(cells.dictionary).take(cells.indices)
        if pa.types.is_floating(cells.type):
            return cells.cast(pa.float64())
        if not pa.types.is_decimal(cells.type):
            return pa.nulls(len(cells), pa.float64())
        cells = cells.to_pylist()
    numeric = float | np.floating | Decimal
    return pa.array([float(c) if isinstance(c, numeric) else None for c in cells], pa.float64())
