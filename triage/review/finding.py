"""Searches the scored articles, passed ones too."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from triage import tables
from triage.errors import InputError
from triage.features.likeness import Likeness
from triage.ingest import lists
from triage.progress import log, track
from triage.project import Project
from triage.records import Record
from triage.retrieval import rows
from triage.retrieval.rows import Row
from triage.retrieval.scan import Scan
from triage.review import export
from triage.review.export import ExportResult
from triage.review.items import Item, noted
from triage.routing.rules import Rule, Rulebook
from triage.state import snapshot, votes
from triage.state.snapshot import State
from triage.workspace import lookup, reviews, runs, timeline

USUAL_LIMIT, MOST = 1000, 20_000
LEAST_ALIKE = 0.3  # unless a limit is given
SAMPLE_BYTES, LISTED_CHARACTERS = 4 << 20, 300
# The best matches show what a template's variants share, so the candidates are ranked again by
# these many of them, of those that are at least so much of the best one's likeness.
FEEDBACK, FEEDBACK_SHARE = 30, 0.6
LIKENESS = "\0likeness"


@dataclass(frozen=True)
class Search:
    """All that is given must hold."""

    like: str | None = None  # an article's id
    text: str | None = None
    words: Sequence[str] = ()
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    limit: int | None = None
    days: float | None = None  # only in the runs that are younger

    def __post_init__(self) -> None:
        if self.like is None and self.text is None and not self.words and not self.where:
            raise InputError("Say what to find: --like, --text, --words or --where.")
        if self.like is not None and self.text is not None:
            raise InputError("Give either --like or --text.")
        if not all(one.strip() for one in (*self.words, self.text or "-" * (self.text is None))):
            raise InputError("The text or the words to find are empty.")
        if self.limit is not None and not 1 <= self.limit <= MOST:
            raise InputError(f"The limit must be from 1 to {MOST:,}.")

    def rulebook(self) -> Rulebook:
        where = {name: lists.values(values, "--where") for name, values in self.where.items()}
        conditions = [Rule(word, "count", [word], None, {}) for word in self.words]
        return Rulebook([*conditions, Rule("where", "count", None, None, where)])


class Match(Record):
    article_id: str
    likeness: float | None  # from 0 to 1, to the example
    score: float | None
    route: str
    decision: str
    text: str  # its start


class FindResult(Record):
    matches: list[Match]
    is_cut: bool  # by the limit
    out_of_reach: list[str]  # sources of which only the texts that runs kept were searched
    batch: ExportResult | None


class _Best:
    """The best candidates so far, each once. Threads may share it."""

    def __init__(self, count: int, state: State) -> None:
        self._count, self._scratch, self._lock = count, state.scratch, threading.Lock()
        self.rows: dict[tuple[str, str], Row] = {}
        self.least = 0.0  # the likeness that a candidate has to beat

    def add(self, articles: pa.Table) -> None:
        best = articles.sort_by([(LIKENESS, "descending")])[: self._count]
        for batch in best.to_batches(16):
            found = [lookup.shortened(row, self._scratch) for row in batch.to_pylist()]
            with self._lock:
                self.rows |= {(row["article_id"], row["content_hash"]): row for row in found}
        with self._lock:
            if len(self.rows) >= self._count:
                ranked = sorted(self.rows.items(), key=lambda pair: -pair[1][LIKENESS])
                self.rows = dict(ranked[: self._count])
                self.least = ranked[self._count - 1][1][LIKENESS]


def _example(project: Project, state: State, search: Search) -> str | None:
    if search.like is None:
        return search.text
    row = rows.of_article(project, state, search.like)
    if row is None or row["text"] is None:
        why = rows.why_no_text(row) if row else f"{search.like!r} was rejected, not scored."
        raise InputError(f"{why} Give its text with --text instead.")
    return row["text"]


def _usual_texts(scan: Scan) -> pa.Array:
    def some(articles: pa.Table) -> list[str]:
        step = articles["text"].nbytes // SAMPLE_BYTES + 1
        return articles["text"].take(np.arange(0, len(articles), step)).to_pylist()

    with closing(scan.each(some)) as parts:
        return pa.array(next(parts, []), pa.large_string())


def _ranked_again(found: list[Row], example: str, usual: pa.Array) -> None:
    others = sorted((row for row in found if row["text"] != example), key=lambda r: -r[LIKENESS])
    least = max(FEEDBACK_SHARE * others[0][LIKENESS], LEAST_ALIKE) if others else 0
    alike = [row["text"] for row in others[:FEEDBACK] if row[LIKENESS] >= least]
    likeness = Likeness(pa.array([example, *alike], pa.large_string()), usual)
    texts = pa.array([row["text"] for row in found], pa.large_string())
    for row, value in zip(found, likeness.of(texts).tolist(), strict=True):
        row[LIKENESS] = 1.0 if row["text"] == example else max(value, row[LIKENESS] * (not alike))


def _candidates(state: State, scan: Scan, search: Search, example: str | None) -> list[Row]:
    """More than are asked for, since some will be outdated versions."""
    best, rulebook = _Best(2 * (search.limit or USUAL_LIMIT) + 1000, state), search.rulebook()
    usual = _usual_texts(scan) if example else None
    likeness = Likeness(pa.array([example], pa.large_string()), usual) if example else None

    def consider(articles: pa.Table) -> None:
        if search.words or search.where:
            articles = articles.filter(rulebook.matches(articles).all(axis=1))
        values = likeness.of(articles["text"]) if likeness else np.ones(len(articles))
        best.add(articles.append_column(LIKENESS, pa.array(values)).filter(values > best.least))

    with track("Searching") as report:
        for _ in scan.each(consider, report):
            pass
    found = list(best.rows.values())
    if example:
        _ranked_again(found, example, usual)
    return [row for row in found if search.limit or row[LIKENESS] >= LEAST_ALIKE]


def _current(state: State, found: Sequence[Row]) -> Iterator[Row]:
    """Those that are their articles' current versions, with their scores and decisions."""
    state.table("found", pa.table({"id": pa.array([r["article_id"] for r in found], pa.string())}))
    state.narrow("FROM found")
    decisions = {r["article_id"]: r for r in state.rows("SELECT article_id, decision FROM chosen")}
    scored = {(v.article_id, v.content_hash): v for v in votes.scored_versions(state, "NOT gone")}
    for row in found:
        if version := scored.get((row["article_id"], row["content_hash"])):
            yield row | version.plain() | {"\0decision": decisions[version.article_id]["decision"]}


