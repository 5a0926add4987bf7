"""Tells reviewers what pushed each item's score towards its queue."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from triage import tables
from triage.ingest import articles
from triage.model.explanation import BASE, Explainer, Explanation, Part
from triage.project import Project
from triage.review import items as review_items
from triage.review.items import Item
from triage.workspace import models

REASONS = 5
LONGEST_QUOTE = 120


class Reasons(NamedTuple):
    words: str
    highlights: list[dict[str, int]]


def _in_words(part: Part) -> str:
    name = " ".join(part.name.split())
    name = name if len(name) <= LONGEST_QUOTE else name[: LONGEST_QUOTE - 1] + "…"
    return f"“{name}” {part.contribution:+.2f}"


def _reasons(explanation: Explanation, queue: str) -> Reasons:
    """A text's length is a reason only where nothing else says more."""
    parts = explanation.strongest(REASONS + 1, 1 if queue == tables.CONFIRM_GOOD else -1)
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
        found |= {row["content_hash"]: _reasons(next(explanations), row["queue"]) for row in rows}
        explanations.close()  # a long text's is large
    return found


def added(project: Project, items: Sequence[Item]) -> list[Item]:
    """Each by the model that scored it. An audit's item shows nothing that a model thinks."""
    by_model, found = defaultdict[str, list[Item]](list), dict[str, Reasons]()
    for item in items:
        if item.queue != tables.AUDIT:
            by_model[item.model_id].append(item)
    for model_id, theirs in by_model.items():
        found |= _by_one_model(project, model_id, theirs)

    def shown(item: Item) -> Item:
        if item.queue == tables.AUDIT:
            return replace(item, category=None)
        words, highlights = found.get(item.content_hash, Reasons("", []))
        words = "; ".join(filter(None, (item.note, words)))
        return replace(item, reasons=words, highlights=highlights)

    return list(map(shown, items))
