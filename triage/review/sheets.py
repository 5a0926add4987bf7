"""Writes a batch for reviewers, in the format that the file's extension names."""

import csv
import json
import re
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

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


def for_reviewers(batch: pa.Table) -> pa.Table:
    """What reviewers see. An audit row shows nothing that the model thinks of it."""
    blind = pc.equal(batch["queue"], tables.AUDIT)
    columns = {name: batch[name] for name in ("review_id", "article_id", "queue")}
    columns["score"] = pc.if_else(blind, None, batch["score"])
    columns["text"] = batch["text"].fill_null(NO_TEXT)
    columns["reasons"] = batch["reasons"]
    columns |= dict.fromkeys(("verdict", "reviewer"), pa.nulls(len(batch), pa.string()))
    if batch["category"].null_count < len(batch):
        columns["category"] = batch["category"]
    users = (n for n in batch.column_names if tables.is_users(n) and not tables.is_parsed(n))
    return pa.table(columns | {name: batch[name] for name in users})


def _fitting(text: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) < 2 * CELL_UNITS - 2:
        return text
    mark = CUT.format(len(text))
    return units[: 2 * (CELL_UNITS - len(mark) - 2)].decode("utf-16-le", "ignore") + mark


def _csv(sheet: pa.Table, path: Path) -> None:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        return _fitting("'" * bool(FORMULA.match(value)) + value.replace("\0", " "))

    # The mark tells Excel that it is UTF-8. Quoting keeps a cell whole under any list separator.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(cell, sheet.column_names))
        writer.writerows(map(cell, row.values()) for row in sheet.to_pylist())


def _workbook(sheet: pa.Table, path: Path) -> None:
    import io

    import xlsxwriter

    names, packed = sheet.column_names, io.BytesIO()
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
        for place, row in enumerate(sheet.to_pylist(), 1):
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
        verdict, choices = names.index("verdict"), {"validate": "list", "source": list(GRADES)}
        page.data_validation(1, verdict, max(len(sheet), 1), verdict, choices)
        page.autofilter(0, 0, len(sheet), len(names) - 1)
        page.freeze_panes(1, 0)
    path.write_bytes(packed.getvalue())


def _json_lines(sheet: pa.Table, path: Path) -> None:
    # Unescaped, these three end a line for some readers.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    lines = (json.dumps(row, ensure_ascii=False).translate(breaks) for row in sheet.to_pylist())
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


WRITERS: dict[str, Callable[[pa.Table, Path], None]] = {
    ".xlsx": _workbook,
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".parquet": files.write_table,
    ".json": labelstudio.write_tasks,
}


def check_extension(name: str) -> None:
    if Path(name).suffix.lower() not in WRITERS:
        raise InputError(
            f"{name} must end in one of {', '.join(WRITERS)} (.json is Label Studio's)."
        )


def write(batch: pa.Table, name: str, folder: Path) -> list[Path]:
    """Write a file for each reviewer into `folder`, with whatever else the format needs."""
    stem, suffix = Path(name).stem, Path(name).suffix
    is_tasks, written = suffix.lower() == ".json", []
    for reviewer in pc.unique(batch["assigned"]).to_pylist() or [None]:
        own = batch.filter(pc.equal(batch["assigned"], reviewer)) if reviewer else batch
        sheet = for_reviewers(own)
        parts = labelstudio.within_size_limit(sheet) if is_tasks else [sheet]
        for number, part in enumerate(parts, 1):
            tags = [stem, reviewer, f"part{number}" if len(parts) > 1 else None]
            written.append(folder / ("-".join(filter(None, tags)) + suffix))
            WRITERS[suffix.lower()](part, written[-1])
    if is_tasks:
        written.append(folder / f"{stem}.xml")
        written[-1].write_text(labelstudio.CONFIG, "utf-8")
    return written
