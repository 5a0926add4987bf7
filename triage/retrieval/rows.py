"""Scored rows, whole: with their text and the user's columns, wherever those are."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.errors import InputError
from triage.features import strings
from triage.project import Project
from triage.retrieval.scan import Scan
from triage.state import kin, votes
from triage.state.snapshot import State
from triage.state.votes import Scored
from triage.workspace import lookup, runs

Row = dict[str, Any]


def with_text(article: Row) -> Row:
    """What a table of articles adds to a row of `scores`."""
    return {n: cell for n, cell in article.items() if n == "text" or tables.is_users(n)}


def _reading_runs(state: State, rows: Sequence[Row]) -> set[str]:
    """The rows' own runs. A revision reads no file, so for its rows also those that read theirs."""
    own, ledger = {row["run_id"] for row in rows}, state.ledger
    revisions = set(ledger["run_id"].filter(ledger["is_revision"]).to_pylist())
    if not (paths := {row.get("source") for row in rows if row["run_id"] in revisions}):
        return own
    read = ledger.select(["run_id", "files"]).to_pylist()
    return own | {run["run_id"] for run in read if any(f["path"] in paths for f in run["files"])}


def _from_sources(project: Project, state: State, rows: Sequence[Row]) -> dict[str, list[Row]]:
    """By content. The hash is worked out afresh, so a text that has changed is not found. Then
    a run may have kept a copy's."""
    contents = pa.array({row["content_hash"] for row in rows}, pa.string())
    scan = Scan(project, _reading_runs(state, rows) & {*runs.ids(project.workspace)})
    ids, found = pa.array({row["article_id"] for row in rows}, pa.string()), dict[str, list[Row]]()

    def theirs(articles: pa.Table) -> list[Row]:
        same = articles.filter(pc.is_in(articles["content_hash"], contents))
        own = same.filter(pc.is_in(same["article_id"], ids))
        parts = (*own.to_pylist(), *same[: len(rows)].to_pylist())
        return [lookup.shortened(one, state.scratch) for one in parts]

    places = [(row["source"], row["row"]) for row in rows if "source" in row]
    for part in scan.each(theirs, places=places):
        for article in part:
            found.setdefault(article["content_hash"], []).append(article)
        if len(found) == len(contents):
            return found
    missing = [content for content in contents.to_pylist() if content not in found]
    copies = lookup.by_sequence(state.workspace, kin.rows_of(state, missing), state.scratch)
    for row in (row for row in copies.values() if row["text"] is not None):
        found.setdefault(row["content_hash"], []).append(row)
    return found


def whole(project: Project, state: State, wanted: Sequence[Scored]) -> list[Row]:
    """Each is `lookup.shortened`. Its `text` is None if that is erased, or its source is gone."""
    numbers, workspace = [one.sequence for one in wanted], project.workspace
    stored = lookup.by_sequence(workspace, numbers, state.scratch)
    others = [number for number in numbers if number not in stored]
    stored |= lookup.by_sequence(workspace, others, state.scratch, ["scores"])
    rows: list[Row] = [
        {"text": None} | one.plain() | stored.get(one.sequence, {}) for one in wanted
    ]
    filed = votes.filed_texts(state, [row["content_hash"] for row in rows if row["text"] is None])
    for row in (row for row in rows if row["text"] is None):
        row |= lookup.shortened({"text": filed.get(row["content_hash"])}, state.scratch)
    if lacking := [row for row in rows if row["text"] is None]:
        found = _from_sources(project, state, lacking)
        for row in lacking:
            copies = found.get(row["content_hash"], [])
            own = [one for one in copies if one["article_id"] == row["article_id"]]
            for article in (own or copies)[:1]:
                row |= with_text(article) | (row if not own else {}) | {"text": article["text"]}
    return rows


def of_article(
    project: Project, state: State, article_id: str, given: str | None = None
) -> Row | None:
    """Its current version, if that was scored. `given` is its text, for when the source is gone."""
    if state.article(article_id).is_erased:
        raise InputError(f"{article_id!r} was erased, so its text is not to be had.")
    if not (scored := votes.scored_versions(state)):
        return None
    [row] = whole(project, state, scored)
    if given is not None:
        forms = [given, given.removesuffix("\n"), given.removesuffix("\r\n")]
        hashes = strings.content_hashes(pa.array(forms)).to_pylist()
        if row["content_hash"] not in hashes:
            raise InputError(
                f"That is not the text with which {article_id!r} was last scored: its hash "
                "differs. Give it exactly, with any markup and line ends."
            )
        row |= lookup.shortened({"text": forms[hashes.index(row["content_hash"])]}, state.scratch)
    return row


def why_no_text(row: Row) -> str:
    source = row.get("source", "its source")
    return f"The text of {row['article_id']!r} was not kept, and {source} no longer has it."
