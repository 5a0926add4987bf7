"""Finds the articles of verdicts whose batch was lost when a backup was restored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from triage.errors import quoted
from triage.ingest.headers import name_key
from triage.review import items, reviewids
from triage.review.items import Item
from triage.state import votes
from triage.state.snapshot import State
from triage.state.votes import Scored
from triage.tables import AUDIT, FOUND, QUEUES
from triage.workspace import lookup


def _whose(path: str, state: State) -> str | None:
    """A split batch's files end in their reviewers' names."""
    stem = name_key(PurePath(path).stem)
    return next((n for n in state.review.reviewers if stem.endswith(f"-{name_key(n)}")), None)


def unknown(review_id: str) -> str:
    """What is wrong with an id that was not recovered."""
    advice = (
        ". If a restore lost its article, run `triage score` on this batch's file with "
        "`--set input.id=article_id --set input.text=text`"
    )
    return f"no batch has the review id {quoted(review_id)}" + advice * bool(
        reviewids.content_of(review_id)
    )


def recover(state: State, files_by_id: Mapping[str, str]) -> None:
    """File an item for each of these unknown review ids that names an article of the workspace.

    When it was handed out is not known, so it speaks only for the first time that the article had
    that text.
    """
    contents = {one: content for one in files_by_id if (content := reviewids.content_of(one))}
    if not contents:
        return
    candidates = defaultdict[str, list[Scored]](list)
    for row in votes.first_sightings(state, list(contents.values())):
        candidates[row.content_hash[: reviewids.CONTENT_DIGITS]].append(row)
    found = {
        review_id: (row, queue)
        for review_id, content in contents.items()
        for row in candidates[content]
        for queue in (*QUEUES, AUDIT, FOUND)
        if reviewids.is_for(review_id, row.article_id, queue)
    }
    sequences = [row.sequence for row, _ in found.values()]
    whole = lookup.by_sequence(state.workspace, sequences, state.scratch)
    recovered = [
        replace(
            Item.of_row(whole.get(row.sequence, row.plain()), queue),
            review_id=review_id,
            seen_through=row.sequence,
            assigned=_whose(files_by_id[review_id], state),
        )
        for review_id, (row, queue) in found.items()
    ]
    if recovered:
        items.file_away(state, recovered)
