"""Hands out a batch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from triage import tables
from triage.errors import InputError
from triage.ingest.headers import name_key
from triage.progress import log
from triage.project import Project
from triage.records import Record
from triage.review import dealing, items, reasons, rechecks, selection, sheets, verdicts
from triage.review.items import Item
from triage.review.selection import Request
from triage.state import kin, snapshot, suspects, votes
from triage.state.kin import Kin
from triage.state.snapshot import State
from triage.workspace import categories, delivery, files, reviews

NO_KIN = Kin(identical_copies=None, earlier_hash=None, earlier_sequence=None)
UNDELIVERED = "undelivered"  # the note of a batch that may be recorded and have no files yet


class ExportResult(Record):
    batch_id: int | None
    rows: int
    confirm_good: int = 0
    confirm_bad: int = 0
    audit: int = 0
    found: int = 0
    label: int = 0
    files: list[str]


def _is_replaceable(project: Project, place: str) -> bool:
    if place.endswith(".xml") or not delivery.exists(place):
        return True
    if sheets.is_page(place):
        return verdicts.is_page_answered(project, place)
    with suppress(InputError):
        return not verdicts.has_news(project, place)
    return False


@contextmanager
def _written(project: Project, batch: Path, place: str) -> Iterator[dict[str, Path]]:
    """The batch's files in scratch space, by the place that each is for."""
    with project.workspace.scratch() as scratch:
        (scratch / "out").mkdir()
        built = sheets.write(project, batch, delivery.name(place), scratch / "out")
        yield {delivery.beside(place, path.name): path for path in built}


def _check_replaceable(project: Project, places: Iterable[str]) -> None:
    for place in places:
        if not _is_replaceable(project, place):
            raise InputError(
                f"{place} exists, and is no batch whose verdicts are all imported. Import it "
                "first, name another file, or pass --force."
            )


def _result(batch: Path, places: Iterable[str]) -> ExportResult:
    table = files.read_table(batch, ["batch_id", "queue"])
    counts = Counter(table["queue"].to_pylist())
    return ExportResult(
        batch_id=table["batch_id"][0].as_py() if len(table) else None,
        rows=len(table),
        confirm_good=counts[tables.CONFIRM_GOOD],
        confirm_bad=counts[tables.CONFIRM_BAD],
        audit=counts[tables.AUDIT],
        found=counts[tables.FOUND],
        label=counts[tables.LABEL],
        files=list(places),
    )


def _deliver(project: Project, batch: Path, place: str, force: bool) -> ExportResult:
    """The batch is recorded once its files are written in full, and before anyone can see them."""
    workspace = project.workspace
    with _written(project, batch, place) as places:
        _check_replaceable(project, () if force else places)
        result = _result(batch, places)
        if result.batch_id is None:
            with delivery.delivering(places):
                return result
        recorded = reviews.path(workspace, reviews.BATCHES, result.batch_id)
        workspace.remember(UNDELIVERED, {"batch": result.batch_id, "place": delivery.full(place)})
        try:
            with delivery.delivering(places):
                files.commit(batch, recorded)
        except delivery.PartlyDelivered:
            raise
        except BaseException:
            recorded.unlink(missing_ok=True)
            workspace.forget(UNDELIVERED)
            raise
        workspace.forget(UNDELIVERED)
    return result


def finish_interrupted(project: Project) -> ExportResult | None:
    """Write the files of a batch whose export was killed just after it was recorded."""
    workspace, result = project.workspace, None
    if not workspace.recall(UNDELIVERED):
        return None
    with workspace.lock(reviews.LOCK):
        note = workspace.recall(UNDELIVERED)
        batch = reviews.path(workspace, reviews.BATCHES, note.get("batch", 0))
        if batch.exists() and files.read_table(batch, ["export_file"])[0][0].is_valid:
            with _written(project, batch, note["place"]) as places:
                missing = {p: built for p, built in places.items() if _is_replaceable(project, p)}
                with delivery.delivering(missing):
                    result = _result(batch, places)
            log.warning("Wrote batch %d, whose export was interrupted.", note["batch"])
        workspace.forget(UNDELIVERED)
    return result


