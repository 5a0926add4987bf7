"""Values and files, written as SQL."""

from collections.abc import Sequence
from pathlib import Path

from triage.state.checkpoints import Point


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def scan(paths: Sequence[Path], *, by_name: bool = False) -> str:
    """SQL that reads exactly these files, whatever characters their names hold. `by_name` allows
    their columns to differ."""
    escaped = (str(path).translate({ord(c): f"[{c}]" for c in "[*?"}) for path in paths)
    options = f"hive_partitioning = false, union_by_name = {by_name}"
    return f"read_parquet([{', '.join(map(literal, escaped))}], {options})"


def struct(point: Point) -> str:
    return "{" + ", ".join(f"'{name}': {number}" for name, number in point) + "}"
