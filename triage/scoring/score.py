"""One scoring run, in order: ingest, score, settle, route, publish."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from triage import compiling
from triage.dashboard.alerts import Alert
from triage.errors import InputError
from triage.ingest import lists
from triage.ingest.shards import Planner
from triage.progress import log, track
from triage.project import Project
from triage.routing.rules import Rulebook
from triage.runner import DIRECT, Runner
from triage.scoring import first_pass, incidents, intake, publishing, second_pass, settling
from triage.scoring.intake import Intake
from triage.scoring.open_run import OpenRun
from triage.scoring.settling import Dropped
from triage.scoring.tally import Tally
from triage.workspace import models
from triage.workspace.summary import Counts, LeftOut, Measure, RunSummary, UsedRule


class ScoreResult(Counts):
    run_id: str | None  # None if no run was made, and then the fields with defaults are not set
    started_at: datetime | None = None
    finished_at: datetime | None = None
    seconds: float = 0
    model_id: str | None = None
    low: float = 0
    high: float = 1
    drift: list[Measure] = []
    title_rows: int = 0
    rules: list[UsedRule] = []
    files: list[str]
    left_out: list[LeftOut]
    skipped: list[str]
    days_of_review: float
    path: Path | None
    alerts: list[Alert] = []


def no_run(found: Intake, left_out: Sequence[LeftOut] = ()) -> ScoreResult:
    return ScoreResult(
        **publishing.nothing().fields(),
        run_id=None,
        files=[],
        left_out=list(left_out),
        skipped=found.skipped,
        days_of_review=0,
        path=None,
    )


def _result(
    project: Project, summary: RunSummary, found: Intake, failed: Mapping[str, str]
) -> ScoreResult:
    queued, shown = summary.confirm_good + summary.confirm_bad, ScoreResult.model_fields
    return ScoreResult(
        **{
            name: value
            for name, value in summary.fields("files", "left_out").items()
            if name in shown
        },
        files=[file.path for file in summary.files],
        left_out=publishing.left_out(failed),
        skipped=found.skipped,
        days_of_review=queued / project.settings.review.capacity,
        path=project.workspace / "runs" / summary.run_id,
    )


def _run(
    project: Project, found: Intake, rulebook: Rulebook, only_changes: bool, runner: Runner
) -> ScoreResult:
    with project.workspace.scratch() as scratch:
        run = OpenRun.begin(project, rulebook, scratch)
        compiling.ahead()
        planner, shards, done = Planner(found.new, run.spec, scratch), [], 0.0
        with track("Scoring") as report:
            for scored in runner.each("score", partial(first_pass.score, run=run), planner):
                shards.append(scored)
                report(done := done + scored.shard.share)

        dropped = Dropped(settling.files_left_out(found.new, planner.failed, shards))
        if len(dropped.files) == len(found.new) and not found.moved:
            return no_run(found, publishing.left_out(dropped.files))
        read = [record for record in planner.records if record.path not in dropped.files]
        findings = settling.examine_files(project, run, found, read, shards)
        dropped = settling.against_the_state(
            project, run, shards, dropped, findings, only_changes=only_changes
        )
        # Looking for incidents uses the cores while routing waits for the disk.
        with ThreadPoolExecutor(1) as beside, track("Routing") as report:
            noticing = beside.submit(
                incidents.find, project, run, partial(dropped.staying_in, shards)
            )
            settled, tally = settling.settle(run, shards, dropped), Tally()
            route = partial(second_pass.route, settled=settled)
            for count, part in enumerate(runner.each("route", route, shards), 1):
                tally += part
                report(count / len(shards))
        # A query always returns its look-back again, which is no news by itself.
        if found.is_at_rest() and not tally.routes.any():
            return no_run(found)

        publish = partial(
            publishing.publish, project.workspace, settled, tally, findings, noticing.result()
        )
        return _result(project, runner.step("publish", publish), found, dropped.files)


def score(
    project: Project,
    places: Sequence[str] | None,
    *,
    again: bool = False,
    scheduled: bool = False,
    runner: Runner = DIRECT,
) -> ScoreResult:
    """Score the files at `places`, or else the configured input, as one run."""
    from_database = not places and project.settings.input.database is not None
    if not places and not from_database and not project.settings.input.articles:
        raise InputError("Name the articles to score, or set input.articles in triage.toml.")
    if not scheduled and not models.ids(project.workspace):
        raise models.none_yet(project.workspace)
    rulebook = lists.rulebook(project.settings)
    with project.workspace.lock("scoring"):
        find = partial(intake.find, project, places, again=again, scheduled=scheduled)
        found = runner.step("ingest", find, repeatable=True)
        only_changes = scheduled or (from_database and not again)
        is_due = found.new or found.moved
        result = _run(project, found, rulebook, only_changes, runner) if is_due else no_run(found)
    for file in result.left_out:
        log.error("Left out: %s", file.reason)
    return result
