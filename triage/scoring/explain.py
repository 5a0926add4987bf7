"""Says why articles score as they do."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from triage import tables
from triage.errors import InputError
from triage.ingest import rows, values
from triage.model.explanation import BASE, Explainer, Explanation
from triage.model.head import Scorer
from triage.model.model import Model
from triage.project import Project
from triage.settings import Settings
from triage.workspace import models

REASONS = 5
LONGEST_NAME = 40


def _inputs(model: Model, articles: Sequence[Mapping[str, Any]], decimal: str | None) -> pa.Table:
    features = model.head.layout.features
    columns = {"text": rows.strings([article.get("text") or "" for article in articles])}
    for name in map(tables.carried, features.columns):
        columns[name] = rows.strings([article.get(name) for article in articles])
    for name in features.numeric:
        columns[tables.parsed(name)], wrong = values.numbers(
            columns[tables.carried(name)], name, decimal
        )
        for why in wrong.values():
            raise InputError(f"In '{name}', {why}.")
    return pa.table(columns)


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def reasons(project: Project, model_id: str, queued: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """For each queue row, what pushed its score furthest towards that queue."""
    model = models.load(project.workspace, model_id)
    explained = Explainer(model.head).explain(
        _inputs(model, queued, project.settings.input.decimal)
    )
    for row, explanation in zip(queued, explained, strict=True):
        parts = explanation.strongest(REASONS, 1 if row["queue"] == tables.CONFIRM_GOOD else -1)
        named = [f"“{_short(name)}” {part:+.2f}" for name, part in parts]
        yield ", ".join(named) or f"{BASE} {explanation.base:+.2f}"


def _parts(explanation: Explanation, top: int) -> list[dict[str, Any]]:
    shown = [(BASE, explanation.base), *explanation.strongest(top)]
    if hidden := int((explanation.parts != 0).sum()) - len(shown) + 1:
        rest = explanation.logit - sum(part for _, part in shown)
        shown.append((f"{hidden:,} other features", rest))
    return [{"feature": name, "contribution": part} for name, part in shown]


def explain(
    settings: Settings, model: Model, text: str, columns: Mapping[str, Any], top: int
) -> dict[str, Any]:
    """The contributions add up to `logit`, and the score is 1 / (1 + exp(-logit))."""
    known = model.head.layout.features.columns
    for name in columns:
        if name not in known:
            raise InputError(
                f"The model has no column '{name}' (it has: {', '.join(known) or 'none'})."
            )
    if not text.strip() and not known:
        raise InputError("There is no text to explain.")
    article = {"text": text} | {tables.carried(name): value for name, value in columns.items()}
    inputs = _inputs(model, [article], settings.input.decimal)
    [explanation] = Explainer(model.head).explain(inputs)
    return {
        "model_id": model.id,
        "score": float(Scorer([model.head]).scores(inputs)[0, 0]),
        "logit": explanation.logit,
        "parts": _parts(explanation, top),
    }
