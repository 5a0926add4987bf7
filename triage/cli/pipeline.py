"""The commands of the main job."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from triage.cli import wording
from triage.cli.frame import Options, Outcome, command, group, quieten_prefect

app = group("")
Files = Annotated[
    list[str] | None,
    Argument(metavar="FILE...", help="Files, folders or globs.", show_default=False),
]


def _status(summary: dict[str, Any]) -> int:
    return 2 if summary["left_out"] or summary.get("problems") else 0


def _flow(config: Path | None, overrides: list[str]) -> Outcome:
    from triage.operations import pipeline

    idle = pipeline.idle(Options(config, overrides).project())
    quieten_prefect()
    from triage.flows import launch, server

    # With nothing to do and no server of the user's to show that on, one is not worth starting.
    summary = idle if idle and not server.users_url() else launch.run_here(config, overrides)
    return Outcome(summary, wording.ran(summary), _status(summary))


@command(app, "demo", "demo --folder /tmp/try-triage")
def demo(
    options: Options,
    folder: Annotated[Path, Option(help="Where the sample and its workspace go.")] = Path(
        "triage-demo"
    ),
) -> Outcome:
    """Run the whole pipeline on a generated English and Chinese sample."""
    from triage.getting_started import demo
    from triage.operations import report

    config = demo.prepare(folder)
    outcome = _flow(config, options.overrides)
    opening = f"The sample in {folder} is generated: its articles and labels are made up."
    page = report.write(Options(config, options.overrides).project(), str(folder / "report.html"))[
        "path"
    ]
    closing = f"To try `triage review export batch.xlsx`, cd {folder}.\nThe report is {page}"
    data = outcome.data | {"generated": True, "config": config, "report": page}
    return Outcome(data, f"{opening}\n\n{outcome.text}\n\n{closing}", outcome.status)


@command(app, "init", "init labelled.csv")
def init(
    options: Options,
    sample: Annotated[
        str | None, Argument(help="A labelled file to take the columns from.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
) -> Outcome:
    """Write a commented triage.toml, with a sample's columns and labels filled in."""
    from triage.getting_started import init

    data = init.write(options.config or Path("triage.toml"), sample, options.overrides, force)
    return Outcome(data, "\n".join([f"Wrote {data['path']}.", *data["notes"]]))


@command(
    app, "train labelled.parquet", "train 'labels/*.csv' --set training.resampling=up", changes=True
)
def train(options: Options, files: Files = None) -> Outcome:
    """Train and calibrate a model, and make it the live one.

    Without FILE it reads input.labelled.
    """
    from triage.training import train

    project = options.project()
    card = train.train(project, train.find(project, files or project.settings.input.labelled))
    return Outcome(card, wording.trained(card))


@command(app, "score today.parquet", "score inbox/ --set 'routing.low={count=2000}'", changes=True)
def score(
    options: Options,
    files: Files = None,
    again: Annotated[bool, Option("--again", help="Also score unchanged files.")] = False,
) -> Outcome:
    """Score and route articles, as one run.

    Without FILE it reads input.articles.
    """
    from triage.scoring import score

    project = options.project()
    summary = score.score(project, files, again=again)
    return Outcome(summary, wording.scored(summary), _status(summary))


@command(app, "evaluate test.parquet")
def evaluate(options: Options, files: Files = None) -> Outcome:
    """Measure the live model on labelled rows that it never saw."""
    from triage.training import evaluate, labelled, train
    from triage.workspace import models

    project = options.project()
    rows = partial(labelled.rows_of, train.find(project, files or []))
    figures = evaluate.evaluate(project.settings, models.live(project.workspace), rows)
    return Outcome(figures, wording.evaluated(figures))


@command(app, "run", "run --config /etc/triage/triage.toml")
def run(options: Options) -> Outcome:
    """Run the Prefect flow: train if the labels changed, score what is new, publish."""
    return _flow(options.config, options.overrides)
