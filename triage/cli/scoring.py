"""The commands that score."""

import sys
from typing import Annotated, Any

from typer import Argument, Option

from triage.cli import wording
from triage.cli.frame import Files, Options, Outcome, command, group
from triage.cli.wording import grid, with_interval

app = group()


@command(app, "score today.parquet", "score inbox/ --set 'routing.low={count=2000}'")
def score(
    options: Options,
    files: Files = None,
    again: Annotated[bool, Option("--again", help="Also score unchanged files.")] = False,
) -> Outcome:
    """Score and route articles, as one run.

    Without FILE it reads input.articles.
    """
    from triage.operations import dashboard, indexing
    from triage.scoring import score

    project = options.project()
    if not again:
        indexing.update(project)
    result = score.score(project, files, again=again)
    alerts = dashboard.refresh(project)
    result = result.changed(alerts=alerts) if result.run_id else result
    text = "\n".join([wording.scored(result), *wording.alerts(result.alerts)])
    return Outcome(result, text, 2 if result.left_out else 0)


@command(
    app,
    "explain 'Click here to win!'",
    "explain 'Some text' --column views=1200",
    "explain --id 4711",
)
def explain(
    options: Options,
    text: Annotated[str, Argument(help="The text, or - for standard input.")] = "",
    column: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A feature column.")
    ] = None,
    article: Annotated[
        str | None, Option("--id", metavar="ID", help="A scored article instead.")
    ] = None,
    top: Annotated[int, Option(min=0, help="How many features to name.")] = 15,
) -> Outcome:
    """Show why a text or an article scores as it does."""
    from triage.scoring import explain
    from triage.workspace import models

    project, columns = options.project(), dict(one.partition("=")[::2] for one in column or ())
    text = sys.stdin.read() if text == "-" else text
    if article is None:
        result = explain.explain(
            project.settings, models.live(project.workspace), text, columns, top
        )
    else:
        result = explain.explain_article(project, article, text or None, top)
    rows = [
        (" ".join(part.feature.split())[:60], f"{part.contribution:+.3f}") for part in result.parts
    ]
    table = grid([*rows, ("sum", f"{result.logit:+.3f}")])
    heading = f"Score {result.score:.4f} = 1 / (1 + exp(-sum)). Plus is towards good."
    rules = f"\nRules matched: {', '.join(result.rules)}" * bool(result.rules)
    return Outcome(result, f"{heading}\n{table}{rules}")


@command(app, "thresholds", "thresholds --per-day 250000")
def thresholds(
    options: Options,
    per_day: Annotated[int | None, Option(min=1, help="Articles a day [recent runs'].")] = None,
) -> Outcome:
    """Show what each threshold costs and finds."""
    from triage.training import thresholds

    result = thresholds.at_own_volume(options.project(), per_day)
    volume = f"{result.articles_a_day:,} articles a day ({result.volume_from}; see --per-day)"
    parts = [f"Model {result.model_id} at {volume}, with 95% intervals."]
    for end, title in ((result.low, "confirm_bad, below"), (result.high, "confirm_good, above")):
        if not end:
            parts.append(f"{title.partition(',')[0]} is off, since the model has no labels for it.")
            continue
        rows: list[Any] = [(title, "articles a day", "precision", "recall")]
        for row in end:
            precision = with_interval(row.precision, row.precision_interval)
            recall = with_interval(row.recall, row.recall_interval)
            name = f"{row.threshold:.4g}" + " (last run)" * row.in_use
            rows.append((name, row.articles_a_day, precision, recall))
        parts.append(grid(rows))
    fits = "".join(
        f"\n  {end} = {{ share = {x:.3g} }}" for end, x in result.share_that_fits.items()
    )
    parts.append(
        f"To fit {result.capacity:,} reviews a day, audit included, set in [routing]:{fits}"
    )
    return Outcome(result, "\n\n".join(parts))
