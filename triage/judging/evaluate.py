"""Measures a model on labelled rows that it never saw, perhaps beside another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Flags, Floats, Ints
from triage.errors import InputError
from triage.features import strings
from triage.ingest.articles import ArticleSpec
from triage.ingest.spool import Spool
from triage.judging import groups, mistakes
from triage.judging.groups import Group
from triage.model import calibration, examples, false_alarms, measures, metrics
from triage.model.card import FalseAlarms, Figures
from triage.model.examples import Store
from triage.model.head import Scorer
from triage.model.model import Model
from triage.parallel import in_threads
from triage.project import Project
from triage.records import Record
from triage.routing import goals
from triage.routing.goals import Validation
from triage.settings import Settings
from triage.training import labelled
from triage.training.labelled import Grading
from triage.workspace import models, volume
from triage.workspace.volume import Volume

LISTED, LISTED_CHARACTERS = 3, 300  # mistakes of each kind, in the result itself
DIFFERING = 10
HARMLESS_ROWS, HARMLESS_BYTES = 50_000, 20_000_000  # among which false alarms are looked into


class Mistake(Record):
    article_id: str
    kind: str
    score: float
    label: str
    text: str  # its start
    reasons: str


class Difference(Record):
    model: float
    against: float
    difference: float
    interval: tuple[float, float]


class Disagreement(Record):
    article_id: str
    label: str
    score: float
    against: float
    text: str  # its start


class Contrast(Record):
    model_id: str
    figures: dict[str, Difference]
    articles: list[Disagreement]  # on which the two differ most


class Evaluation(Figures):
    """The intervals are 95% ones."""

    model_id: str
    seen_in_training: int  # rows, by either model, which are left out
    intervals: dict[str, tuple[float, float]]
    mistakes: list[Mistake]
    false_alarms: FalseAlarms | None
    against: Contrast | None
    by: str | None
    groups: list[Group]


@dataclass(frozen=True)
class Question:
    model: Model
    against: Model | None = None
    by: str | None = None

    @property
    def models(self) -> list[Model]:
        return [self.model, self.against] if self.against else [self.model]

    def spec(self, settings: Settings, grading: Grading) -> ArticleSpec:
        heads = [model.head for model in self.models]
        first, last = (
            labelled.spec_for(
                settings, head.layout.features, any(h.has_text for h in heads), grading
            )
            for head in (heads[0], heads[-1])
        )
        required = dict.fromkeys(last.features, "It is one of the other model's features.")
        required |= {self.by: "Correct --by."} if self.by else {}
        numeric = tuple(dict.fromkeys(first.numeric + last.numeric))
        return replace(first, numeric=numeric, required=required | dict(first.required))


class Exam:
    """The rows that neither model saw, with their scores. Their texts are parked in a store."""

    def __init__(
        self, settings: Settings, asked: Question, rows: labelled.Rows, store: Store
    ) -> None:
        self._settings, self._asked, self._store = settings, asked, store
        grading, scorer = labelled.by_label(settings), Scorer([one.head for one in asked.models])
        spec, parts, self._seen = asked.spec(settings, grading), [], 0
        known = np.sort(np.concatenate([one.trained_on for one in asked.models]))

        def score(batch: tuple[pa.Table, Floats]) -> tuple[pa.Table, Floats, Floats, Flags]:
            articles, grades = batch
            unseen = ~strings.among(strings.keys_of_hashes(articles["content_hash"]), known)
            articles = articles if unseen.all() else articles.filter(unseen)
            return articles.drop_columns("source"), scorer.scores(articles), grades[unseen], unseen

        for articles, scores, grades, unseen in in_threads(
            score, labelled.graded(rows(spec), spec, grading)
        ):
            self._seen += int((~unseen).sum())
            if len(articles):
                store.append(articles)
                parts.append((scores, grades))
        if not parts:
            raise self._without_rows()
        self._scores, grades = map(np.concatenate, zip(*parts, strict=True))
        weights = calibration.at_live_shares(
            grades, np.ones(len(grades)), settings.training.live_shares
        )
        self._rows, self._label = (
            Validation(self._scores[:, 0], grades, weights),
            tables.carried(grading.column),
        )
        self._span = asked.model.head.span.widened(grades)

    def _without_rows(self) -> InputError:
        if not self._seen:
            return InputError("There are no labelled rows to evaluate on.")
        return InputError(
            f"Model {' or '.join(one.id for one in self._asked.models)} was trained on all "
            f"{self._seen:,} of these rows, so they would flatter it. Use other rows; its card has "
            "its figures on validation rows."
        )

    def mistakes(self, each: int = mistakes.MOST_OF_A_KIND) -> pa.Table:
        places, kinds = mistakes.worst(self._rows, self._span, each)
        found, scores = examples.rows_at(self._store, places), self._rows.scores[places]
        why = mistakes.against_the_label(
            self._asked.model.head, found, scores, self._rows.grades[places]
        )
        columns = [found["article_id"], kinds, scores, found[self._label], found["text"]]
        return pa.table([*columns, [one.words for one in why]], schema=mistakes.SCHEMA)

    def _contrast(self, other: Model) -> Contrast:
        ours, theirs = self._rows, self._rows._replace(scores=self._scores[:, 1])
        paired = metrics.paired(ours, theirs, self._asked.model.head.span, other.head.span)
        gaps = abs(ours.scores - theirs.scores)
        places = np.argsort(-gaps, kind="stable")[: min(DIFFERING, np.count_nonzero(gaps))]
        found = examples.rows_at(self._store, places).to_pylist()
        return Contrast(
            model_id=other.id,
            figures={
                name: Difference(
                    model=a.value,
                    against=b.value,
                    difference=a.value - b.value,
                    interval=a.minus(b).interval(),
                )
                for name, (a, b) in paired.items()
            },
            articles=[
                Disagreement(
                    article_id=row["article_id"],
                    label=row[self._label],
                    score=ours.scores[place],
                    against=theirs.scores[place],
                    text=row["text"][:LISTED_CHARACTERS],
                )
                for place, row in zip(places, found, strict=True)
            ],
        )

    def _column(self, name: str) -> pa.ChunkedArray:
        return pa.chunked_array(
            strings.whole(self._store[n][name]) for n in range(len(self._store))
        )

    def _false_alarms(self, low: float) -> FalseAlarms | None:
        harmless: Ints = np.flatnonzero(self._rows.grades > 0)
        size = self._column("text").nbytes * len(harmless) / len(self._rows.grades)
        sample = harmless[:: int(max(len(harmless) / HARMLESS_ROWS, size / HARMLESS_BYTES)) + 1]
        texts = strings.whole(examples.rows_at(self._store, sample)["text"])
        return false_alarms.find(self._asked.model.head, texts, self._rows.scores[sample], low)

    def evaluation(self, usual: Volume) -> Evaluation:
        """A count is taken as a share of the runs' volume. Without any, the rows stand for one."""
        rows, (model, against, by) = self._rows, vars(self._asked).values()
        routing = goals.as_shares(self._settings.routing, *(n or len(rows.scores) for n in usual))
        thresholds = goals.thresholds_for(rows.scores, routing, model.validation())
        fewest = int(np.unique(rows.grades, return_counts=True)[1].min())
        return Evaluation(
            **metrics.figures(rows, thresholds, self._span).fields(),
            model_id=model.id,
            seen_in_training=self._seen,
            intervals={
                name: one.interval() if name == "log_loss" else measures.bounded(one, fewest)
                for name, one in metrics.measured(rows, self._span).items()
                if one
            },
            mistakes=[
                Mistake(**row | {"text": row["text"][:LISTED_CHARACTERS]})
                for row in self.mistakes(LISTED).to_pylist()
            ],
            false_alarms=self._false_alarms(thresholds.low),
            against=self._contrast(against) if against else None,
            by=by,
            groups=groups.by_value(self._column(tables.carried(by)), rows, thresholds, self._span)
            if by
            else [],
        )


def on_files(
    project: Project,
    places: Sequence[str],
    *,
    model: str | None = None,
    against: str | None = None,
    by: str | None = None,
    mistakes_place: str | None = None,
) -> Evaluation:
    """`model` and `against` are ids or numbers. Without `model`, it measures the live one."""
    workspace, found = project.workspace, labelled.find(project, places)
    if mistakes_place:
        mistakes.check(mistakes_place)
        labelled.check_spared(mistakes_place, found)
    ours, theirs = (
        models.load(workspace, models.full_id(workspace, n)) if n else None
        for n in (model, against)
    )
    asked = Question(ours or models.live(workspace), theirs, by)
    with workspace.scratch() as scratch:
        exam = Exam(
            project.settings, asked, partial(labelled.rows_of, found), Spool(scratch / "rows")
        )
        if mistakes_place:
            mistakes.write(exam.mistakes(), mistakes_place, project.settings, scratch)
        return exam.evaluation(volume.recent(workspace))
