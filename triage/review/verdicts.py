"""Takes verdicts in: from returned files, and by override."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from triage import sequences, tables
from triage.errors import InputError, quoted
from triage.ingest import listing
from triage.ingest.sources import Source
from triage.pages import review as page
from triage.progress import log
from triage.project import Project
from triage.records import Record
from triage.retrieval import rows
from triage.review import items, lost, returns
from triage.review.items import Item
from triage.review.news import Sifter
from triage.review.returns import Problem, Returned
from triage.settings import Files
from triage.state import snapshot, suspects, votes
from triage.state.snapshot import Article, State
from triage.state.votes import Verdict
from triage.workspace import delivery, reviews
from triage.workspace.folder import COMMITTING


class ImportResult(Record):
    imported: int
    known: int
    blank: int
    problems: list[Problem]


class OverrideResult(Record):
    article_id: str
    content_hash: str
    verdict: str
    ground: str | None
    reason: str | None
    overturned: str | None
    decision: str
    decision_before: str
    text_kept: bool


def _sifter(project: Project, read: Sequence[Returned]) -> Sifter:
    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        return Sifter(state, [vote.review_id for returned in read for vote in returned.votes])


def has_news(project: Project, place: str) -> bool:
    """Whether a file holds anything of a reviewer's that the workspace does not."""
    [source] = listing.find([place])
    returned = returns.read(source, project.settings, Files())
    if not returned.votes:
        return bool(returned.problems)
    sifter = _sifter(project, [returned])
    return bool(sifter.take(returned) < len(returned.votes) or sifter.news or returned.problems)


def is_page_answered(project: Project, place: str) -> bool:
    """Whether a file is a review page, and an empty one or one whose verdicts have come back."""
    if not (number := page.batch_of(delivery.start(place, 100))):
        return number == 0
    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        return votes.is_answered(state, number)


def _record(project: Project, verdicts: Sequence[Verdict]) -> None:
    workspace = project.workspace
    first = sequences.first_of_verdict_file(reviews.upcoming(workspace, reviews.VERDICTS))
    with workspace.lock(COMMITTING):
        now = workspace.clock()
        stamped = [
            verdict.plain() | {"sequence": sequence, "received_at": now}
            for sequence, verdict in enumerate(verdicts, first)
        ]
        reviews.add(workspace, reviews.VERDICTS, pa.Table.from_pylist(stamped, tables.VERDICTS))


def import_files(project: Project, found: Sequence[Source], options: Files) -> ImportResult:
    """A file that cannot be read is named in `problems`, with no row; the others are taken."""
    if not project.has_batches():
        project.check_has_runs()
    read, problems = [], []
    for source in sorted(found, key=lambda source: source.modified):
        try:
            read.append(returns.read(source, project.settings, options))
        except InputError as error:
            problems.append(Problem(file=source.path, row=None, problem=str(error)))
    workspace, sound = project.workspace, 0
    with workspace.lock(reviews.LOCK):
        sifter = _sifter(project, read)
        named = {vote.review_id: returned.path for returned in read for vote in returned.votes}
        if unknown := {one: path for one, path in named.items() if one not in sifter.items}:
            with snapshot.opened(workspace, project.settings.review) as state:
                lost.recover(state, unknown)
            sifter = _sifter(project, read)
        for returned in read:
            sound += sifter.take(returned)
            for vote in returned.votes:
                if vote.review_id not in sifter.items:
                    returned.report(vote.row, lost.unknown(vote.review_id))
            problems += sorted(returned.problems, key=lambda problem: problem.row or 0)
        if sifter.news:
            _record(project, sifter.news)
            with suppress(OSError), snapshot.opened(workspace, project.settings.review) as after:
                suspects.save(after)  # a cache, which scoring can rebuild
        first = sequences.first_of_verdict_file(reviews.upcoming(workspace, reviews.RETURNS))
        if len(readings := sifter.new_readings(first)):
            reviews.add(workspace, reviews.RETURNS, readings)
    news, blank = len(sifter.news), sum(returned.blank for returned in read)
    return ImportResult(imported=news, known=sound - news, blank=blank, problems=problems)


def _keep_text(project: Project, state: State, article: Article, given: str | None) -> bool:
    if votes.filed_texts(state, [article.content_hash]):
        return True
    row = rows.of_article(project, state, article.article_id, given)
    if row and row["text"] is None:
        advice = "Training cannot learn from it until you repeat this with --text."
        log.warning("%s %s", rows.why_no_text(row), advice)
    elif row:
        items.file_away(state, [Item.of_row(row, tables.OVERRIDE)])
    return bool(row and row["text"] is not None)


def override(
    project: Project,
    article_id: str,
    word: str,
    reason: str | None,
    reviewer: str | None,
    text: str | None = None,
    ground: str | None = None,
) -> OverrideResult:
    """Rule on an article's current version, over any votes. Its text is kept for training, and
    `text` gives it if its source is gone."""
    workspace, grade = project.workspace, returns.grade(word, project.settings.labels)
    if grade is None:
        raise InputError(f"The verdict must be good, ordinary or bad, not {quoted(word)}.")
    if ground and grade != "bad":
        raise InputError("Only the verdict bad has a ground. Use --reason for any other.")
    ground = returns.ground(ground, project.settings.review)
    project.check_has_runs()
    with workspace.lock(reviews.LOCK):
        with snapshot.opened(workspace, project.settings.review) as state:
            before = state.article(article_id)
            is_kept = not before.is_erased and _keep_text(project, state, before, text)
        verdict = Verdict(
            article_id=before.article_id,
            content_hash=before.content_hash,
            verdict=grade,
            reviewer=reviewer,
            override=True,
            reason=reason,
            ground=ground,
            overturned=before.verdict,
            seen_through=sequences.last_of_run(state.point.run),
        )
        _record(project, [verdict])
        with snapshot.opened(workspace, project.settings.review) as state:
            after = state.article(article_id)
    return OverrideResult(
        **verdict.fields("reviewer", "override", "seen_through"),
        decision=after.decision,
        decision_before=before.decision,
        text_kept=is_kept,
    )
