"""Hands out a batch."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import pyarrow as pa

from triage import tables
from triage.errors import InputError, listed
from triage.project import Project
from triage.records import Record
from triage.review import reasons, selection, sheets, verdicts
from triage.review.items import Item, as_batch
from triage.review.selection import Request
from triage.state import snapshot, suspects
from triage.workspace import categories, delivery, files, reviews


class ExportResult(Record):
    batch_id: int | None
    rows: int
    confirm_good: int = 0
    confirm_bad: int = 0
    audit: int = 0
    files: list[str]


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


def _assigned(items: list[Item], reviewers: Sequence[str], doubles: int) -> list[Item]:
    """Deal the items out in turn, so that everyone gets some of each head. Evenly spaced ones go
    to two reviewers."""
    if not reviewers:
        return items
    twice = {place * len(items) // doubles for place in range(doubles)}
    dealt = (item for place, item in enumerate(items) for _ in range(1 + (place in twice)))
    return [replace(item, assigned=name) for item, name in zip(dealt, cycle(reviewers))]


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
) -> ExportResult:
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
    return ExportResult(
        batch_id=batch["batch_id"][0].as_py() if len(batch) else None,
        rows=len(batch),
        confirm_good=counts[tables.CONFIRM_GOOD],
        confirm_bad=counts[tables.CONFIRM_BAD],
        audit=counts[tables.AUDIT],
        files=list(places),
    )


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
) -> ExportResult:
    workspace, review = project.workspace, project.settings.review
    sheets.check_extension(place)
    delivery.check(place)
    project.check_has_runs()
    category = None if category is None else categories.known_as(workspace, category)
    size, names = size or review.capacity, reviewer_names(reviewers or review.reviewers)
    doubles = _doubles(size, names, review.overlap)
    with workspace.lock(reviews.LOCK), snapshot.opened(workspace, review) as state:
        chosen = selection.choose(state, Request(size - doubles, queue, category))
        if skip_empty and not chosen:
            return ExportResult(batch_id=None, rows=0, files=[])
        if len(chosen) < size - doubles:
            doubles = min(doubles, _doubles(2 * len(chosen), names, review.overlap / 2))
        batch = as_batch(
            workspace, _assigned(reasons.added(project, chosen), names, doubles), place
        )
        result = _deliver(project, batch, place, force, is_new=bool(chosen))
        with suppress(OSError):  # a cache, which scoring can rebuild
            suspects.save(state, batch)
    return result


def again(project: Project, place: str, batch_id: int, *, force: bool = False) -> ExportResult:
    """Write a batch's files once more. Nothing new is handed out."""
    sheets.check_extension(place)
    delivery.check(place)
    path = reviews.path(project.workspace, reviews.BATCHES, batch_id)
    if not path.exists():
        last = reviews.upcoming(project.workspace, reviews.BATCHES) - 1
        raise InputError(f"There is no batch {batch_id}. {project.workspace.root} has {last}.")
    return _deliver(project, files.read_table(path), place, force, is_new=False)
