"""The commands that judge models and labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from triage.cli import wording
from triage.cli.frame import Files, Options, Outcome, command, group
from triage.cli.wording import change, figure, grid, percent, start, with_interval

if TYPE_CHECKING:
    from triage.judging.evaluate import Contrast, Evaluation
    from triage.judging.groups import Estimate

app = group()
labels = group("Find the training labels that are wrong.")
app.add_typer(labels, name="labels")


def _contrasted(found: "Contrast") -> Iterator[str]:
    rows: list[Any] = [("", "this", "that", "difference")]
    rows += [
        (wording.TITLES[name], figure(one.model), figure(one.against), change(one.interval))
        for name, one in found.figures.items()
    ]
    yield f"Against {found.model_id}, on the same rows:\n{grid(rows)}"
    rows = [("article", "label", "this", "that", "text")]
    rows += [
        (a.article_id, a.label, figure(a.score), figure(a.against), start(a.text, 50))
        for a in found.articles
    ]
    if found.articles:
        yield f"They differ most on:\n{grid(rows, left=5)}"


def _by_group(result: "Evaluation") -> Iterator[str]:
    def shown(one: "Estimate | None") -> str:
        return with_interval(one.value, one.interval) if one else "-"

    for queue in ("confirm_bad", "confirm_good"):
        rows: list[Any] = [
            (result.by, "rows", "average precision", "precision", "recall", "false alarms")
        ]
        for one in result.groups:
            figures = (shown(estimate) for _, estimate in getattr(one, queue))
            rows.append((start(one.value or "(none)", 24), one.rows, *figures))
        if result.groups and getattr(result, queue).recall is not None:
            yield f"{queue}, by {result.by}:\n{grid(rows)}"


def _evaluated(result: "Evaluation") -> Iterator[str]:
    seen = result.seen_in_training
    note = f" ({seen:,} more were trained on, and are left out)" if seen else ""
    yield f"Model {result.model_id} on {result.rows:,} rows{note}, with 95% intervals:"
    yield wording.figures(result, result.intervals)
    if result.against:
        yield from _contrasted(result.against)
    yield from _by_group(result)
    if (alarms := result.false_alarms) and alarms.words:
        rows = [
            (one.word, f"{one.rows:,} rows", with_interval(one.rate, one.interval))
            for one in alarms.words
        ]
        title = f"{percent(alarms.rate)} of harmless rows score below {alarms.threshold:.3g}"
        yield f"{title}, but more of those with (see features.ignore):\n{grid(rows)}"
    for kind in dict.fromkeys(one.kind for one in result.mistakes):
        lines = (
            f"\n  {figure(one.score)}  {one.article_id}: {start(one.text, 70)}"
            f"\n         {start(one.reasons, 90)}"
            for one in result.mistakes
            if one.kind == kind
        )
        yield f"Worst of {kind}:{''.join(lines)}"


@command(
    app,
    "evaluate test.parquet",
    "evaluate test.parquet --model 4 --against 3",
    "evaluate test.parquet --by language --mistakes mistakes.xlsx",
)
def evaluate(
    options: Options,
    files: Files = None,
    model: Annotated[str | None, Option(metavar="ID", help="Or its number [the live one].")] = None,
    against: Annotated[str | None, Option(metavar="ID", help="A model to compare with.")] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Figures for each value.")] = None,
    mistakes: Annotated[str | None, Option(metavar="FILE", help="Write the worst rows.")] = None,
) -> Outcome:
    """Measure a model on labelled rows that it never saw."""
    from triage.judging import evaluate

    result = evaluate.on_files(
        options.project(), files or [], model=model, against=against, by=by, mistakes_place=mistakes
    )
    return Outcome(
        result, "\n\n".join([*_evaluated(result), *[f"Wrote {mistakes}."] * bool(mistakes)])
    )


@command(labels, "labels check doubts.xlsx --size 200", changes=True)
def check(
    options: Options,
    file: Annotated[str, Argument(help="The batch to write, as for `review export`.")],
    size: Annotated[int | None, Option(min=1, help="Labels to hand out [100].")] = None,
    reviewers: Annotated[str, Option(help="A file each: names with commas, or a number.")] = "",
    force: Annotated[bool, Option("--force", help="Replace any existing file.")] = False,
) -> Outcome:
    """Hand out the most doubtful training labels as a batch.

    A verdict there corrects the label in later trainings. Your files stay as they are.
    """
    from triage.judging import labels

    names = reviewers.split(",") if reviewers else ()
    result = labels.check(options.project(), file, size, names, force=force)
    return Outcome(result, wording.exported(result, file))
