"""All of `triage run`, in order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from triage.dashboard.alerts import LASTING
from triage.errors import InputError
from triage.operations import dashboard, mailboxes, retention
from triage.progress import log
from triage.project import Project
from triage.review import verdicts
from triage.scoring import score
from triage.training import retraining, train
from triage.workspace import models

Summary = dict[str, Any]
NOTHING: Summary = dict.fromkeys(["imported", "trained", "outbox"]) | {"alerts": [], "problems": []}


@dataclass(frozen=True)
class Stages:
    """A flow passes its tasks in place of these."""

    training: train.Stages = train.DIRECT
    scoring: score.Stages = score.DIRECT
    take_verdicts: Callable[[Project], Summary | None] = mailboxes.take_verdicts
    fill_outbox: Callable[[Project], Summary | None] = mailboxes.fill_outbox


DIRECT = Stages()


def check(project: Project) -> None:
    places = project.settings.input
    if not places.articles and not places.database:
        raise InputError("There is nothing to run on: set input.articles in triage.toml.")
    if not places.labelled and not models.ids(project.workspace):
        raise InputError(
            "There is no model: set input.labelled in triage.toml, or run `triage train`."
        )


def idle(project: Project) -> Summary | None:
    """The summary of a run that would have nothing to do, or None if it has something."""
    check(project)
    due = (
        retraining.is_due,
        mailboxes.new_in_inbox,
        mailboxes.outbox_is_due,
        retention.expired_runs,
    )
    if project.settings.input.database:  # only the query itself can tell
        return None
    if any(is_due(project) for is_due in due) or project.workspace.recall("last-run").get(
        "problems"
    ):
        return None
    intake = score.ingest(project, None, False, True)
    return None if intake.new else score.outcome(project, score.no_run(), intake) | NOTHING


def _run(project: Project, stages: Stages, problems: list[dict[str, str]]) -> Summary:
    def report(measure: str, message: str) -> None:
        problems.append({"measure": measure, "message": message})

    imported, trained = stages.take_verdicts(project), None
    for problem in imported["problems"] if imported else ():
        report("verdicts_refused", verdicts.describe(problem))
        log.error("%s", problems[-1]["message"])
    try:
        trained = retraining.retrain(project, stages.training)
    except Exception as error:
        if models.live_id(project.workspace) is None:
            raise
        report("training_failed", f"Training failed, so the live model stays: {error}")
        log.error("%s", problems[-1]["message"])
    summary = score.score(project, None, scheduled=True, stages=stages.scoring)
    for file in summary["left_out"]:
        report("file_left_out", file["reason"])
    outbox, dropped = stages.fill_outbox(project), retention.drop_expired_text(project)
    changed = imported or trained or summary["run_id"] or outbox or dropped
    alerts = dashboard.refresh(project, exact=True) if changed else []
    # A run's own alerts were raised when it was made.
    alerts = [alert for alert in alerts if summary["run_id"] or alert["measure"] in LASTING]
    if trained and (trained.get("comparison") or {}).get("worse"):
        alerts.append(dashboard.kept_aside(trained))
    if summary["run_id"]:
        log.info("Run %(run_id)s scored %(scored)d of %(rows)d rows.", summary)
    own = {"imported": imported, "trained": trained, "outbox": outbox}
    return summary | own | {"alerts": alerts, "problems": problems}


def run(project: Project, stages: Stages = DIRECT) -> Summary:
    """`problems` in the result are what went wrong without stopping the run."""
    problems: list[dict[str, str]] = []
    with project.workspace.lock("running"):
        try:
            return idle(project) or _run(project, stages, problems)
        except Exception as error:
            problems.append({"measure": "run_failed", "message": f"The last run failed: {error}"})
            raise
        finally:
            if problems or project.workspace.recall("last-run").get("problems"):
                project.workspace.remember("last-run", {"problems": problems[:20]})
                dashboard.refresh(project)


def train_only(project: Project, stages: Stages = DIRECT) -> Summary:
    with project.workspace.lock("running"):
        if trained := retraining.retrain(project, stages.training):
            dashboard.refresh(project)
    return NOTHING | {"trained": trained}


def score_only(project: Project, stages: Stages = DIRECT) -> Summary:
    models.live(project.workspace)
    unlabelled = project.settings.input.model_copy(update={"labelled": ()})
    return run(
        replace(project, settings=project.settings.model_copy(update={"input": unlabelled})), stages
    )
