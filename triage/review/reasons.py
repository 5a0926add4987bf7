"""Tells reviewers what pushed each item's score towards its queue."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from triage import tables
from triage.ingest import articles, lists
from triage.model.explanation import BASE, Explainer, Explanation, Part, locate
from triage.project import Project
from triage.review import items as review_items
from triage.review.items import Item, noted
from triage.routing.rules import Rulebook
from triage.state import queues
from triage.state.snapshot import State
from triage.workspace import models

REASONS = 5
LONGEST_QUOTE = 120
LEAST_PART = 0.005  # which would show as 0.00
LEAST_MORE = 5  # of an author's articles, for a reviewer to be told


class Reasons(NamedTuple):
    words: str
    highlights: list[Mapping[str, int]]


def _quoted(phrase: str) -> str:
    phrase = " ".join(phrase.split())
    return f"“{phrase if len(phrase) <= LONGEST_QUOTE else phrase[: LONGEST_QUOTE - 1] + '…'}”"


def _in_words(part: Part) -> str:
    return f"{_quoted(part.name)} {part.contribution:+.2f}"


def _of_rules(item: Item, rulebook: Rulebook) -> Reasons:
    """A rule that has changed since may no longer say what it matched."""
    if not item.matched_rules:
        return Reasons("", [])
    text = item.whole_text.read_bytes().decode() if item.whole_text else item.text or ""
    quotes = rulebook.quotes(text, item.matched_rules)
    words = (
        f"rule {name}: {_quoted(quotes[name])}" if name in quotes else f"rule {name}"
        for name in item.matched_rules
    )
    spans = filter(None, (locate(phrase, text) for phrase in quotes.values()))
    return Reasons("; ".join(words), [{"start": start, "end": end} for start, end in spans])


def _with_authors(project: Project, state: State, items: Sequence[Item]) -> Sequence[Item]:
    """Says how many more articles each one's author has."""
    if not (author := project.settings.input.author):
        return items
    column = tables.carried(author)
    here = Counter({one.article_id: one.cell(column) for one in items}.values())
    more = Counter(queues.by_author(state, column, list(filter(None, here)))) - here
    return [
        noted(item, f"{count:,} more articles by this author")
        if (count := more[item.cell(column)]) >= LEAST_MORE
        else item
        for item in items
    ]


def of_explanation(explanation: Explanation, *, towards_good: bool) -> Reasons:
    """A text's length is a reason only where nothing else says more."""
    parts = explanation.strongest(REASONS + 1, 1 if towards_good else -1)
    parts = [part for part in parts if abs(part.contribution) >= LEAST_PART]
    parts = [part for n, part in enumerate(parts) if not n or part != explanation.length][:REASONS]
    words = ", ".join(map(_in_words, parts)) or f"{BASE} {explanation.base:+.2f}"
    return Reasons(words, [{"start": p.span[0], "end": p.span[1]} for p in parts if p.span])


def _by_one_model(project: Project, model_id: str, items: Sequence[Item]) -> dict[str, Reasons]:
    """By content hash. An item whose text or numbers cannot be had has none."""
    head = models.load(project.workspace, model_id).head
    explainer, found = Explainer(head), dict[str, Reasons]()
    for stored in review_items.in_tables(items):
        usable, _ = articles.from_stored(
            stored, head.layout.features, project.settings.input.decimal
        )
        rows = stored.select(["content_hash", "queue"]).take(usable["row"]).to_pylist()
        explanations = explainer.explain(usable)
        for row in rows:
            is_good = row["queue"] == tables.CONFIRM_GOOD
            found[row["content_hash"]] = of_explanation(next(explanations), towards_good=is_good)
        explanations.close()  # a long text's is large
    return found


def added(project: Project, state: State, items: Sequence[Item]) -> list[Item]:
    """Each by the model that scored it. An audit's item shows nothing that a model thinks."""
    by_model, found = defaultdict[str, list[Item]](list), dict[str, Reasons]()
    for item in items:
        if item.queue != tables.AUDIT and item.model_id:
            by_model[item.model_id].append(item)
    for model_id, theirs in by_model.items():
        found |= _by_one_model(project, model_id, theirs)
    rulebook = (
        lists.rulebook(project.settings) if any(i.matched_rules for i in items) else Rulebook()
    )

    def shown(item: Item) -> Item:
        if item.queue == tables.AUDIT:
            return replace(item, category=None)
        words, highlights = found.get(item.content_hash, Reasons("", list(item.highlights or ())))
        ruled = _of_rules(item, rulebook)
        words = "; ".join(filter(None, (item.note, ruled.words, words)))
        return replace(item, reasons=words, highlights=ruled.highlights + highlights)

    return list(map(shown, _with_authors(project, state, items)))
