"""The Python API. docs/python.md shows it at work."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from triage import parallel, settingsfile, tables
from triage.compiled import Floats
from triage.dashboard.schemas import TABLES
from triage.errors import InputError
from triage.features import strings
from triage.ingest import lists, reader
from triage.ingest.articles import ArticleSpec, convert, is_surely_usable
from triage.ingest.cells import cell_as_text
from triage.ingest.formats import frames
from triage.judging.evaluate import Exam, Question
from triage.model import model as stored
from triage.operations import dashboard
from triage.parallel import in_threads
from triage.project import Project
from triage.review import finding
from triage.routing import goals, quotas, routes
from triage.routing.rules import DECIDING, NO_RULE, Rulebook
from triage.scoring import explain, trying_rules
from triage.scoring.modelset import ModelSet
from triage.settings import Settings
from triage.training import categories, labelled
from triage.training import train as training
from triage.training.thresholds import tradeoff
from triage.workspace import categories as stored_categories
from triage.workspace import files, modelfiles, models, runs
from triage.workspace.volume import Volume

Place = str | PathLike[str]
# The path of a settings file, or its content as a dictionary. None means the defaults.
Config = Place | Mapping[str, Any] | None
NO_RULES = Rulebook()
FEW_TEXTS = 16  # up to which scoring them one by one is quicker than building a table


def _settings(config: Config) -> Settings:
    if config is None or isinstance(config, Mapping):
        settings = settingsfile.parse(Settings, config or {})
    else:
        settings = settingsfile.load(Path(config))
    parallel.cap(settings.threads)
    return settings


def _project(settings: Settings, workspace: Place | None) -> Project:
    chosen = {} if workspace is None else {"workspace": str(workspace)}
    return Project.open(settings.model_copy(update=chosen))


class Model:
    """A trained model, with the settings that say how to read and route articles."""

    def __init__(self, models: ModelSet, settings: Settings, dropped: Sequence[str] = ()) -> None:
        assert models.main
        self._models, self._main, self._settings = models, models.main, settings
        self._dropped = dropped  # categories, for `save` to remove

    @property
    def id(self) -> str:
        return self._main.id

    @property
    def card(self) -> dict[str, Any]:
        """What the model was trained on, what was chosen, and its validation figures."""
        return self._main.card.plain()

    @cached_property
    def _main_alone(self) -> ModelSet:
        return ModelSet(self._main) if self._models.categories else self._models

    def score(self, articles: pd.DataFrame | Iterable[str]) -> Floats:
        """A score from 0 (bad) to 1 (good) for each article, or NaN if it would be rejected."""
        if isinstance(articles, pd.DataFrame):
            # A column that only routing or a category needs may be absent, but must be readable.
            spec = self._models.spec(self._settings).limited_to(list(articles.columns))
            return self._scored(articles, self._main_alone, spec)["score"].to_numpy().copy()
        texts = [articles] if isinstance(articles, str) else list(articles)
        if isinstance(articles, Mapping) or any(isinstance(text, Mapping) for text in texts):
            raise InputError("Pass texts, or put records in a DataFrame.")
        alone = self._main_alone
        is_quick = len(texts) <= FEW_TEXTS and not self._main.head.layout.terms
        if is_quick and all(map(is_surely_usable, texts)):
            return np.array([alone.scorer.scores_of_text(text)[0] for text in texts], float)
        frame = pd.DataFrame({"text": pd.Series(texts, dtype=object)})
        spec = alone.spec(Settings()).limited_to(["text"])
        return self._scored(frame, alone, spec)["score"].to_numpy().copy()

    def _scored(
        self,
        frame: pd.DataFrame,
        models: ModelSet,
        spec: ArticleSpec,
        rulebook: Rulebook = NO_RULES,
    ) -> pa.Table:
        """A row for each of the frame's: with its scores, or with the reason for rejecting it."""
        numbers = list(map(tables.parsed, spec.numeric))
        authors = [tables.carried(name) for name in spec.carried if name == spec.options.author]

        def score(batch: pa.Table) -> tuple[pa.Table, pa.Table]:
            usable, rejects = convert(batch, spec)
            known = {
                name: usable[name]
                for name in ("row", "article_id", "content_hash", *numbers, *authors)
            }
            known |= rulebook.columns_for(rulebook.matches(usable))
            return pa.table(known | models.score(usable)), rejects.select(
                ["row", "article_id", "reason"]
            )

        parts = in_threads(score, reader.batched(frames.read(frame, spec.request)))
        schema = pa.schema(
            [*tables.SCORES, tables.REJECTED.field("reason"), (DECIDING, pa.int16())]
        )
        empty = tables.with_users(schema, numbers).empty_table()
        found = [empty, *(table for part in parts for table in part)]
        return pa.concat_tables(found, promote_options="default").sort_by("row")

    def route(self, articles: pd.DataFrame) -> pd.DataFrame:
        """Each article's id, score, categories, route and rules, under the frame's own index.
        A row that cannot be scored has the route `rejected`, and a `reason`."""
        routing, validation = self._settings.routing, self._main.validation()
        rulebook, spec = lists.rulebook(self._settings), self._models.spec(self._settings)
        scored = self._scored(articles, self._models, spec, rulebook)
        usable = scored["score"].is_valid().to_numpy()
        place = scored.column_names.index(DECIDING)
        scored = scored.set_column(place, DECIDING, scored[DECIDING].fill_null(NO_RULE))
        free = scored.filter(usable & (scored[DECIDING].to_numpy() == NO_RULE))
        thresholds = goals.thresholds_for(
            free["score"].to_numpy(),
            routing,
            validation,
            strings.keys_of_hashes(free["content_hash"]),
            quotas.author_keys(free, self._settings.input.author),
        )
        routed = routes.assign(scored, thresholds, routing, rulebook)
        names = ["article_id", "score", "category", "category_scores", "reason"]
        frame = scored.select(names).to_pandas(maps_as_pydicts="strict").set_axis(articles.index)
        frame.insert(2, "route", np.where(usable, routed.names.to_pylist(), "rejected"))
        return frame.assign(priority=routed.priorities, rules=scored["rules"].to_numpy())

    def test_rules(self, articles: pd.DataFrame) -> dict[str, Any]:
        """The figures of `triage rules test`, for the rules in the model's settings."""
        read = partial(frames.read, articles)
        return trying_rules.on_rows(self._settings, self._main, read).plain()

    def evaluate(
        self, labelled: pd.DataFrame, *, against: "Model | None" = None, by: str | None = None
    ) -> dict[str, Any]:
        """The figures of `triage evaluate`, on the rows that neither model saw."""
        if not isinstance(against, Model | None) or not isinstance(by, str | None):
            raise InputError("`against` takes a Model, as `load_model` gives, and `by` one column.")
        asked = Question(self._main, against._main if against else None, by)
        return (
            Exam(self._settings, asked, _rows(labelled), []).evaluation(Volume(None, None)).plain()
        )

    def mistakes(self, labelled: pd.DataFrame) -> pd.DataFrame:
        """The rows of `triage evaluate --mistakes`, the worst first."""
        return (
            Exam(self._settings, Question(self._main), _rows(labelled), []).mistakes().to_pandas()
        )

    def explain(self, text: str = "", top: int = 15, **columns: Any) -> dict[str, Any]:
        """The score, its `logit`, and the `parts` that add up to that."""
        return explain.explain(self._settings, self._main, text, columns, top).plain()

    def thresholds(self, articles_a_day: int = 1_000_000) -> dict[str, Any]:
        """The trade-off that `triage thresholds` prints."""
        if articles_a_day < 1:
            raise InputError("articles_a_day must be at least 1.")
        return tradeoff(self._main, self._settings.review, int(articles_a_day)).plain()

    def card_html(self) -> str:
        return training.page(self._main)

    @property
    def categories(self) -> list[str]:
        return [model.card.category for model in self._models.categories]

    def with_category(
        self, name: str, labelled_articles: pd.DataFrame, threshold: float | None = None
    ) -> "Model":
        """A model that also knows this category. Only the category's own model is trained."""
        settings = categories.own_settings(self._settings)
        grading = categories.grading(settings, name)
        new = training.in_memory(settings, _rows(labelled_articles), grading)
        both = [*self._others(name), categories.named(new, name, threshold)]
        both.sort(key=lambda model: stored_categories.key(model.card.category))
        return Model(ModelSet(self._main, both), self._settings, self._dropped)

    def without_category(self, name: str) -> "Model":
        """A model without this category. Saving it removes the category from the workspace."""
        others = ModelSet(self._main, self._others(name))
        return Model(
            others, self._settings, [*self._dropped, stored_categories.among(self.categories, name)]
        )

    def _others(self, name: str) -> list[stored.Model]:
        key = stored_categories.key
        return [one for one in self._models.categories if key(one.card.category) != key(name)]

    def save(self, workspace: Place | None = None) -> str:
        """Add the model and its categories to a workspace, as `triage train` and `triage category
        add` do. Returns its id there. Models that were loaded from there are left as they are."""
        project, main = _project(self._settings, workspace), self._main
        folder, own = project.workspace, set(map(stored_categories.key, self.categories))
        for name in self._dropped:
            if stored_categories.key(name) not in own:
                stored_categories.remove(folder, name)
        present = [path.name for path in stored_categories.folders(folder)]
        for model in self._models.categories:
            if model.id not in present:
                stored_categories.add(folder, model, training.page)
        saved = main if main.id in models.ids(folder) else models.add(folder, main, training.page)
        dashboard.refresh(project)
        return saved.id


