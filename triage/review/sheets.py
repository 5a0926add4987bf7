"""Writes a batch for reviewers, in the format that the file's extension names."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from triage import tables
from triage.errors import InputError
from triage.review import labelstudio
from triage.settings import GRADES
from triage.workspace import files

CELL_UNITS = 32_767  # Excel's limit, in UTF-16
CUT = " […cut here: the article has {:,} characters]"
NO_TEXT = "[The workspace does not hold this text. Read the article on the site.]"
# What a spreadsheet may take for the start of a formula, perhaps after spaces.
FORMULA = re.compile(r"[\s\ufeff]*[=+\-@＝＋－＠]|[\t\r]")
WIDTHS = {"review_id": 18, "article_id": 18, "queue": 14, "text": 90, "reasons": 36}
LINE_CHARS, LINE_POINTS, MOST_LINES = 95, 15, 27


@dataclass(frozen=True)
class Sheet:
    """What one reviewer gets, a part at a time."""

    schema: pa.Schema
    parts: Iterable[pa.Table]

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for part in self.parts for row in part.to_pylist())


def for_reviewers(batch: pa.Table, *, with_category: bool, for_programs: bool) -> pa.Table:
    """What reviewers see. An audit row shows nothing that the model thinks of it."""
    batch = tables.upgraded(batch)
    blind = pc.equal(batch["queue"], tables.AUDIT)
    columns = {name: batch[name] for name in ("review_id", "article_id", "queue")}
    columns["score"] = pc.if_else(blind, None, batch["score"])
    columns["text"] = batch["text"].fill_null(NO_TEXT)
    columns["reasons"] = batch["reasons"]
    columns |= dict.fromkeys(("verdict", "reviewer"), pa.nulls(len(batch), pa.string()))
    if with_category:
        columns["category"] = batch["category"]
    if for_programs and "highlights" in batch.column_names:
        columns["highlights"] = batch["highlights"]
    users = (n for n in batch.column_names if tables.is_users(n) and not tables.is_parsed(n))
    return pa.table(columns | {name: batch[name] for name in users})


def _fitting(text: str) -> str:
    units = text[:CELL_UNITS].encode("utf-16-le")
    if len(units) < 2 * CELL_UNITS - 2:
        return text
    mark = CUT.format(len(text))
    return units[: 2 * (CELL_UNITS - len(mark) - 2)].decode("utf-16-le", "ignore") + mark


def _csv(sheet: Sheet, path: Path) -> None:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        return _fitting("'" * bool(FORMULA.match(value)) + value.replace("\0", " "))

    # The mark tells Excel that it is UTF-8. Quoting keeps a cell whole under any list separator.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(cell, sheet.schema.names))
        writer.writerows(map(cell, row.values()) for row in sheet.rows())


def _workbook(sheet: Sheet, path: Path) -> None:
    import io

    import xlsxwriter

    names, packed = sheet.schema.names, io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        page = book.add_worksheet("Review")
        text = book.add_format({"num_format": "@", "valign": "top"})
        # In a cell formatted as text, older Excel shows a long one as ####.
        wrapped = book.add_format({"text_wrap": True, "valign": "top", "quote_prefix": True})
        number = book.add_format({"num_format": "0.000", "valign": "top"})
        heading = book.add_format({"bold": True, "bottom": 1})
        formats = [
            {"score": number, "text": wrapped, "reasons": wrapped}.get(n, text) for n in names
        ]
        for column, name in enumerate(names):
            page.set_column(column, column, WIDTHS.get(name, 11), formats[column])
            page.write_string(0, column, name, heading)
        place = 0
        for place, row in enumerate(sheet.rows(), 1):
            for column, value in enumerate(row.values()):
                if isinstance(value, str):
                    # XlsxWriter would pass <r>...</r> into the file as its own markup.
                    value += " " * (value.startswith("<r>") and value.endswith("</r>"))
                    page.write_string(place, column, _fitting(value), formats[column])
                elif value is not None:
                    page.write_number(place, column, value, formats[column])
            shown = row["text"][: LINE_CHARS * MOST_LINES].splitlines()
            lines = sum(len(line.encode("gb18030")) // LINE_CHARS + 1 for line in shown)
            page.set_row(place, LINE_POINTS * min(max(lines, 4), MOST_LINES))
        if "verdict" in names:
            verdict, choices = names.index("verdict"), {"validate": "list", "source": list(GRADES)}
            page.data_validation(1, verdict, max(place, 1), verdict, choices)
        page.autofilter(0, 0, place, len(names) - 1)
        page.freeze_panes(1, 0)
    path.write_bytes(packed.getvalue())


def _json_lines(sheet: Sheet, path: Path) -> None:
    # Unescaped, these three end a line for some readers.
    breaks = re.compile("[\x85\u2028\u2029]")
    dumped = (json.dumps(row, ensure_ascii=False) for row in sheet.rows())
    lines = (breaks.sub(lambda found: f"\\u{ord(found[0]):04x}", line) for line in dumped)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)


WRITERS: dict[str, Callable[[Sheet, Path], None]] = {
    ".xlsx": _workbook,
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".parquet": lambda sheet, path: files.write_parts(sheet.parts, sheet.schema, path),
    ".json": lambda sheet, path: labelstudio.write_tasks(sheet.rows(), path),
}


def check_extension(name: str) -> None:
    if Path(name).suffix.lower() not in WRITERS:
        raise InputError(
            f"{name} must end in one of {', '.join(WRITERS)} (.json is Label Studio's)."
        )


def write(batch: Path, name: str, folder: Path) -> list[Path]:
    """Write a stored batch into the empty `folder`: a file for each reviewer, with whatever else
    the format needs."""
    stem, suffix = Path(name).stem, Path(name).suffix
    small = files.read_table(batch, ["assigned", "category"])
    shown = partial(
        for_reviewers,
        with_category=small["category"].null_count < len(small),
        for_programs=suffix.lower() not in (".csv", ".xlsx"),
    )

    def own(reviewer: str | None) -> Iterator[pa.Table]:
        for part in files.read_parts(batch):
            yield shown(part.filter(pc.equal(part["assigned"], reviewer)) if reviewer else part)

    schema, written = shown(pq.read_schema(batch).empty_table()).schema, list[Path]()
    for reviewer in pc.unique(small["assigned"]).to_pylist() or [None]:
        path = folder / ("-".join(filter(None, [stem, reviewer])) + suffix)
        WRITERS[suffix.lower()](Sheet(schema, own(reviewer)), path)
        written += sorted({*folder.iterdir()} - {*written})
    if suffix.lower() == ".json":
        written.append(folder / f"{stem}.xml")
        written[-1].write_text(labelstudio.CONFIG, "utf-8")
    return written
