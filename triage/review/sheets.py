"""Writes a batch for reviewers, in the format that the file's extension names."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from triage import tables
from triage.errors import InputError
from triage.pages import review
from triage.project import Project
from triage.review import labelstudio
from triage.review.labelstudio import ANSWERS
from triage.settings import Settings
from triage.state import snapshot, votes
from triage.workspace import delivery, files, lookup
from triage.workspace.lookup import WHOLE_TEXT

CELL_UNITS = 32_767  # Excel's limit, in UTF-16
CUT = " […cut here: the article has {:,} characters]"
NO_TEXT = "[The workspace does not hold this text. Read the article on the site.]"
# What a spreadsheet may take for the start of a formula, perhaps after spaces.
FORMULA = re.compile(r"[\s\ufeff]*[=+\-@＝＋－＠]|[\t\r]")
PAGE = ".html"
# The columns of a batch that only some formats show.
EXTRAS = {".csv": (), ".xlsx": (), PAGE: ("highlights", "identical_copies", "earlier_text")}
WIDTHS = {"review_id": 18, "article_id": 18, "queue": 14, "text": 90, "reasons": 36, "note": 30}
LINE_CHARS, LINE_POINTS, MOST_LINES = 95, 15, 27


@dataclass(frozen=True)
class Sheet:
    """What one reviewer gets, a part at a time."""

    schema: pa.Schema
    parts: Iterable[pa.Table]
    settings: Settings
    batch_id: int = 0
    reviewer: str | None = None

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for part in self.parts for row in part.to_pylist())


def for_reviewers(batch: pa.Table, *, with_category: bool, extras: Sequence[str]) -> pa.Table:
    """What reviewers see. An audit row shows nothing that the model thinks of it."""
    batch = tables.upgraded(batch)
    blind = pc.equal(batch["queue"], tables.AUDIT)
    columns = {name: batch[name] for name in ("review_id", "article_id", "queue")}
    columns["score"] = pc.if_else(blind, None, batch["score"])
    columns["text"] = batch["text"].fill_null(NO_TEXT)
    columns["reasons"] = batch["reasons"]
    columns |= dict.fromkeys(ANSWERS, pa.nulls(len(batch), pa.string()))
    if with_category:
        columns["category"] = batch["category"]
    columns |= {name: batch[name] for name in extras if name in batch.column_names}
    users = (n for n in batch.column_names if tables.is_users(n) and not tables.is_parsed(n))
    return pa.table(
        columns | {f"input_{n}" if n.casefold() in ANSWERS else n: batch[n] for n in users}
    )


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


def _inert(cell: str) -> str:
    """XlsxWriter would pass <r>...</r> into the file as its own markup."""
    return cell + " " * (cell.startswith("<r>") and cell.endswith("</r>"))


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
                    page.write_string(place, column, _fitting(_inert(value)), formats[column])
                elif value is not None:
                    page.write_number(place, column, value, formats[column])
            shown = row["text"][: LINE_CHARS * MOST_LINES].splitlines()
            lines = sum(len(line.encode("gb18030")) // LINE_CHARS + 1 for line in shown)
            page.set_row(place, LINE_POINTS * min(max(lines, 4), MOST_LINES))
        grounds = sheet.settings.review.grounds
        choices: dict[str, Any] = {"verdict": sheet.settings.labels.in_use}
        if grounds and "ground" in names:  # a list in the rule itself could hold no comma
            (lists := book.add_worksheet("Grounds")).hide()
            for row_number, ground in enumerate(grounds):
                lists.write_string(row_number, 0, _inert(ground))
            choices["ground"] = f"=Grounds!$A$1:$A${len(grounds)}"
        for name in choices.keys() & names:
            rule, column = {"validate": "list", "source": choices[name]}, names.index(name)
            page.data_validation(1, column, max(place, 1), column, rule)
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


def _page(sheet: Sheet, path: Path) -> None:
    names = sheet.schema.names
    shown = [name for name in names[names.index(ANSWERS[-1]) + 1 :] if name not in EXTRAS[PAGE]]
    review.write(sheet.rows(), shown, sheet.batch_id, sheet.reviewer, sheet.settings, path)


def is_page(place: str) -> bool:
    return delivery.name(place).lower().endswith(PAGE)


WRITERS: dict[str, Callable[[Sheet, Path], None]] = {
    ".xlsx": _workbook,
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".parquet": lambda sheet, path: files.write_parts(sheet.parts, sheet.schema, path),
    ".json": lambda sheet, path: labelstudio.write_tasks(sheet.rows(), sheet.settings, path),
    PAGE: _page,
}


def check_extension(name: str) -> None:
    if Path(name).suffix.lower() not in WRITERS:
        raise InputError(
            f"{name} must end in one of {', '.join(WRITERS)} (.json is Label Studio's)."
        )


def _with_earlier_texts(project: Project, part: pa.Table) -> pa.Table:
    """They are not stored in the batch, where erasing them would be one more thing to get right."""
    if "earlier_hash" not in part.column_names:
        return part
    edits = part.select(["earlier_hash", "earlier_sequence"]).drop_null().to_pydict()
    texts: dict[str | None, str] = {}
    if edits["earlier_hash"]:
        workspace = project.workspace
        with snapshot.opened(workspace, project.settings.review, articles=False) as state:
            rows = lookup.by_sequence(workspace, edits["earlier_sequence"], state.scratch).values()
            texts |= {row["content_hash"]: row["text"] for row in rows if WHOLE_TEXT not in row}
            texts |= votes.filed_texts(state, edits["earlier_hash"]).items()
    found = pa.array(map(texts.get, part["earlier_hash"].to_pylist()), pa.string())
    return part.append_column("earlier_text", found)


def write(project: Project, batch: Path, name: str, folder: Path) -> list[Path]:
    """Write a stored batch into the empty `folder`: a file for each reviewer, with whatever else
    the format needs."""
    stem, suffix, kind = Path(name).stem, Path(name).suffix, Path(name).suffix.lower()
    small = files.read_table(batch, ["assigned", "category", "batch_id"])
    shown = partial(
        for_reviewers,
        with_category=small["category"].null_count < len(small),
        extras=EXTRAS.get(kind, ["highlights"]),
    )

    def own(reviewer: str | None) -> Iterator[pa.Table]:
        for part in files.read_parts(batch):
            part = part.filter(pc.equal(part["assigned"], reviewer)) if reviewer else part
            yield shown(_with_earlier_texts(project, part) if kind == PAGE else part)

    schema, written = shown(pq.read_schema(batch).empty_table()).schema, list[Path]()
    number = small["batch_id"][0].as_py() if len(small) else 0
    for reviewer in pc.unique(small["assigned"]).to_pylist() or [None]:
        path = folder / ("-".join(filter(None, [stem, reviewer])) + suffix)
        WRITERS[kind](Sheet(schema, own(reviewer), project.settings, number, reviewer), path)
        written += sorted({*folder.iterdir()} - {*written})
    if kind == ".json":
        written.append(folder / f"{stem}.xml")
        written[-1].write_text(labelstudio.config(project.settings), "utf-8")
    return written
