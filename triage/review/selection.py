"""Chooses a batch: the heads of the queues, and the audit."""

import math
from dataclasses import dataclass, replace
from itertools import zip_longest
from operator import itemgetter

from triage import tables
from triage.project import Project
from triage.retrieval import rows
from triage.review.heads import Places, QueueHead, fetched
from triage.review.items import Item, noted
from triage.state import queues
from triage.state.snapshot import State
from triage.tables import AUDIT, CONFIRM_BAD, CONFIRM_GOOD, FOUND
from triage.workspace import models

RULES_SHARE, WAVES_SHARE = 0.5, 0.3  # of a batch at most, while other articles wait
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


def _edits(project: Project, state: State, request: Request) -> list[Item]:
    items, edits = list[Item](), queues.edits(state)
    for queue in (queue for queue in EDIT_NOTES if request.queue in (None, queue)):
        found = [one for one in edits.get(queue, ()) if one.content_hash not in request.excluded]
        whole = rows.whole(project, state, found[: None if request.category else request.size])
        items += (noted(Item.of_row(row, queue), EDIT_NOTES[queue]) for row in whole)
    return [item for item in items if request.category in (None, item.category)]


def _wave_members(project: Project, state: State, request: Request, taken: set[str]) -> list[Item]:
    if request.queue not in (None, CONFIRM_BAD) or request.category:
        return []
    found = [pair for pair in queues.wave_members(state) if pair[0].content_hash not in taken]
    found = found[: math.ceil(WAVES_SHARE * request.size)]
    whole = rows.whole(project, state, [one for one, _ in found])
    return [
        noted(Item.of_row(row, FOUND), f"one of a wave of {size:,} near copies")
        for row, (_, size) in zip(whole, found, strict=True)
    ]


def _in_turn(heads: list[QueueHead], count: int) -> list[Item]:
    """The rules take turns, so that a loose one leaves the others their places."""
    each = -(-count // max(len(heads), 1))
    while sum(head.fill(each) for head in heads) < count and any(
        len(h.items) >= each for h in heads
    ):
        each *= 2
    turns = zip_longest(*(head.items for head in heads))
    return [item for turn in turns for item in turn if item][:count]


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
    items = fetched(state, AUDIT, [one.sequence for one in drawn])
    return [replace(item, chance=one.chance) for item, one in zip(items, drawn, strict=True)]


def _mixed(ranked: list[Item], audit: list[Item]) -> list[Item]:
    """A reviewer who stops early has then done as much of the audit as of the rest. A content's
    hash is as good as a random place."""
    places = [(n + 0.5) / len(ranked) for n in range(len(ranked))]
    places += [int(item.content_hash[-8:], 16) / 16**8 for item in audit]
    return [pair[1] for pair in sorted(zip(places, ranked + audit, strict=True), key=itemgetter(0))]


def _shares(good: QueueHead, bad: QueueHead, room: int, good_share: float) -> tuple[int, int]:
    """How many items each queue gets. One takes what the other leaves."""
    from_bad = bad.fill(room - good.fill(int(room * good_share)))
    return good.fill(room - from_bad), from_bad


def choose(project: Project, state: State, request: Request) -> list[Item]:
    """At most `request.size` items, with no content twice. Nothing is recorded.

    The places go, in this order of precedence, to:

    1. the audit, which gets `review.audit_share` of them unless the request names a queue or a
       category. If the queues cannot fill the batch, the audit shrinks in proportion. Until
       there is a model it gets all that the rest leaves, and at least half;
    2. the edits of suppressed articles, whatever they score, and a few members of each wave;
    3. what rules have sent, up to RULES_SHARE of the rest;
    4. the heads of the two queues, divided by `review.good_share`. Returns to a promoted text lead
       confirm_good;
    5. more of what rules have sent, and then the spare items.

    The list has confirm_bad's items first, then confirm_good's, with the audit's among them.
    """
    size, share, good_share = request.size, state.review.audit_share, state.review.good_share
    if request.queue == AUDIT:
        return _audit(state, size, set(request.excluded))
    is_mixed = not request.queue and not request.category
    is_labelling = is_mixed and not models.ids(project.workspace)
    share = 1 - RULES_SHARE if is_labelling else share * is_mixed
    slots, author = round(size * share), project.settings.input.author
    queues.prefetch(state, request.category)
    edits = _edits(project, state, request)[: size - slots]
    first = {*request.excluded, *(item.content_hash for item in edits)}
    leading = [item for item in edits if item.queue == CONFIRM_BAD]
    leading += _wave_members(project, state, request, first)[: size - slots - len(edits)]
    first |= {item.content_hash for item in leading}
    places = Places(size, author and tables.carried(author), set(first))

    def head(queue: str, rule: str | None = None) -> QueueHead:
        is_asked = request.queue in (None, queue)
        waiting = queues.waiting(state, queue, request.category, rule) if is_asked else iter(())
        return QueueHead(state, queue, waiting, places)

    ruled = [head(CONFIRM_BAD, rule) for rule in queues.sending_rules(state)]
    good, bad = head(CONFIRM_GOOD), head(CONFIRM_BAD)
    bad.count_in([item for item in leading if item.queue == FOUND])
    good.items += (item for item in edits if item.queue == CONFIRM_GOOD)

    def filled(room: int) -> list[Item]:
        room = max(room - len(leading), 0)
        by_rules = len(_in_turn(ruled, math.ceil(RULES_SHARE * room)))
        from_good, from_bad = _shares(good, bad, room - by_rules, good_share)
        sent = _in_turn(ruled, room - from_good - from_bad)
        left = room - from_good - from_bad - len(sent)
        spare = [item for one in (*ruled, bad) for item in one.spare]
        spare_bad = spare[: max(left - len(good.spare), left - int(left * good_share))]
        spare_good = good.spare[: left - len(spare_bad)]
        ends = [*bad.items[:from_bad], *spare_bad, *good.items[:from_good], *spare_good]
        return [*leading, *sent, *ends]

    found = len(filled(size - slots))
    if is_labelling:
        slots = size - found
    elif share < 1:
        slots = min(slots, math.ceil(found * share / (1 - share) - 1e-9))
    while True:
        # The audit may draw from the heads too, or it would be no fair sample.
        audit = _audit(state, slots, first)
        audited = {item.content_hash for item in audit}
        places.contents |= audited
        for one in (*ruled, good, bad):
            one.drop(audited)
        batch = _mixed(filled(size - len(audit)), audit)
        if not is_labelling or len(batch) == size or len(audit) < slots:
            return batch
        slots += size - len(batch)
