"""Says why a text scores as it does."""

from collections.abc import Mapping
from typing import Any

from triage.errors import InputError
from triage.ingest import articles, rows
from triage.ingest.articles import ArticleSpec
from triage.ingest.headers import name_key
from triage.model.explanation import BASE, Explainer, Explanation
from triage.model.head import Scorer
from triage.model.model import Model
from triage.records import Record
from triage.settings import Settings


class Part(Record):
    feature: str
    contribution: float
    start: int | None = None  # of a phrase: its place in the text, in characters
    end: int | None = None


class Explained(Record):
    """The contributions add up to `logit`, and the score is 1 / (1 + exp(-logit))."""

    model_id: str
    score: float
    logit: float
    parts: list[Part]


def _parts(explanation: Explanation, top: int) -> list[Part]:
    shown = [Part(feature=BASE, contribution=explanation.base)]
    for name, contribution, span in explanation.strongest(top):
        place = {"start": span[0], "end": span[1]} if span else {}
        shown.append(Part(feature=name, contribution=contribution, **place))
    rest = explanation.logit - sum(part.contribution for part in shown)
    return shown + [Part(feature="other features", contribution=rest)] * (abs(rest) > 1e-12)


def explain(
    settings: Settings, model: Model, text: str, columns: Mapping[str, Any], top: int
) -> Explained:
    """A feature that is not in `columns` is taken to be missing."""
    features = model.head.layout.features
    known = {name_key(name) for name in features.columns}
    for name in columns:
        if name_key(name) not in known:
            names = ", ".join(features.columns) or "none"
            raise InputError(f"The model has no column '{name}' (it has: {names}).")
    given = {name_key(name): cell for name, cell in columns.items()}
    spec = ArticleSpec.for_features(features, settings.input.decimal)
    cells = {articles.TEXT: [text]} | {
        name: [given.get(name_key(name))] for name in features.columns
    }
    article, rejects = articles.convert(rows.table(spec.request, cells, "", [1]), spec)
    for reject in rejects.to_pylist():
        raise InputError(f"It cannot be scored: {reject['detail']}.")
    [explanation] = Explainer(model.head).explain(article)
    return Explained(
        model_id=model.id,
        score=float(Scorer([model.head]).scores(article)[0, 0]),
        logit=explanation.logit,
        parts=_parts(explanation, top),
    )
