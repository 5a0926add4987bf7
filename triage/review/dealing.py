"""Deals a batch's items out to the reviewers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

from triage.errors import InputError, listed
from triage.ingest.headers import name_key
from triage.review.items import Item, noted
from triage.tables import AUDIT

Ties = Mapping[str, set[str]]  # by content, who has voted on it


def reviewer_names(given: Sequence[str]) -> list[str]:
    """Names, or one number of unnamed reviewers."""
    if len(given) == 1 and given[0].isdigit():
        return [f"reviewer{number + 1}" for number in range(int(given[0]))]
    names = [name.strip() for name in given]
    if len({name.casefold() for name in names}) < len(names) or not all(
        re.fullmatch(r"\w[\w .@-]*", name) for name in names
    ):
        raise InputError(
            f"The reviewers {listed(names)} need different names, of letters, digits and . @ -"
        )
    return names


def doubles(size: int, reviewers: Sequence[str], overlap: float) -> int:
    """How many of a batch's reviews are second opinions."""
    return min(max(round(size * overlap), overlap > 0), size // 2) if len(reviewers) > 1 else 0


def deadlocked(ties: Ties, reviewers: Sequence[str]) -> frozenset[str]:
    """The ties that none of these reviewers can break, since all of them have voted."""
    names = set(map(name_key, reviewers))
    return frozenset(content for content, voters in ties.items() if names and names <= voters)


def _noted(item: Item, voters: set[str]) -> Item:
    if not voters or item.queue == AUDIT:
        return item
    why = "a tie" if len(voters) > 1 else "a second opinion"
    return noted(item, f"{why}: for someone other than {', '.join(sorted(voters))}")


def _pairs(reviewers: Sequence[str]) -> list[tuple[str, str]]:
    """Each pair both ways round, in an order that spreads them evenly over the reviewers."""
    count = len(reviewers)
    return [
        (reviewers[n], reviewers[(n + gap) % count])
        for gap in range(1, count)
        for n in range(count)
    ]


def deal(
    items: Sequence[Item], reviewers: Sequence[str], twice: int, ties: Ties, batches: int = 0
) -> list[Item]:
    """Each item goes to whoever has the fewest so far, so that everyone gets some of each head. A
    tie goes to one who has not voted on it, and `twice` evenly spaced others to two reviewers. The
    pairs take turns, across the `batches` so far, so that everyone is compared with everyone."""
    items = [_noted(item, ties.get(item.content_hash, set())) for item in items]
    if not reviewers:
        return items
    doubled, load, dealt = {n * len(items) // twice for n in range(twice)}, Counter[str](), []
    pairs = islice(cycle(_pairs(reviewers)), batches * twice, None)
    for place, item in enumerate(items):
        voters = ties.get(item.content_hash, set())
        free = sorted((n for n in reviewers if name_key(n) not in voters), key=load.__getitem__)
        for name in next(pairs) if place in doubled and not voters else free[:1]:
            load[name] += 1
            dealt.append(replace(item, assigned=name))
    return dealt
