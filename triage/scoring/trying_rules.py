"""Shows what the rules would match in some articles. It changes nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Bytes, Flags, Floats, Hashes
from triage.errors import InputError
from triage.features import strings
from triage.ingest import articles, listing, lists, reader
from triage.ingest.articles import ArticleSpec
from triage.ingest.headers import ColumnRequest
from triage.model.model import Model
from triage.parallel import in_threads
from triage.project import Project
from triage.records import Record
from triage.routing import goals, quotas, routes
from triage.routing.rules import Rulebook
from triage.scoring.modelset import ModelSet
from triage.settings import GRADES, Settings, label_key
from triage.workspace import models

EXAMPLES, EXAMPLE_CHARACTERS = 3, 200


class Example(Record):
    article_id: str
    match: str | None  # what the words or the pattern found
    text: str  # its start


class Trial(Record):
    name: str
    action: str
    matches: int
    routes: dict[str, int] | None  # where their scores alone send them; None without a model
    overlap: dict[str, int]  # with each other rule that shares a match
    labelled: int
    precision: float | None  # the share of those that are bad, or for `pass` are not
    examples: list[Example]


class Trials(Record):
    articles: int
    rules: list[Trial]


class _Part(NamedTuple):
    matches: Flags
    scores: Floats
    grades: Floats  # NaN where there is no known label
    contents: Hashes
    authors: Hashes
    examples: list[list[Example]]


def _grades(table: pa.Table, settings: Settings) -> Floats:
    if (name := tables.carried(settings.input.label)) not in table.column_names:
        return np.full(len(table), np.nan)
    known, coded = (
        settings.labels.grades(),
        strings.whole(table[name]).fill_null("").dictionary_encode(),
    )
    grades = [
        GRADES.get(known.get(label_key(one), ""), np.nan) for one in coded.dictionary.to_pylist()
    ]
    return np.array(grades)[coded.indices.to_numpy()]


def _examples(table: pa.Table, name: str, rulebook: Rulebook) -> list[Example]:
    return [
        Example(
            article_id=row["article_id"],
            match=rulebook.quotes(row["text"], [name]).get(name),
            text=row["text"][:EXAMPLE_CHARACTERS],
        )
        for row in table.select(["article_id", "text"]).to_pylist()
    ]


def _trial(place: int, rulebook: Rulebook, whole: _Part, codes: Bytes | None) -> Trial:
    rule, own = rulebook.rules[place], whole.matches[:, place]
    grades = whole.grades[own & ~np.isnan(whole.grades)]
    shared = zip(rulebook.rules, whole.matches[own].sum(axis=0).tolist(), strict=True)
    counts = None if codes is None else np.bincount(codes[own], minlength=len(tables.ROUTES))
    return Trial(
        name=rule.name,
        action=rule.action,
        matches=int(own.sum()),
        routes=None if counts is None else dict(zip(tables.ROUTES, counts.tolist(), strict=True)),
        overlap={other.name: count for other, count in shared if count and other is not rule},
        labelled=len(grades),
        precision=float(np.mean((grades == 0) != (rule.action == "pass"))) if len(grades) else None,
        examples=whole.examples[place],
    )


def on_rows(
    settings: Settings, model: Model | None, read: Callable[[ColumnRequest], Iterable[pa.Table]]
) -> Trials:
    if not settings.rules:
        raise InputError("There are no rules. Add [[rules]] to triage.toml.")
    rulebook, scorer = lists.rulebook(settings), model and ModelSet(model)
    spec = (
        scorer.spec(settings)
        if scorer
        else ArticleSpec(settings.input, required=settings.rule_columns())
    )
    # The label and the author are used where they are present.
    author, needed = settings.input.author, settings.rule_columns()
    required = {name: why for name, why in spec.required.items() if name != author} | needed
    spec, extra = replace(spec, required=required), (settings.input.label, *filter(None, [author]))
    request = replace(spec, optional=extra).request

    def part(batch: pa.Table) -> _Part:
        own = replace(spec, optional=tuple(name for name in extra if name in batch.column_names))
        table = articles.convert(batch, own)[0]
        matches = rulebook.matches(table)
        return _Part(
            matches,
            scorer.scorer.scores(table)[:, 0] if scorer else np.empty(0),
            _grades(table, settings),
            strings.keys_of_hashes(table["content_hash"]),
            quotas.author_keys(table, settings.input.author),
            [
                _examples(table.take(np.flatnonzero(column)[:EXAMPLES]), rule.name, rulebook)
                for rule, column in zip(rulebook.rules, matches.T, strict=True)
            ],
        )

    if not (parts := list(in_threads(part, reader.batched(read(request))))):
        raise InputError("There are no articles to try the rules on.")
    *columns, examples = zip(*parts, strict=True)
    firsts = [
        [one for some in own for one in some][:EXAMPLES] for own in zip(*examples, strict=True)
    ]
    matches, scores, grades, contents, authors = map(np.concatenate, columns)
    whole, codes = _Part(matches, scores, grades, contents, authors, firsts), None
    if model:
        limits = goals.thresholds_for(
            scores, settings.routing, model.validation(), contents, authors
        )
        codes = routes.by_score(scores, limits).codes
    trials = [_trial(place, rulebook, whole, codes) for place in range(len(rulebook.rules))]
    return Trials(articles=len(matches), rules=trials)


def on_files(project: Project, places: Sequence[str] | None) -> Trials:
    """Without `places`, on the configured articles."""
    settings, workspace = project.settings, project.workspace
    if not (places := places or settings.input.articles):
        raise InputError("Name the articles to try the rules on, or set input.articles.")
    found = listing.find(places, workspace.root)
    return on_rows(
        settings,
        models.live(workspace) if models.ids(workspace) else None,
        lambda request: (t for one in found for t in reader.read(one, request, settings.input)),
    )
