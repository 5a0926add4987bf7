"""Takes verdicts in: from returned files, and by override."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from triage import tables
from triage.errors import InputError, quoted
from triage.ingest import rows, sources
from triage.ingest.sources import Source
from triage.project import Project
from triage.review import returns
from triage.review.returns import Returned
from triage.settings import Files
from triage.state import snapshot, suspects
from triage.state.snapshot import State
from triage.workspace import lookup, reviews
from triage.workspace.folder import COMMITTING

ANONYMOUS = "anonymous"
FILE_BITS = 24  # a verdict's sequence number is its file's number and its place there


def _news(current: State, returned: Returned, saved_at: datetime) -> list[dict[str, Any]]:
    """The votes that change something. Those with an unknown review id are reported."""
    ids = pa.array([vote.review_id for vote in returned.votes], pa.string())
    current.table("returned", pa.table({"review_id": ids}))
    query = """SELECT review_id, article_id, content_hash, queue, assigned
        FROM items SEMI JOIN returned USING (review_id)"""
    items = {item["review_id"]: item for item in current.rows(query)}
    given: dict[tuple[str, str], dict[str, Any]] = {}
    for vote in returned.votes:
        if item := items.get(vote.review_id):
            reviewer = vote.reviewer or rows.name_key(item["assigned"] or ANONYMOUS)
            given[vote.review_id, reviewer] = item | {
                "verdict": vote.verdict,
                "reviewer": reviewer,
                "saved_at": saved_at,
            }
        else:
            returned.report(vote.row, f"no batch has the review id {quoted(vote.review_id)}")
    earlier: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for old in current.rows("FROM verdicts SEMI JOIN returned USING (review_id) ORDER BY sequence"):
        earlier.setdefault((old["review_id"], old["reviewer"]), []).append(old)

    def is_news(verdict: str, before: list[dict[str, Any]]) -> bool:
        if verdict not in (vote["verdict"] for vote in before):
            return True
        # Going back to an earlier verdict counts, unless this is just the old file again.
        return verdict != before[-1]["verdict"] and saved_at > before[-1]["saved_at"]

    return [vote for key, vote in given.items() if is_news(vote["verdict"], earlier.get(key, []))]


def _read(project: Project, source: Source, options: Files) -> tuple[Returned, datetime]:
    returned = returns.read(source, project.settings.labels, options)
    return returned, datetime.fromtimestamp(source.modified, UTC)


def has_news(project: Project, place: str) -> bool:
    """Whether a file holds anything of a reviewer's that the workspace does not."""
    [source] = sources.find([place])
    returned, saved_at = _read(project, source, Files())
    if not returned.votes:
        return bool(returned.problems)
    with snapshot.opened(project.workspace, project.settings.review, articles=False) as current:
        return bool(_news(current, returned, saved_at) or returned.problems)


def _record(project: Project, verdicts: list[dict[str, Any]]) -> None:
    workspace = project.workspace
    first = reviews.upcoming(workspace, reviews.VERDICTS) << FILE_BITS
    with workspace.lock(COMMITTING):
        stamp = {"received_at": workspace.clock(), "override": False}
        stamped = [stamp | verdict | {"sequence": first + n} for n, verdict in enumerate(verdicts)]
        reviews.add(workspace, reviews.VERDICTS, pa.Table.from_pylist(stamped, tables.VERDICTS))
    with suppress(OSError), snapshot.opened(workspace, project.settings.review) as after:
        suspects.save(after)  # a cache, which scoring can rebuild


def import_files(project: Project, found: Sequence[Source], options: Files) -> dict[str, Any]:
    """A file that cannot be read is named in `problems`, with no row; the others are taken."""
    project.check_has_runs()
    read, problems = {}, []
    for source in sorted(found, key=lambda source: source.modified):
        try:
            read[source.path] = _read(project, source, options)
        except InputError as error:
            problems.append({"file": source.path, "row": None, "problem": str(error)})
    news, votes = [], 0
    with project.workspace.lock(reviews.LOCK):
        with snapshot.opened(project.workspace, project.settings.review, articles=False) as current:
            for path, (returned, saved_at) in read.items():
                reported = len(returned.problems)
                news += _news(current, returned, saved_at)
                votes += len(returned.votes) - (len(returned.problems) - reported)
                in_order = sorted(returned.problems, key=lambda problem: problem["row"])
                problems += [{"file": path} | problem for problem in in_order]
        if news:
            _record(project, news)
    blank = sum(returned.blank for returned, _ in read.values())
    return {"imported": len(news), "known": votes - len(news), "blank": blank, "problems": problems}


def override(
    project: Project, article_id: str, word: str, reason: str | None, reviewer: str | None
) -> dict[str, Any]:
    """Rule on an article's current version, over any votes."""
    workspace, verdict = project.workspace, returns.grade(word, project.settings.labels)
    if verdict is None:
        raise InputError(f"The verdict must be good, ordinary or bad, not {quoted(word)}.")
    project.check_has_runs()
    with workspace.lock(reviews.LOCK):
        with snapshot.opened(workspace, project.settings.review) as current:
            before = current.article(article_id)
            stored = current.rows(
                "SELECT 1 FROM items SEMI JOIN chosen USING (content_hash) LIMIT 1"
            )
        if not stored and (found := lookup.by_sequence(workspace, [before["sequence"]])):
            # Filed like a batch, so that training can learn from the text.
            article = [row | {"queue": "override", "chance": None} for row in found.values()]
            reviews.add(workspace, reviews.BATCHES, reviews.as_batch(workspace, article))
        ruling = {name: before[name] for name in ("article_id", "content_hash")}
        ruling |= {"verdict": verdict, "reason": reason, "overturned": before["verdict"]}
        _record(project, [ruling | {"override": True, "reviewer": reviewer}])
    decision = {"good": "promote", "ordinary": "normal", "bad": "suppress"}[verdict]
    return ruling | {"decision": decision, "decision_before": before["decision"]}


def describe(problem: dict[str, Any]) -> str:
    where = f"{problem['file']}, row {problem['row']}: " if problem["row"] else ""
    return where + problem["problem"]