def _rows(frame: pd.DataFrame) -> labelled.Rows:
    return lambda spec: frames.read(frame, spec.request)


def train(labelled_articles: pd.DataFrame, settings: Config = None) -> Model:
    """Train and calibrate a model in memory. Nothing is written until `Model.save`."""
    chosen = _settings(settings)
    main = training.in_memory(chosen, _rows(labelled_articles), labelled.by_label(chosen))
    return Model(ModelSet(main), chosen)


def load_model(path: Place | None = None, settings: Config = None) -> Model:
    """The live model of the workspace at `path`, or the model whose folder `path` is."""
    chosen = _settings(settings)
    if path is not None and Path(path, modelfiles.CARD).exists():
        main, others = modelfiles.read(Path(path).resolve()), list[stored.Model]()
    else:
        workspace = _project(chosen, path).workspace
        main, others = models.live(workspace), list(stored_categories.load(workspace))
    if "text" not in chosen.input.model_fields_set:
        trained_on = chosen.input.model_copy(update={"text": tuple(main.card.text_columns)})
        chosen = chosen.model_copy(update={"input": trained_on})
    return Model(ModelSet(main, others), chosen)


def find(
    workspace: Place | None = None,
    settings: Config = None,
    *,
    like: str | None = None,
    text: str | None = None,
    words: str | Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
    days: float | None = None,
    limit: int | None = None,
    export: Place | None = None,
) -> pd.DataFrame:
    """The matches of `triage find`, best first. A value of `where` may be a list of values."""
    phrases, project = (
        [words] if isinstance(words, str) else words,
        _project(_settings(settings), workspace),
    )
    columns = {
        name: [
            cell_as_text(one) or ""
            for one in (value if isinstance(value, list | tuple | set) else [value])
        ]
        for name, value in (where or {}).items()
    }
    search = finding.Search(cell_as_text(like), text, phrases, columns, limit, days)
    result = finding.find(project, search, str(export) if export else None)
    if export:
        dashboard.refresh(project)
    return pd.DataFrame(result.plain()["matches"], columns=list(finding.Match.model_fields))


def read_table(
    name: str, workspace: Place = "workspace", run_id: str | None = None
) -> pd.DataFrame:
    """A dashboard table, or a table of all runs or of one. A queue has its head first."""
    folder = _project(Settings(), workspace).workspace
    table = tables.QUEUE_TABLES.get(name, name)
    if table not in (*tables.RUN_TABLES, *TABLES):
        known = ", ".join(known.removeprefix("queues/") for known in (*tables.RUN_TABLES, *TABLES))
        raise InputError(f"There is no table '{name}'. There are: {known}.")
    if not folder.root.is_dir():
        raise InputError(f"There is no workspace at {folder.root}.")
    if table in TABLES:
        return dashboard.table(folder, table).to_pandas(maps_as_pydicts="strict")
    paths = runs.table_files(folder, table, [run_id] if run_id else runs.ids(folder))
    parts = [
        tables.RUN_TABLES[table].empty_table(),
        *(tables.upgraded(files.read_table(p)) for p in paths),
    ]
    result = pa.concat_tables(parts, promote_options="default")
    if "priority" in result.column_names:
        result = result.sort_by(tables.HEAD_FIRST)
    return result.to_pandas(maps_as_pydicts="strict")
