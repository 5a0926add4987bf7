"""Chooses a batch: the heads of the queues, and the audit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa

from triage.review import copies
from triage.review.items import Item
from triage.state import queues, votes
from triage.state.snapshot import State
from triage.tables import AUDIT, CONFIRM_BAD, CONFIRM_GOOD, QUEUE_TABLES
from triage.workspace import lookup

TEXTS_AT_ONCE = 2_000
LEAST_FAMILY, FAMILY_SHARE = 3, 0.02  # of a batch, for one family of near copies
PASSED_SHARE = 2 / 3  # of the audit, at least
EDIT_NOTES = {
    CONFIRM_BAD: "edit of a suppressed article",
    CONFIRM_GOOD: "return to a text that was promoted",
}


@dataclass(frozen=True)
class Request:
    size: int
    queue: str | None = None
    category: str | None = None
    excluded: frozenset[str] = frozenset()  # contents


def _fetched(state: State, queue: str, sequences: Sequence[int]) -> list[Item]:
    table = QUEUE_TABLES.get(queue, queue)
    rows = lookup.by_sequence(state.workspace, sequences, state.scratch, [table])
    return [Item.of_row(rows[sequence], queue) for sequence in sequences]


class _QueueHead:
    """A queue's head, read as far as it is needed. Near copies past their family's places are
    spare: they fill only what room nothing else wants."""

    def __init__(self, state: State, queue: str, request: Request, taken: set[str]) -> None:
        asked = request.queue in (None, queue)
        self._waiting = queues.waiting(state, queue, request.category) if asked else iter(())
        self._state, self._queue, self._size, self._taken = state, queue, request.size, taken
        self._families = copies.Families()
        self.items: list[Item] = []
        self.spare: list[Item] = []

    def _distinct(self) -> Iterator[int]:
        for content_hash, sequence in self._waiting:
            if content_hash not in self._taken:
                self._taken.add(content_hash)
                yield sequence

    def fill(self, count: int) -> int:
        """Read on until there are `count` items, if the queue has them. Returns how many it has."""
        most = max(LEAST_FAMILY, int(FAMILY_SHARE * self._size))
        while len(self.items) < count:
            enough = max(count - len(self.items), TEXTS_AT_ONCE if self.spare else 0)
            items = _fetched(self._state, self._queue, list(islice(self._distinct(), enough)))
            if not items:
                break
            texts = pa.array([item.text or "" for item in items], pa.large_string())
            for item, signature in zip(items, copies.signatures(texts), strict=True):
                if self._families.join(signature) <= most:
                    self.items.append(item)
                elif len(self.spare) < self._size:
                    self.spare.append(item)
        return min(len(self.items), count)

    def drop(self, contents: set[str]) -> None:
        self.items, self.spare = (
            [item for item in items if item.content_hash not in contents]
            for items in (self.items, self.spare)
        )


def _edits(state: State, request: Request) -> list[Item]:
    found = [
        edit
        for edit in queues.edits(state)
        if request.queue in (None, edit.queue) and edit.content_hash not in request.excluded
    ]
    whole = lookup.by_sequence(state.workspace, [edit.sequence for edit in found], state.scratch)
    rows = [whole.get(edit.sequence, edit.plain()) for edit in found]
    filed = votes.filed_texts(state, [row["content_hash"] for row in rows if not row.get("text")])
    items = []
    for edit, row in zip(found, rows, strict=True):
        text = row.get("text") or filed.get(edit.content_hash)
        item = Item.of_row(lookup.shortened(row | {"text": text}, state.scratch), edit.queue)
        if request.category in (None, item.category):
            items.append(replace(item, note=EDIT_NOTES[edit.queue]))
    return items


def _audit(state: State, slots: int, excluded: set[str]) -> list[Item]:
    """A stratified sample: the lowest draws among the passed, and among the queued.

    An item's chance of inclusion is the first draw of its stratum that was not taken, or the
    chance that it had of being in its run's sample if that is less.
    """
    pool = queues.audit_pool(state, slots + 1) if slots else []
    pool = [one for one in pool if one.content_hash not in excluded]
    passed, queued = ([one for one in pool if one.passed == kind] for kind in (True, False))
    in_proportion = sum(one.passed for one in pool[:slots])
    count = max(in_proportion, math.ceil(PASSED_SHARE * slots), slots - len(queued))
    count, drawn = min(count, len(passed)), []
    for stratum, taken in ((passed, count), (queued, slots - count)):
        reach = stratum[taken].draw if taken < len(stratum) else 1.0
        drawn += [one.changed(chance=min(one.chance, reach)) for one in stratum[:taken]]
    # By content hash, the order tells a reviewer nothing about the score.
    drawn.sort(key=lambda one: one.content_hash)
    items = _fetched(state, AUDIT, [one.sequence for one in drawn])
    return [replace(item, chance=one.chance) for item, one in zip(items, drawn, strict=True)]


def _shares(good: _QueueHead, bad: _QueueHead, room: int, good_share: float) -> tuple[int, int]:
    """How many items each queue gets. One takes what the other leaves."""
    from_bad = bad.fill(room - good.fill(int(room * good_share)))
    return good.fill(room - from_bad), from_bad


def choose(state: State, request: Request) -> list[Item]:
    """At most `request.size` items, with no content twice. Nothing is recorded.

    The places go, in this order of precedence, to:

    1. the audit, which gets `review.audit_share` of them unless the request names a queue or a
       category. If the queues cannot fill the batch, the audit shrinks in proportion;
    2. the edits of suppressed articles, whatever they score;
    3. the heads of the two queues, divided by `review.good_share`. Returns to a promoted text lead
       confirm_good;
    4. near copies past their family's limit.

    The list has confirm_bad's items first, then confirm_good's, then the audit's.
    """
    size, share, good_share = request.size, state.review.audit_share, state.review.good_share
    if request.queue == AUDIT:
        return _audit(state, size, set(request.excluded))
    share = 0 if request.queue or request.category else share
    slots = round(size * share)
    queues.prefetch(state, request.category)
    edits = _edits(state, request)[: size - slots]
    edited = {*request.excluded, *(item.content_hash for item in edits)}
    taken = set(edited)
    good, bad = (_QueueHead(state, queue, request, taken) for queue in (CONFIRM_GOOD, CONFIRM_BAD))
    bad.items += (item for item in edits if item.queue == CONFIRM_BAD)
    good.items += (item for item in edits if item.queue == CONFIRM_GOOD)

    found = sum(_shares(good, bad, size - slots, good_share)) + len(good.spare) + len(bad.spare)
    if share < 1:
        slots = min(slots, math.ceil(found * share / (1 - share) - 1e-9))
    # The audit may draw from the heads too, or it would be no fair sample.
    audit = _audit(state, slots, edited)
    audited = {item.content_hash for item in audit}
    taken |= audited
    good.drop(audited)
    bad.drop(audited)

    room = size - len(audit)
    evading = sum(item.queue == CONFIRM_BAD for item in edits)
    good_share = min(good_share, 1 - evading / room) if room else 0
    from_good, from_bad = _shares(good, bad, room, good_share)
    left = room - from_good - from_bad
    spare_bad = bad.spare[: max(left - len(good.spare), left - int(left * good_share))]
    spare_good = good.spare[: left - len(spare_bad)]
    return [*bad.items[:from_bad], *spare_bad, *good.items[:from_good], *spare_good, *audit]
