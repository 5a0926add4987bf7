"""The commands for running unattended: schedules, model versions, the report and retention."""

import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option, confirm

from triage.cli.frame import Options, Outcome, command, group, quieten_prefect
from triage.cli.wording import figure, grid

app = group("")
models = group("List the model versions, and choose the live one.")
app.add_typer(models, name="models")


@command(app, "schedule", "schedule --set 'schedule.cron=0 * * * *'")
def schedule(options: Options) -> Outcome:
    """Serve `triage run` on the configured schedule."""
    from triage.operations import pipeline

    pipeline.check(options.project())
    quieten_prefect()
    from triage.flows import launch

    with suppress(KeyboardInterrupt):
        launch.serve(options.config, options.overrides)
    return Outcome({"stopped": True}, "The schedule has stopped.")


@command(models, "models list", name="list")
def list_models(options: Options) -> Outcome:
    """List the models, with their figures on validation rows."""
    from triage.workspace import models

    found = models.listing(options.project().workspace)
    rows: list[Any] = [("model", "trained (UTC)", "labels", "log loss", "AP bad", "")]
    for one in found:
        aside = one["kept_aside"] and f"kept aside: {one['kept_aside']}"
        note = "live, pinned" if one["pinned"] else "live" if one["live"] else aside or ""
        trained = f"{one['trained_at']:%F %H:%M}" if one["trained_at"] else "-"
        figures = (figure(one[name]) for name in ("log_loss", "average_precision_bad"))
        rows.append((one["model_id"], trained, one["labels"] or "-", *figures, note))
    return Outcome({"models": found}, grid(rows, left=6) if found else "There are no models.")


@command(models, "models promote 3", changes=True)
def promote(
    options: Options, model: Annotated[str, Argument(metavar="ID", help="Or its number.")]
) -> Outcome:
    """Make a model the live one, and lift any pin."""
    from triage.workspace import models

    live = models.promote(options.project().workspace, model)
    return Outcome({"model_id": live, "pinned": False}, f"{live} is live.")


@command(models, "models rollback", changes=True)
def rollback(options: Options) -> Outcome:
    """Go back to the previous live model, and pin it."""
    from triage.workspace import models

    live = models.rollback(options.project().workspace)
    text = f"{live} is live, and stays so until the next `triage models promote`."
    return Outcome({"model_id": live, "pinned": True}, text)


@command(app, "report", "report /var/www/triage.html")
def report(options: Options, file: Annotated[str, Argument()] = "report.html") -> Outcome:
    """Write the dashboard as one HTML page."""
    from triage.operations import report

    data = report.write(options.project(), file)
    return Outcome(
        data, "\n".join([f"Wrote {file}.", *(f"Alert: {a['message']}" for a in data["alerts"])])
    )


@command(app, "erase 4711 4712", changes=True)
def erase(options: Options, ids: Annotated[list[str], Argument(metavar="ID...")]) -> Outcome:
    """Remove articles' text for good, and reject them from now on."""
    from triage.operations import retention

    data = retention.erase(options.project(), ids)
    lines = [f"Erased {', '.join(data['erased'])}. Later runs and trainings will reject them."]
    if data["in_no_run"]:
        lines.append(f"No run had {', '.join(data['in_no_run'])}. Is that as you expect?")
    for one in data["exports"]:
        holder = f", given to {one['assigned']}" if one["assigned"] else ""
        lines.append(
            f"Also delete it from the export {one['file']} (batch {one['batch_id']}{holder})."
        )
    if data["exports"]:
        lines.append("Files that reviewers sent back, such as those in the inbox, hold it too.")
    if data["models"]:
        lines.append(
            f"Trained on it, and to be trained again if that matters: {', '.join(data['models'])}."
        )
    return Outcome(data, "\n".join(lines))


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
        return Outcome({"runs": [], "removed": False}, f"No run is older than {older_than:g} days.")
    print(
        grid([(run["run_id"], f"{run['bytes'] / 1e6:,.1f} MB") for run in found]), file=sys.stderr
    )
    if not yes and not (sys.stdin.isatty() and confirm("Remove these runs?", err=True)):
        text = f"Nothing was removed. Pass --yes to remove these {len(found):,} runs."
        return Outcome({"runs": found, "removed": False}, text)
    retention.prune(project, [run["run_id"] for run in found])
    text = (
        f"Removed {len(found):,} runs. Verdicts, their decisions and the dashboard's history stay."
    )
    return Outcome({"runs": found, "removed": True}, text)