def _searched(project: Project, state: State, search: Search) -> tuple[list[Row], list[str]]:
    run_ids = set(runs.ids(project.workspace))
    if search.days is not None:
        run_ids -= {*timeline.read(project.workspace).runs_older_than(state.ledger, search.days)}
    scan = Scan(project, run_ids, dict.fromkeys(search.where, "Correct --where."))
    found = _candidates(state, scan, search, _example(project, state, search))
    problems = list((scan.out_of_reach | scan.unreadable).values())
    if not found and scan.unreadable:
        raise InputError(next(iter(scan.unreadable.values())))
    for problem in problems:
        log.warning("%s Only the texts that its runs kept were searched.", problem)
    # Of equally good matches, the worst article comes first.
    order = sorted(
        _current(state, found), key=lambda r: (-r[LIKENESS], r["score"] or 0, r["sequence"])
    )
    return order, problems


def find(
    project: Project, search: Search, place: str | None = None, *, force: bool = False
) -> FindResult:
    """Best match first. With `place`, they are handed out there as a batch."""
    project.check_has_runs()
    if place:
        export.check(place)
        export.finish_interrupted(project)
    lock = project.workspace.lock(reviews.LOCK) if place else nullcontext()
    with lock, snapshot.opened(project.workspace, project.settings.review) as state:
        found, problems = _searched(project, state, search)
        limit, batch = search.limit or USUAL_LIMIT, None
        if place:
            distinct = {row["content_hash"]: row for row in reversed(found[:limit])}
            items = [
                noted(Item.of_row(row, tables.FOUND), "found by a search")
                for row in found[:limit]
                if distinct[row["content_hash"]] is row
            ]
            batch = export.hand_out(project, state, items, place, force=force)
    has_example = search.like is not None or search.text is not None
    matches = [
        Match(
            **{name: row[name] for name in ("article_id", "score", "route")},
            likeness=row[LIKENESS] if has_example else None,
            decision=row["\0decision"],
            text=row["text"][:LISTED_CHARACTERS],
        )
        for row in found[:limit]
    ]
    return FindResult(
        matches=matches, is_cut=len(found) > limit, out_of_reach=problems, batch=batch
    )
