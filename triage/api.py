"""The Python API. docs/python.md shows it at work."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from triage import settingsfile, tables
from triage.compiled import Floats
from triage.dashboard.schemas import TABLES
from triage.errors import InputError
from triage.features import text as text_features
from triage.ingest import articles, limits, reader, rows
from triage.ingest.formats import frames
from triage.model import model as stored
from triage.model.head import sigmoid
from triage.operations import dashboard
from triage.parallel import in_threads
from triage.project import Project
from triage.routing import routes
from triage.routing.tradeoff import tradeoff
from triage.scoring import explain
from triage.scoring.modelset import ModelSet
from triage.settings import Input, Settings
from triage.training import categories, evaluate, labelled
from triage.training import train as training
from triage.workspace import categories as stored_categories
from triage.workspace import files, modelfiles, models, runs
from triage.workspace.folder import now

Place = str | PathLike[str]
# The path of a settings file, or its content as a dictionary. None means the defaults.
Config = Place | Mapping[str, Any] | None
FEW_TEXTS = 16  # up to which scoring them one by one is quicker than building a table


def _settings(config: Config) -> Settings:
    if config is None or isinstance(config, Mapping):
        return settingsfile.parse(Settings, config or {})
    return settingsfile.load(Path(config))


def _site(settings: Settings, workspace: Place | None) -> Project:
    chosen = {} if workspace is None else {"workspace": str(workspace)}
    return Project.open(settings.model_copy(update=chosen))


class Model:
    """A trained model, with the settings that say how to read and route articles."""

    def __init__(self, panel: ModelSet, settings: Settings) -> None:
        self._models, self._settings = panel, settings

    @property
    def id(self) -> str:
        return self._models.main.id

    @property
    def card(self) -> dict[str, Any]:
        """What the model was trained on, what was chosen, and its validation figures."""
        return self._models.main.card

    def score(self, articles: pd.DataFrame | Iterable[str]) -> Floats:
        """A score from 0 (bad) to 1 (good) for each article, or NaN if it would be rejected."""
        if isinstance(articles, pd.DataFrame):
            return self._judge(articles, self._for_scores(self._settings.input))["score"].to_numpy()
        texts = [articles] if isinstance(articles, str) else list(articles)
        if isinstance(articles, Mapping) or any(isinstance(text, Mapping) for text in texts):
            raise InputError("Pass texts, or put records in a DataFrame.")
        plain = not self._models.main.head.layout.terms
        if plain and len(texts) <= FEW_TEXTS and all(type(text) is str for text in texts):
            return np.array([self._score_one(text) for text in texts], float)
        frame = pd.DataFrame({"text": pd.Series(texts, dtype=object)})
        return self._judge(frame, self._for_scores(Input()))["score"].to_numpy()

    def _score_one(self, text: str) -> float:
        buffers = text_features.of_one(text)
        if not text or text.isspace() or len(buffers[0]) > limits.ARTICLE_BYTES:
            return np.nan
        return sigmoid(self._models.scorer.text_logits(buffers))[0, 0]

    def _for_scores(self, options: Input) -> articles.ArticleSpec:
        bare = options.model_copy(update={"id": rows.NO_COLUMN, "updated": None, "keep": ()})
        return self._models.spec(Settings(input=bare))

    def _judge(
        self, frame: pd.DataFrame, spec: articles.ArticleSpec, impact: str | None = None
    ) -> pd.DataFrame:
        def judge(batch: pa.Table) -> tuple[pa.Table, pa.Table]:
            usable, rejects = articles.convert(batch, spec)
            known = {name: usable[name] for name in ("row", "article_id")}
            known["priority"] = usable[tables.parsed(impact)] if impact else np.ones(len(usable))
            return pa.table(known | self._models.judge(usable)), rejects

        parts = list(in_threads(judge, reader.batched(frames.read(frame, spec.request))))
        names = ["article_id", "score", "category", "category_scores", "reason", "priority"]
        empty = pa.schema([*tables.QUEUE, tables.REJECTED.field("reason")]).empty_table()
        judged = [table for part in parts for table in part]
        table = pa.concat_tables([empty, *judged], promote_options="default").sort_by("row")
        return table.select(names).to_pandas(maps_as_pydicts="strict").set_axis(frame.index)

    def route(self, articles: pd.DataFrame) -> pd.DataFrame:
        """Each article's id, score, categories and route, under the frame's own index.
        A row that cannot be scored has the route `rejected`, and a `reason`."""
        judged = self._judge(
            articles, self._models.spec(self._settings), self._settings.routing.impact
        )
        scores = judged["score"].to_numpy()
        usable = ~np.isnan(scores)
        thresholds = training.thresholds_on(
            self._models.main, self._settings.routing, scores[usable]
        )
        codes = thresholds.codes(scores)
        names = routes.names(codes).to_numpy(zero_copy_only=False)
        priorities = routes.priorities(scores, codes, judged["priority"].to_numpy())
        judged["priority"] = np.where(codes == routes.PASSED, np.nan, priorities)
        judged.insert(2, "route", np.where(usable, names, "rejected"))
        return judged

    def evaluate(self, labelled: pd.DataFrame) -> dict[str, Any]:
        """The figures of `triage evaluate`, on the rows that the model never saw."""
        main = self._models.main
        return evaluate.evaluate(self._settings, main, lambda r: frames.read(labelled, r.request))

    def explain(self, text: str = "", top: int = 15, **columns: Any) -> dict[str, Any]:
        """The score, its `logit`, and the `parts` that add up to that."""
        return explain.explain(self._settings, self._models.main, text, columns, top)

    def thresholds(self, articles_a_day: int = 1_000_000) -> dict[str, Any]:
        """The trade-off that `triage thresholds` prints."""
        if articles_a_day < 1:
            raise InputError("articles_a_day must be at least 1.")
        return tradeoff(self._models.main, self._settings.review, articles_a_day)

    def card_html(self) -> str:
        return training.page(self._models.main)

    @property
    def categories(self) -> list[str]:
        return [model.card["category"] for model in self._models.categories]

    def with_category(
        self, name: str, labelled_articles: pd.DataFrame, threshold: float | None = None
    ) -> "Model":
        """A model that also knows this category. Only the category's own model is trained."""
        settings = categories.own_settings(self._settings)
        new = _fit(labelled_articles, settings, categories.grading(settings, name))
        both = [*self._others(name), categories.named(new, name, threshold)]
        both.sort(key=lambda model: model.card["category"].casefold())
        return Model(ModelSet(self._models.main, both), self._settings)

    def without_category(self, name: str) -> "Model":
        return Model(ModelSet(self._models.main, self._others(name)), self._settings)

    def _others(self, name: str) -> list[stored.Model]:
        return [
            m for m in self._models.categories if m.card["category"].casefold() != name.casefold()
        ]

    def save(self, workspace: Place | None = None) -> str:
        """Add the model and its categories to a workspace, as `triage train` and `triage category
        add` do. Returns its id there."""
        project = _site(self._settings, workspace)
        folder = project.workspace
        for model in self._models.categories:
            stored_categories.add(folder, model, training.page)
        saved = models.add(folder, self._models.main, training.page)
        dashboard.refresh(project)
        return saved.id


