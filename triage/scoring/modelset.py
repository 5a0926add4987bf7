"""The main model with the categories' models, which score an article in one pass."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Bytes
from triage.features.text import UNSIGNED
from triage.ingest.articles import ArticleSpec
from triage.model.head import Scorer, blank
from triage.model.model import Model
from triage.settings import Settings


class ModelSet:
    """Without a main model every score is null, and articles are read as training will need."""

    def __init__(self, main: Model | None, categories: Sequence[Model] = ()) -> None:
        self.main, self.categories = main, categories
        self.scorer = Scorer([main.head if main else blank(), *(one.head for one in categories)])

    def spec(self, settings: Settings) -> ArticleSpec:
        """The columns that these models and the routing need, and those that the user keeps."""
        heads, impact = self.scorer.heads, settings.routing.impact
        required = {impact: "Correct routing.impact in triage.toml."} if impact else {}
        numeric = [*required, *(name for head in heads for name in head.layout.features.numeric)]
        required |= settings.rule_columns()
        if author := settings.input.author:
            required[author] = "Correct input.author in triage.toml."
        for model in self.categories:
            advice = f"It is one of the features of the category '{model.card.category}'."
            required |= dict.fromkeys(model.head.layout.features.columns, advice)
        features = (self.main.head.layout if self.main else settings).features.columns
        numeric += () if self.main else settings.features.numeric
        return ArticleSpec(
            settings.input,
            needs_text=any(head.has_text for head in heads)
            or bool(settings.input.text and not self.main)
            or any(rule.words or rule.pattern for rule in settings.rules),
            features=features,
            numeric=tuple(dict.fromkeys(numeric)),
            required={name: advice for name, advice in required.items() if name not in features},
            optional=settings.input.keep,
        )

    def score(self, articles: pa.Table, signed: Bytes = UNSIGNED) -> dict[str, pa.Array]:
        """The columns `score`, `category` and `category_scores`. Signatures go to `signed`."""
        scores, count = self.scorer.scores(articles, signed), len(articles)
        names = pa.array([model.card.category for model in self.categories], pa.string())
        chances, category = scores[:, 1:], pa.nulls(count, pa.string())
        if self.categories:
            passing = chances > np.array([model.card.threshold for model in self.categories])
            strongest = np.where(passing, chances, -1).argmax(axis=1)
            category = names.take(pa.array(strongest, mask=~passing.any(axis=1)))
        own = pa.array(scores[:, 0]) if self.main else pa.nulls(count, tables.NUMBER)
        by_name = pa.MapArray.from_arrays(
            np.arange(count + 1, dtype=np.int32) * len(names),
            names.take(np.tile(np.arange(len(names)), count)),
            chances.ravel(),
            tables.SCORES.field("category_scores").type,
        )
        return {"score": own, "category": category, "category_scores": by_name}


@lru_cache(maxsize=1)
def of(main: Model | None, categories: tuple[Model, ...]) -> ModelSet:
    """One set, with its large table of weights, serves all the shards that a process scores."""
    return ModelSet(main, categories)
