"""The commands to start with."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from triage.cli import operations
from triage.cli.frame import Options, Outcome, command, group

app = group()


@command(app, "demo", "demo --folder /tmp/try-triage")
def demo(
    options: Options,
    folder: Annotated[Path, Option(help="Where the sample and its workspace go.")] = Path(
        "triage-demo"
    ),
    sample_only: Annotated[
        bool, Option("--sample-only", help="Write the sample, and stop.")
    ] = False,
) -> Outcome:
    """Run the pipeline on a generated English and Chinese sample."""
    from triage.getting_started import demo
    from triage.operations import report

    config = demo.prepare(folder)
    opening = f"The sample in {folder} is generated: its articles and labels are made up."
    if sample_only:
        return Outcome(demo.Sample(generated=True, config=config), opening)
    own = Options(config, options.overrides)
    outcome = operations.run(own)
    batch = demo.batch(own.project(), folder)
    page = report.write(own.project(), str(folder / "report.html")).path
    closing = f"The report is {page}\nTo review a batch, open {batch} in a browser."
    result = demo.DemoResult(
        **outcome.result.fields(), generated=True, config=config, report=page, batch=batch
    )
    return Outcome(result, f"{opening}\n\n{outcome.text}\n\n{closing}", outcome.status)


@command(app, "init", "init labelled.csv")
def init(
    options: Options,
    sample: Annotated[str | None, Argument(help="A file of articles, labelled or not.")] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
) -> Outcome:
    """Write a commented triage.toml, filled in from a file of yours."""
    from triage.getting_started import init

    result = init.write(options.config or Path("triage.toml"), sample, options.overrides, force)
    return Outcome(result, "\n".join([f"Wrote {result.path}.", *result.notes]))
