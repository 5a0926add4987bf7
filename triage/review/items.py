"""A review item: one article, as it is handed to one reviewer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from triage import sequences, tables
from triage.review import reviewids
from triage.state.snapshot import State
from triage.workspace import files, reviews
from triage.workspace.lookup import WHOLE_TEXT

PART_BYTES = 8 << 20  # of long texts, that are in memory together


@dataclass(frozen=True)
class Item:
    article_id: str
    content_hash: str
    queue: str  # see `tables.BATCH`
    route: str | None  # these two are None for a label
    run_id: str | None
    score: float | None  # these two are None without a model
    model_id: str | None
    category: str | None
    text: str | None  # perhaps just its start; None if the workspace does not have it
    columns: Mapping[str, str | float | None]  # the user's, by their names in our tables
    chance: float | None = None  # that an audit's item had of being drawn
    whole_text: Path | None = None  # the file that has it, if `text` is cut
    note: str | None = None  # why it is handed out, if not for its score
    reasons: str | None = None
    highlights: Sequence[Mapping[str, int]] | None = None
    matched_rules: Sequence[str] = ()
    identical_copies: int | None = None
    earlier_hash: str | None = None  # these two of an edit
    earlier_sequence: int | None = None
    assigned: str | None = None
    review_id: str | None = None  # these two are given only to an item that a restore had lost
    seen_through: int | None = None

    def cell(self, column: str | None) -> str:
        """Empty if it has none."""
        return str(self.columns.get(column or "") or "").strip()

    @classmethod
    def of_row(cls, row: Mapping[str, Any], queue: str) -> Self:
        """From a row of one of a run's tables."""
        return cls(
            article_id=row["article_id"],
            content_hash=row["content_hash"],
            queue=queue,
            route=row["route"],
            score=row["score"],
            run_id=row["run_id"],
            model_id=row["model_id"],
            category=row.get("category"),
            text=row.get("text"),
            matched_rules=row.get("rules") or (),
            whole_text=row.get(WHOLE_TEXT),
            columns={n: cell for n, cell in row.items() if tables.is_users(n) and n[0] != "\0"},
        )


def noted(item: Item, note: str) -> Item:
    return replace(item, note="; ".join(filter(None, [item.note, note])))


def _schema(items: Sequence[Item]) -> pa.Schema:
    return tables.with_users(tables.BATCH, (name for item in items for name in item.columns))


def in_tables(items: Sequence[Item], **constants: Any) -> Iterator[pa.Table]:
    """In the layout of a batch, with the texts whole."""
    schema, rows, size = _schema(items), [], 0
    for item in items:
        rows.append({**vars(item), **item.columns, **constants})
        if item.whole_text:
            rows[-1]["text"] = item.whole_text.read_bytes()
            size += len(rows[-1]["text"])
        if size > PART_BYTES or item is items[-1]:
            table, rows, size = pa.Table.from_pylist(rows, schema), [], 0
            yield table


def write_batch(state: State, items: Sequence[Item], number: int, export_file: str | None) -> Path:
    """Write the items, each with its review id, to scratch space. Hold the reviews' lock."""
    numbered = [
        replace(
            item,
            review_id=item.review_id
            or reviewids.new(number, place, item.article_id, item.content_hash, item.queue),
            seen_through=item.seen_through or sequences.last_of_run(state.point.run),
        )
        for place, item in enumerate(items, 1)
    ]
    parts = in_tables(numbered, batch_id=number, exported_at=state.now, export_file=export_file)
    files.write_parts(parts, _schema(items), path := state.scratch / f"batch-{number}")
    return path


def file_away(state: State, items: Sequence[Item]) -> None:
    """Record items that no export hands out, so that verdicts and training can refer to them."""
    number = reviews.upcoming(state.workspace, reviews.BATCHES)
    built = write_batch(state, items, number, None)
    files.commit(built, reviews.path(state.workspace, reviews.BATCHES, number))
