"""Chooses a batch of the verdicts that one reviewer gave alone, for a second opinion."""

from collections import defaultdict
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.errors import InputError, listed, quoted
from triage.review.items import Item
from triage.state import reviewers
from triage.state.snapshot import State
from triage.workspace import files, lookup, reviews


def choose(state: State, reviewer: str, size: int) -> list[Item]:
    """Each item is as it first was, so a verdict on it counts as the first one did."""
    if reviewer not in (known := reviewers.names(state)):
        raise InputError(f"No verdict is by {quoted(reviewer)} (there are: {listed(known)}).")
    lone, by_batch, found = reviewers.lone_verdicts(state, reviewer)[:size], defaultdict(list), {}
    for batch, review_id in lone:
        by_batch[batch].append(review_id)
    for batch, ids in by_batch.items():
        for part in files.read_parts(reviews.path(state.workspace, reviews.BATCHES, batch)):
            own = tables.upgraded(part.filter(pc.is_in(part["review_id"], pa.array(ids))))
            for row in own.to_pylist():
                item = Item.of_row(lookup.shortened(row, state.scratch), row["queue"])
                first = {
                    "matched_rules": row.get("matched_rules") or (),
                    "seen_through": row.get("seen_through"),
                }
                found[row["review_id"]] = replace(item, **first)
    return [found[review_id] for _, review_id in lone]
