"""Tells reviewers what pushed each item's score towards its queue."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from triage import tables
from triage.ingest import articles
from triage.model.explanation import BASE, Explainer, Explanation
from triage.project import Project
from triage.review import items as review_items
from triage.review.items import Item
from triage.workspace import models

REASONS = 5
LONGEST_NAME = 40


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _in_words(explanation: Explanation, queue: str) -> str:
    parts = explanation.strongest(REASONS, 1 if queue == tables.CONFIRM_GOOD else -1)
    named = [f"“{_short(name)}” {part:+.2f}" for name, part in parts]
    return ", ".join(named) or f"{BASE} {explanation.base:+.2f}"


def _by_one_model(project: Project, model_id: str, items: Sequence[Item]) -> dict[str, str]:
    """By content hash. An item whose text or numbers cannot be had has none."""
    head = models.load(project.workspace, model_id).head
    explainer, found = Explainer(head), dict[str, str]()
    for stored in review_items.in_tables(items):
        usable, _ = articles.from_stored(
            stored, head.layout.features, project.settings.input.decimal
        )
        rows = stored.select(["content_hash", "queue"]).take(usable["row"]).to_pylist()
        explanations = explainer.explain(usable)
        found |= {row["content_hash"]: _in_words(next(explanations), row["queue"]) for row in rows}
        explanations.close()  # a long text's is large
    return found


def added(project: Project, items: Sequence[Item]) -> list[Item]:
    """Each by the model that scored it. An audit's item shows nothing that a model thinks."""
    by_model, found = defaultdict[str, list[Item]](list), dict[str, str]()
    for item in items:
        if item.queue != tables.AUDIT:
            by_model[item.model_id].append(item)
    for model_id, theirs in by_model.items():
        found |= _by_one_model(project, model_id, theirs)

    def shown(item: Item) -> Item:
        if item.queue == tables.AUDIT:
            return replace(item, category=None)
        parts = (item.note, found.get(item.content_hash))
        return replace(item, reasons="; ".join(filter(None, parts)))

    return list(map(shown, items))
