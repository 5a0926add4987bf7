"""Takes verdicts in: from returned files, and by override."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from triage import sequences, tables
from triage.errors import InputError, quoted
from triage.ingest import sources
from triage.ingest.headers import name_key
from triage.ingest.sources import Source
from triage.project import Project
from triage.records import Record
from triage.review import returns
from triage.review.items import Item, as_batch
from triage.review.returns import Problem, Returned
from triage.settings import Files
from triage.state import snapshot, suspects, votes
from triage.state.snapshot import State
from triage.state.votes import Verdict
from triage.workspace import lookup, reviews
from triage.workspace.folder import COMMITTING

ANONYMOUS = "anonymous"


class ImportResult(Record):
    imported: int
    known: int
    blank: int
    problems: list[Problem]


class OverrideResult(Record):
    article_id: str
    content_hash: str
    verdict: str
    reason: str | None
    overturned: str | None
    decision: str
    decision_before: str


def _is_news(vote: Verdict, before: Sequence[Verdict]) -> bool:
    """`before` are the same reviewer's votes on the same item, oldest first."""
    if vote.verdict not in (old.verdict for old in before):
        return True
    # Going back to an earlier verdict counts, unless this is just the old file again.
    last = before[-1]
    assert vote.saved_at and last.saved_at
    return vote.verdict != last.verdict and vote.saved_at > last.saved_at


def _news(state: State, returned: Returned) -> list[Verdict]:
    """The votes that change something. Those with an unknown review id are reported."""
    handed_out, known = votes.of_reviews(state, [vote.review_id for vote in returned.votes])
    items, given, earlier = {item.review_id: item for item in handed_out}, {}, defaultdict(list)
    for old in known:
        earlier[old.review_id, old.reviewer].append(old)
    for vote in returned.votes:
        if item := items.get(vote.review_id):
            reviewer = vote.reviewer or name_key(item.assigned or ANONYMOUS)
            given[vote.review_id, reviewer] = Verdict(
                **item.fields("assigned"),
                verdict=vote.verdict,
                reviewer=reviewer,
                override=False,
                saved_at=returned.saved_at,
            )
        else:
            returned.report(vote.row, f"no batch has the review id {quoted(vote.review_id)}")
    return [vote for key, vote in given.items() if _is_news(vote, earlier[key])]


def has_news(project: Project, place: str) -> bool:
    """Whether a file holds anything of a reviewer's that the workspace does not."""
    [source] = sources.find([place])
    returned = returns.read(source, project.settings.labels, Files())
    if not returned.votes:
        return bool(returned.problems)
    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        return bool(_news(state, returned) or returned.problems)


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
    with suppress(OSError), snapshot.opened(workspace, project.settings.review) as after:
        suspects.save(after)  # a cache, which scoring can rebuild


def import_files(project: Project, found: Sequence[Source], options: Files) -> ImportResult:
    """A file that cannot be read is named in `problems`, with no row; the others are taken."""
    project.check_has_runs()
    read, problems = [], []
    for source in sorted(found, key=lambda source: source.modified):
        try:
            read.append(returns.read(source, project.settings.labels, options))
        except InputError as error:
            problems.append(Problem(file=source.path, row=None, problem=str(error)))
    news, sound = [], 0
    with project.workspace.lock(reviews.LOCK):
        with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
            for returned in read:
                reported = len(returned.problems)
                news += _news(state, returned)
                sound += len(returned.votes) - (len(returned.problems) - reported)
                problems += sorted(returned.problems, key=lambda problem: problem.row or 0)
        if news:
            _record(project, news)
    blank = sum(returned.blank for returned in read)
    return ImportResult(imported=len(news), known=sound - len(news), blank=blank, problems=problems)


def override(
    project: Project, article_id: str, word: str, reason: str | None, reviewer: str | None
) -> OverrideResult:
    """Rule on an article's current version, over any votes."""
    workspace, grade = project.workspace, returns.grade(word, project.settings.labels)
    if grade is None:
        raise InputError(f"The verdict must be good, ordinary or bad, not {quoted(word)}.")
    project.check_has_runs()
    with workspace.lock(reviews.LOCK):
        with snapshot.opened(workspace, project.settings.review) as state:
            before = state.article(article_id)
            is_filed = votes.is_in_a_batch(state, before.content_hash)
        for row in () if is_filed else lookup.by_sequence(workspace, [before.sequence]).values():
            if row["text"] is not None:  # filed like a batch, so that training can learn from it
                batch = as_batch(workspace, [Item.of_row(row, tables.OVERRIDE)], None)
                reviews.add(workspace, reviews.BATCHES, batch)
        verdict = Verdict(
            article_id=before.article_id,
            content_hash=before.content_hash,
            verdict=grade,
            reviewer=reviewer,
            override=True,
            reason=reason,
            overturned=before.verdict,
        )
        _record(project, [verdict])
        with snapshot.opened(workspace, project.settings.review) as state:
            after = state.article(article_id)
    return OverrideResult(
        **verdict.fields("reviewer", "override"),
        decision=after.decision,
        decision_before=before.decision,
    )
