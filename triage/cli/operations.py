"""The commands for running unattended: runs, schedules, the report and retention."""

import sys
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option, confirm

from triage.cli import wording
from triage.cli.frame import Options, Outcome, command, group, quieten_prefect
from triage.cli.wording import grid
from triage.errors import listed

app = group()


@command(app, "run", "run --config /etc/triage/triage.toml")
def run(options: Options) -> Outcome:
    """Train if due, score what is new, and fill the outbox."""
    from triage.operations import pipeline

    result = pipeline.idle(options.project())
    quieten_prefect()
    from triage.flows import launch, server

    # With nothing to do and no server of the user's to show that on, one is not worth starting.
    if result is None or server.users_url():
        result = launch.run_here(options.config, options.overrides)
    return Outcome(result, wording.ran(result), 2 if result.left_out or result.problems else 0)


@command(app, "schedule", "schedule --set 'schedule.cron=0 * * * *'")
def schedule(options: Options) -> Outcome:
    """Serve `triage run` on the configured schedule."""
    from triage.operations import pipeline

    pipeline.check(options.project())
    quieten_prefect()
    from triage.flows import launch

    with suppress(KeyboardInterrupt):
        launch.serve(options.config, options.overrides)
    return Outcome(launch.Stopped(stopped=True), "The schedule has stopped.")


@command(app, "report", "report /var/www/triage.html")
def report(options: Options, file: Annotated[str, Argument()] = "report.html") -> Outcome:
    """Write the dashboard as one HTML page."""
    from triage.operations import report

    result = report.write(options.project(), file)
    return Outcome(result, "\n".join([f"Wrote {file}.", *wording.alerts(result.alerts)]))


@command(app, "erase 4711 4712", changes=True)
def erase(options: Options, ids: Annotated[list[str], Argument(metavar="ID...")]) -> Outcome:
    """Remove articles' text for good, and reject them from now on."""
    from triage.operations import erasure

    result = erasure.erase(project := options.project(), ids)
    lines = [f"Erased, and rejected from now on: {listed(result.erased)}."]
    if result.in_no_run:
        lines.append(f"No run had {', '.join(result.in_no_run)}. Is that as you expect?")
    for one in result.exports:
        holder = f", given to {one.assigned}" if one.assigned else ""
        lines.append(f"Also delete it from the export {one.file} (batch {one.batch_id}{holder}).")
    if result.exports:
        lines.append("Files that reviewers sent back, such as those in the inbox, hold it too.")
    if project.settings.dashboard.by:
        lines.append("Write any earlier report again, since its breakdown may name them.")
    if result.models:
        lines.append(
            f"Trained on it, and to be trained again if that matters: {', '.join(result.models)}."
        )
    return Outcome(result, "\n".join(lines))


@command(app, "prune", "prune --older-than 30 --yes", changes=True)
def prune(
    options: Options,
    older_than: Annotated[float, Option(metavar="DAYS", min=0, max=36500)] = 90,
    yes: Annotated[bool, Option("--yes", help="Remove them without asking.")] = False,
) -> Outcome:
    """Drop old runs. It shows them first, and asks."""
    from triage.operations import retention

    project = options.project()
    found = retention.prunable(project, older_than)
    if not found:
        return Outcome(
            retention.PruneResult(runs=[], removed=False),
            f"No run is older than {older_than:g} days.",
        )
    print(grid([(run.run_id, f"{run.bytes / 1e6:,.1f} MB") for run in found]), file=sys.stderr)
    if not yes and not (sys.stdin.isatty() and confirm("Remove these runs?", err=True)):
        text = f"Nothing was removed. Pass --yes to remove these {len(found):,} runs."
        return Outcome(retention.PruneResult(runs=found, removed=False), text)
    retention.prune(project, [run.run_id for run in found])
    text = "Removed the runs. Verdicts, their decisions and the dashboard's history stay."
    return Outcome(retention.PruneResult(runs=found, removed=True), text)