def check(place: str) -> None:
    sheets.check_extension(place)
    delivery.check(place)


def hand_out(
    project: Project,
    state: State,
    chosen: Sequence[Item],
    place: str,
    *,
    force: bool,
    least_number: int = 1,
) -> ExportResult:
    """Hold the reviews' lock."""
    number = max(reviews.upcoming(project.workspace, reviews.BATCHES), least_number)
    found = kin.of(state, [(item.article_id, item.content_hash) for item in chosen])
    chosen = [
        replace(one, **vars(found.get((one.article_id, one.content_hash), NO_KIN)))
        for one in chosen
    ]
    batch = items.write_batch(state, reasons.added(project, state, chosen), number, place)
    result = _deliver(project, batch, place, force)
    if not result.label:
        with suppress(OSError):  # a cache, which scoring can rebuild
            suspects.save(state, result.batch_id)
    return result


def _second_opinions(state: State, reviewer: str, size: int, names: Sequence[str]) -> list[Item]:
    chosen, others = (
        rechecks.choose(state, reviewer, size),
        [n for n in names if name_key(n) != reviewer],
    )
    return dealing.deal(chosen, others, 0, {item.content_hash: {reviewer} for item in chosen})


def export(
    project: Project,
    place: str,
    *,
    size: int | None = None,
    queue: str | None = None,
    category: str | None = None,
    reviewers: Sequence[str] = (),
    recheck: str | None = None,
    force: bool = False,
    skip_empty: bool = False,
    least_number: int = 1,
) -> ExportResult:
    """`recheck` names a reviewer whose lone verdicts are handed out, in place of the queues."""
    workspace, review = project.workspace, project.settings.review
    check(place)
    project.check_has_runs()
    category = None if category is None else categories.known_as(workspace, category)
    size, names = size or review.capacity, dealing.reviewer_names(reviewers or review.reviewers)
    doubles = dealing.doubles(size, names, review.overlap)
    is_a_retry = workspace.recall(UNDELIVERED).get("place") == delivery.full(place)
    if (finished := finish_interrupted(project)) and is_a_retry:
        return finished
    with workspace.lock(reviews.LOCK), snapshot.opened(workspace, review) as state:
        if recheck:
            second = _second_opinions(state, name_key(recheck), size, names)
            return hand_out(project, state, second, place, force=force)
        ties = votes.ties(state)
        if stuck := dealing.deadlocked(ties, names):
            log.warning(
                "Ties (%d) wait for another reviewer, or `triage review override`.", len(stuck)
            )
        chosen = selection.choose(project, state, Request(size - doubles, queue, category, stuck))
        if skip_empty and not chosen:
            return ExportResult(batch_id=None, rows=0, files=[])
        if len(chosen) < size - doubles:
            doubles = min(doubles, dealing.doubles(2 * len(chosen), names, review.overlap / 2))
        dealt = dealing.deal(chosen, names, doubles, ties, reviews.last(workspace, reviews.BATCHES))
        return hand_out(project, state, dealt, place, force=force, least_number=least_number)


def again(project: Project, place: str, batch_id: int, *, force: bool = False) -> ExportResult:
    """Write a batch's files once more. Nothing new is handed out."""
    check(place)
    workspace, batch = project.workspace, reviews.path(project.workspace, reviews.BATCHES, batch_id)
    if not batch.exists():
        last = reviews.last(workspace, reviews.BATCHES)
        raise InputError(f"There is no batch {batch_id}. The last in {workspace.root} is {last}.")
    with workspace.lock(reviews.LOCK), _written(project, batch, place) as places:
        _check_replaceable(project, () if force else places)
        reviews.note_written_again(workspace, batch_id, place)
        with delivery.delivering(places):
            if workspace.recall(UNDELIVERED).get("batch") == batch_id:
                workspace.forget(UNDELIVERED)
            return _result(batch, places)
