"""Says why a text scores as it does."""

from collections.abc import Mapping
from typing import Any

from triage import tables
from triage.errors import InputError
from triage.ingest import articles, rows
from triage.ingest.articles import ArticleSpec
from triage.ingest.headers import name_key
from triage.model.explanation import BASE, Explainer, Explanation
from triage.model.head import Scorer
from triage.model.model import Model
from triage.project import Project
from triage.records import Record
from triage.settings import Settings
from triage.workspace import models
from triage.workspace.lookup import WHOLE_TEXT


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
    rules: list[str] = []  # that a scored article matched


def _parts(explanation: Explanation, top: int) -> list[Part]:
    shown = [Part(feature=BASE, contribution=explanation.base)]
    for name, contribution, span in (
        *filter(None, [explanation.scale]),
        *explanation.strongest(top),
    ):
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


def explain_article(project: Project, article_id: str, text: str | None, top: int) -> Explained:
    """By the model that scored it, or else the live one. `text` is for when its source is gone."""
    from triage.retrieval import rows as stored_rows
    from triage.state import snapshot  # DuckDB is slow to import

    project.check_has_runs()
    with snapshot.opened(project.workspace, project.settings.review) as state:
        row = stored_rows.of_article(project, state, article_id, text)
        if row is None:
            raise InputError(f"{article_id!r} was rejected, so it has no score to explain.")
        if row["text"] is None:
            raise InputError(f"{stored_rows.why_no_text(row)} Give the text after --id ID.")
        whole = row[WHOLE_TEXT].read_bytes().decode() if WHOLE_TEXT in row else row["text"]
    workspace, model_id = project.workspace, row["model_id"]
    model = models.load(workspace, model_id) if model_id else models.live(workspace)
    columns = {
        name: row.get(tables.parsed(name), row.get(tables.carried(name)))
        for name in model.head.layout.features.columns
    }
    explained = explain(project.settings, model, whole, columns, top)
    return explained.changed(rules=row["rules"]) if row.get("rules") else explained
