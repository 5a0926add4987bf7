"""All that `triage run` does. `_steps` is the table of contents."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from triage.dashboard.alerts import LASTING, Alert
from triage.errors import InputError, first_line
from triage.operations import dashboard, mailboxes, retention
from triage.operations.mailboxes import Outbox
from triage.progress import log
from triage.project import Project
from triage.records import Record
from triage.review.verdicts import ImportResult
from triage.runner import DIRECT, Runner
from triage.scoring import catching_up, intake, revising, score
from triage.scoring.earlier import Revision
from triage.scoring.score import ScoreResult
from triage.training import retraining
from triage.training.train import TrainResult
from triage.workspace import models


class Chores(Record):
    """What a run did besides scoring."""

    imported: ImportResult | None
    trained: TrainResult | None
    labels_needed: int | None = None  # at least, until there is a model
    revised: Revision | None = None
    caught_up: Revision | None = None  # on the articles that came before the first model
    outbox: Outbox | None
    alerts: list[Alert]
    problems: list[Alert]  # what went wrong without stopping the run


class RunResult(Chores, ScoreResult):
    pass


NO_CHORES = Chores(
    imported=None,
    trained=None,
    labels_needed=None,
    revised=None,
    caught_up=None,
    outbox=None,
    alerts=[],
    problems=[],
)


def _steps(project: Project, runner: Runner, problems: list[Alert], trains: bool) -> RunResult:
    # 1. Import the verdicts in the inbox.
    take_verdicts = partial(mailboxes.take_verdicts, project)
    imported = runner.step("import verdicts", take_verdicts, repeatable=True)

    # 2. If the labels changed: ingest labels, features, train. See training/train.py.
    trained = None
    with _unless_training_fails(project, problems):
        trained = retraining.retrain(project, runner) if trains else None

    # 3. Apply changed rules, and the first model, to the unexpired articles. Then, for what is
    # new: ingest, score, route, publish. See scoring/score.py.
    revised = runner.step("apply rules", partial(revising.revise, project), repeatable=True)
    caught_up = runner.step("catch up", partial(catching_up.catch_up, project), repeatable=True)
    for reason in (reason for one in (revised, caught_up) if one for reason in one.unreadable):
        _report(problems, "file_left_out", reason)
    scored = score.score(project, None, scheduled=True, runner=runner)
    problems += [Alert(measure="file_left_out", message=file.reason) for file in scored.left_out]

    # 4. After a restore, verdicts that were refused may be on articles that are known by now.
    if scored.run_id and mailboxes.new_in_inbox(project):
        imported = _both(imported, runner.step("import verdicts", take_verdicts, repeatable=True))
    for problem in imported.problems if imported else ():
        _report(problems, "verdicts_refused", str(problem))

    # 5. Hand out a batch, and send the decisions that changed.
    outbox = runner.step("fill outbox", lambda: mailboxes.fill_outbox(project), repeatable=True)

    # 6. Drop expired text, and rebuild the dashboard.
    dropped = retention.drop_expired_text(project)
    changed = imported or trained or revised or caught_up or scored.run_id or outbox or dropped
    alerts = _alerts(project, scored, trained) if changed else []

    chores = Chores(
        imported=imported,
        trained=trained,
        labels_needed=retraining.labels_needed(project),
        revised=revised,
        caught_up=caught_up,
        outbox=outbox,
        alerts=alerts,
        problems=problems,
    )
    return RunResult(**scored.fields(), **chores.fields())


def _both(first: ImportResult | None, second: ImportResult | None) -> ImportResult | None:
    if first and second:
        return second.changed(imported=first.imported + second.imported)
    return second or first


def _report(problems: list[Alert], measure: str, message: str) -> None:
    log.error("%s", message)
    problems.append(Alert(measure=measure, message=message))


@contextmanager
def _unless_training_fails(project: Project, problems: list[Alert]) -> Iterator[None]:
    """The run goes on with the live model, or without one if the site has no labelled files."""
    try:
        yield
    except Exception as error:
        if project.settings.input.labelled and not models.ids(project.workspace):
            raise
        message = f"Training failed, so the live model stays: {first_line(error)}"
        _report(problems, "training_failed", message)


def _alerts(project: Project, scored: ScoreResult, trained: TrainResult | None) -> list[Alert]:
    found = dashboard.refresh(project, exact=True)
    # Without a new run, the last one's own alerts have been raised already.
    found = [alert for alert in found if scored.run_id or alert.measure in LASTING]
    if trained and trained.comparison and trained.comparison.worse:
        found.append(dashboard.kept_aside(trained.model_id, trained.kept_aside))
    return found


def check(project: Project) -> None:
    places = project.settings.input
    if not places.articles and not places.database:
        raise InputError("There is nothing to run on: set input.articles in triage.toml.")


def idle(project: Project, *, trains: bool = True) -> RunResult | None:
    """The result of a run that would have nothing to do, or None if it has something."""
    check(project)
    if (
        project.settings.input.database  # only the query itself can tell
        or (trains and retraining.is_due(project))
        or catching_up.is_due(project)
        or revising.is_due(project)
        or mailboxes.new_in_inbox(project)
        or mailboxes.outbox_is_due(project)
        or retention.is_due(project)
        or dashboard.last_problems(project)
    ):
        return None
    found = intake.find(project, None, scheduled=True)
    if found.new or found.moved:
        return None
    chores = NO_CHORES.changed(labels_needed=retraining.labels_needed(project))
    return RunResult(**score.no_run(found).fields(), **chores.fields())


def run(project: Project, runner: Runner = DIRECT, *, trains: bool = True) -> RunResult:
    """One run at a time. Its problems, or its failure, are noted for the dashboard."""
    problems: list[Alert] = []
    with project.workspace.lock("running"):
        try:
            result = idle(project, trains=trains) or _steps(project, runner, problems, trains)
        except Exception as error:
            message = f"The last run failed: {first_line(error)}"
            problems.append(Alert(measure="run_failed", message=message))
            raise
        finally:
            dashboard.note_problems(project, problems)
    if result.run_id:
        log.info("Run %s scored %d of %d rows.", result.run_id, result.scored, result.rows)
    return result


def train_only(project: Project, runner: Runner = DIRECT) -> Chores:
    with project.workspace.lock("running"):
        if trained := retraining.retrain(project, runner):
            dashboard.refresh(project)
    return NO_CHORES.changed(trained=trained)


def score_only(project: Project, runner: Runner = DIRECT) -> RunResult:
    return run(project, runner, trains=False)
