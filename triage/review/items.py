"""A review item: one article, as it is handed to one reviewer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from triage import tables
from triage.workspace import reviews
from triage.workspace.folder import Workspace


@dataclass(frozen=True)
class Item:
    article_id: str
    content_hash: str
    queue: str  # a queue, the audit, or an override
    route: str
    score: float
    run_id: str
    model_id: str
    category: str | None
    text: str | None  # None if the workspace does not have it
    columns: Mapping[str, str | float | None]  # the user's, by their names in our tables
    chance: float | None = None  # that an audit's item had of being drawn
    is_edit: bool = False  # of a suppressed article
    reasons: str | None = None
    assigned: str | None = None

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
            columns={name: cell for name, cell in row.items() if tables.is_users(name)},
        )


def as_table(items: Sequence[Item], extra: Sequence[Mapping[str, Any]] = ()) -> pa.Table:
    """In the layout of a batch. `extra` has, for each item, the columns that it lacks."""
    schema = tables.with_users(tables.BATCH, (name for item in items for name in item.columns))
    rows = [
        {**vars(item), **item.columns, **more}
        for item, more in zip(items, extra or [{}] * len(items), strict=True)
    ]
    return pa.Table.from_pylist(rows, schema)


def as_batch(workspace: Workspace, items: Sequence[Item], export_file: str | None) -> pa.Table:
    """The items as the upcoming batch, each with its review id. Hold the reviews' lock."""
    number = reviews.upcoming(workspace, reviews.BATCHES)
    stamp = {"batch_id": number, "exported_at": workspace.clock(), "export_file": export_file}
    # The letter keeps a spreadsheet from reading a number or a date into the id, and the piece of
    # hash keeps another workspace's verdicts out.
    ids = (f"r{number}-{n}-{item.content_hash[:6]}" for n, item in enumerate(items, 1))
    return as_table(items, [stamp | {"review_id": one} for one in ids])