def _fit(frame: pd.DataFrame, settings: Settings, grading: labelled.Grading) -> stored.Model:
    data = training.ingest(settings, lambda r: frames.read(frame, r.request), grading, [])
    model = training.fit(settings, data, training.features(settings, data, []), now())
    return replace(model, card=model.card | {"files": [], "settings": None, "last_verdicts": 0})


def train(labelled_articles: pd.DataFrame, settings: Config = None) -> Model:
    """Train and calibrate a model in memory. Nothing is written until `Model.save`."""
    chosen = _settings(settings)
    return Model(ModelSet(_fit(labelled_articles, chosen, labelled.by_label(chosen))), chosen)


def load_model(path: Place | None = None, settings: Config = None) -> Model:
    """The live model of the workspace at `path`, or the model whose folder `path` is."""
    chosen = _settings(settings)
    if path is not None and Path(path, modelfiles.CARD).exists():
        main, others = modelfiles.read(Path(path).resolve()), list[stored.Model]()
    else:
        workspace = _site(chosen, path).workspace
        main, others = models.live(workspace), list(stored_categories.load(workspace))
    if "text" not in chosen.input.model_fields_set:
        trained_on = chosen.input.model_copy(update={"text": tuple(main.card["text_columns"])})
        chosen = chosen.model_copy(update={"input": trained_on})
    return Model(ModelSet(main, others), chosen)


def read_table(
    name: str, workspace: Place = "workspace", run_id: str | None = None
) -> pd.DataFrame:
    """A dashboard table, or a table of all runs or of one. A queue has its head first."""
    folder = _site(Settings(), workspace).workspace
    table = f"queues/{name}" if name in tables.QUEUES else name
    if table not in (*tables.RUN_TABLES, *TABLES):
        known = ", ".join(known.removeprefix("queues/") for known in (*tables.RUN_TABLES, *TABLES))
        raise InputError(f"There is no table '{name}'. There are: {known}.")
    if not folder.root.is_dir():
        raise InputError(f"There is no workspace at {folder.root}.")
    if table in TABLES:
        path = folder / "dashboard" / f"{table}.parquet"
        result = files.read_table(path) if path.exists() else TABLES[table].empty_table()
        return result.to_pandas(maps_as_pydicts="strict")
    paths = runs.table_files(folder, table, [run_id] if run_id else runs.ids(folder))
    parts = [tables.RUN_TABLES[table].empty_table(), *map(files.read_table, paths)]
    result = pa.concat_tables(parts, promote_options="default")
    if "priority" in result.column_names:
        result = result.sort_by([("priority", "descending"), ("article_id", "ascending")])
    return result.to_pandas(maps_as_pydicts="strict")
