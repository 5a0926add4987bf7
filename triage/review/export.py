"""Hands out a batch."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, groupby
from typing import Any

import pyarrow as pa

from triage import tables
from triage.errors import InputError, listed
from triage.project import Project
from triage.review import selection, sheets, verdicts
from triage.review.selection import Request
from triage.scoring import explain
from triage.state import snapshot, suspects
from triage.training import categories
from triage.workspace import delivery, files, reviews
from triage.workspace.lookup import Row


def reviewer_names(given: Sequence[str]) -> list[str]:
    """Names, or one number of unnamed reviewers."""
    if len(given) == 1 and given[0].isdigit():
        return [f"reviewer{number + 1}" for number in range(int(given[0]))]
    names = [name.strip() for name in given]
    if len({name.casefold() for name in names}) < len(names) or not all(
        re.fullmatch(r"\w[\w .@-]*", name) for name in names
    ):
        raise InputError(
            f"The reviewers {listed(names)} need different names, of letters, digits and . @ -"
        )
    return names


def _doubles(size: int, reviewers: Sequence[str], overlap: float) -> int:
    """How many of a batch's reviews are second opinions."""
    return min(max(round(size * overlap), overlap > 0), size // 2) if len(reviewers) > 1 else 0


def _assigned(rows: list[Row], reviewers: Sequence[str], doubles: int) -> list[Row]:
    """Deal the rows out in turn, so that everyone gets some of each head. Evenly spaced ones go
    to two reviewers."""
    if not reviewers:
        return rows
    twice = {place * len(rows) // doubles for place in range(doubles)}
    dealt = (row for place, row in enumerate(rows) for _ in range(1 + (place in twice)))
    return [row | {"assigned": name} for row, name in zip(dealt, cycle(reviewers))]


def _with_reasons(project: Project, rows: list[Row]) -> list[Row]:
    shown = sorted((r for r in rows if r["queue"] != tables.AUDIT), key=lambda row: row["model_id"])
    for model_id, group in groupby(shown, lambda row: row["model_id"]):
        theirs = list(group)
        for row, reasons in zip(theirs, explain.reasons(project, model_id, theirs), strict=True):
            row["reasons"] = "edit of a suppressed article; " * row.get("_edited", False) + reasons
    return [row | {"category": None} if row["queue"] == tables.AUDIT else row for row in rows]


def _check_replaceable(project: Project, place: str) -> None:
    if place.endswith(".xml") or not delivery.exists(place):
        return
    with suppress(InputError):
        if not verdicts.has_news(project, place):
            return
    raise InputError(
        f"{place} exists, and is no batch whose verdicts are all imported. Import it first, "
        "name another file, or pass --force."
    )


def _deliver(
    project: Project, batch: pa.Table, place: str, force: bool, *, is_new: bool
) -> dict[str, Any]:
    """The batch is recorded once its files are written in full, and before anyone can see them."""
    with project.workspace.scratch() as scratch:
        (scratch / "out").mkdir()
        built = sheets.write(batch, delivery.name(place), scratch / "out")
        places = {delivery.beside(place, path.name): path for path in built}
        for one in () if force else places:
            _check_replaceable(project, one)
        recorded = reviews.path(
            project.workspace, reviews.BATCHES, reviews.upcoming(project.workspace, reviews.BATCHES)
        )
        try:
            with delivery.delivering(places):
                if is_new:
                    reviews.add(project.workspace, reviews.BATCHES, batch)
        except BaseException:
            if is_new:
                recorded.unlink(missing_ok=True)
            raise
    counts = Counter(batch["queue"].to_pylist())
    return {
        "batch_id": batch["batch_id"][0].as_py() if len(batch) else None,
        "rows": len(batch),
        **{queue: counts[queue] for queue in (*tables.QUEUES, tables.AUDIT)},
        "files": list(places),
    }


def export(
    project: Project,
    place: str,
    *,
    size: int | None = None,
    queue: str | None = None,
    category: str | None = None,
    reviewers: Sequence[str] = (),
    force: bool = False,
    skip_empty: bool = False,
) -> dict[str, Any]:
    workspace, review = project.workspace, project.settings.review
    sheets.check_extension(place)
    delivery.check(place)
    project.check_has_runs()
    if category is not None:
        known = {one["name"].casefold(): one["name"] for one in categories.listing(project)}
        if category.casefold() not in known:
            raise InputError(
                f"There is no category '{category}' (there are: {listed(known.values())})."
            )
        category = known[category.casefold()]
    size, names = size or review.capacity, reviewer_names(reviewers or review.reviewers)
    doubles = _doubles(size, names, review.overlap)
    with workspace.lock(reviews.LOCK), snapshot.opened(workspace, review) as current:
        rows = _with_reasons(
            project, selection.choose(current, Request(size - doubles, queue, category))
        )
        if skip_empty and not rows:
            return {"batch_id": None, "rows": 0, "files": []}
        if len(rows) < size - doubles:
            doubles = min(doubles, _doubles(2 * len(rows), names, review.overlap / 2))
        batch = reviews.as_batch(
            workspace, [row | {"export_file": place} for row in _assigned(rows, names, doubles)]
        )

        result = _deliver(project, batch, place, force, is_new=bool(rows))
        with suppress(OSError):  # a cache, which scoring can rebuild
            suspects.save(current, batch)
    return result


def again(project: Project, place: str, batch_id: int, *, force: bool = False) -> dict[str, Any]:
    """Write a batch's files once more. Nothing new is handed out."""
    sheets.check_extension(place)
    delivery.check(place)
    path = reviews.path(project.workspace, reviews.BATCHES, batch_id)
    if not path.exists():
        last = reviews.upcoming(project.workspace, reviews.BATCHES) - 1
        raise InputError(f"There is no batch {batch_id}. {project.workspace.root} has {last}.")
    return _deliver(project, files.read_table(path), place, force, is_new=False)
