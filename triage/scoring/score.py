"""One scoring run, in order: ingest, score, route, publish."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from triage import tables
from triage.dashboard import alerts, figures
from triage.errors import FileError, InputError
from triage.ingest import sources
from triage.ingest.formats import database
from triage.ingest.shards import Planner, Shard
from triage.ingest.sources import Source
from triage.parallel import in_threads
from triage.progress import log, track
from triage.project import Project
from triage.routing import goals
from triage.scoring import first_pass, modelset, second_pass
from triage.scoring.first_pass import OpenRun, Scored
from triage.scoring.second_pass import Dropped, Settled, Tally
from triage.state import suspects
from triage.workspace import categories, files, models, runs
from triage.workspace.folder import COMMITTING

Summary = dict[str, Any]


@dataclass(frozen=True)
class Intake:
    new: list[Source]
    skipped: list[str]  # unchanged since a run scored them


def ingest(project: Project, places: Sequence[str] | None, again: bool, missing_ok: bool) -> Intake:
    """Without `places`, take the configured files and database."""
    configured = project.settings.input
    found = sources.find(
        places or configured.articles, project.workspace.root, missing_ok=missing_ok
    )
    query = None if places else configured.database
    paths = [source.path for source in found] + ([database.name(query)] if query else [])
    known = runs.scored_files(runs.ledger(project.workspace), [] if again else paths)
    skipped = {source.path: source for source in found if source.matches(known.get(source.path))}
    new = [source for source in found if source.path not in skipped]
    return Intake(
        [*new, *([database.find(query, known.get(paths[-1]))] if query else [])], list(skipped)
    )


def _score_all(shards: Iterable[Shard], run: OpenRun) -> Iterator[Scored]:
    return in_threads(partial(first_pass.score, run=run), shards)


def _route_all(shards: Iterable[Scored], settled: Settled) -> Iterator[Tally]:
    return in_threads(partial(second_pass.route, settled=settled), shards)


def publish(project: Project, run: OpenRun, summary: Summary) -> Summary:
    for name in tables.RUN_TABLES:
        if not (run.built / name).exists():
            (run.built / name).mkdir(parents=True)
            empty = second_pass.schema(run, name).empty_table()
            files.write_table(empty, run.built / name / "part-000000-000.parquet")
    with project.workspace.lock(COMMITTING):
        now = project.workspace.clock()
        summary = summary | {
            "finished_at": now,
            "seconds": (now - summary["started_at"]).total_seconds(),
        }
        runs.commit(project.workspace, run.built, summary)
    return summary


@dataclass(frozen=True)
class Stages:
    """A flow passes its tasks in place of these. `score` and `route` map over shards, in order."""

    ingest: Callable[[Project, Sequence[str] | None, bool, bool], Intake] = ingest
    score: Callable[[Iterable[Shard], OpenRun], Iterator[Scored]] = _score_all
    route: Callable[[Iterable[Scored], Settled], Iterator[Tally]] = _route_all
    publish: Callable[[Project, OpenRun, Summary], Summary] = publish


DIRECT = Stages()


def _left_out(new: Sequence[Source], planner: Planner, shards: Sequence[Scored]) -> dict[str, str]:
    failed, examples = dict(planner.failed), dict[str, str]()
    rows, broken = Counter[str](), Counter[str]()
    for scored in shards:
        failed |= scored.failed
        examples = scored.examples | examples
        rows.update(scored.rows)
        broken.update(scored.broken)
    for source in new:
        path = source.path
        if 2 * broken[path] > rows[path]:
            counts = f"{broken[path]:,} of {rows[path]:,} rows, such as {examples[path]}"
            failed.setdefault(path, f"{path} is mostly broken: {counts}.")
        try:
            source.check_unchanged()
        except FileError as error:
            failed[path] = str(error)
    return failed


def _run(project: Project, new: Sequence[Source], only_changes: bool, stages: Stages) -> Summary:
    workspace, settings, started = project.workspace, project.settings, project.workspace.clock()
    main = models.live(workspace)
    with workspace.scratch() as scratch:
        run_id = runs.new_id(workspace, started)
        spec = modelset.of(main, categories.load(workspace)).spec(settings)
        spec = replace(spec, erased=project.erased())
        folders = (workspace / "models" / main.id, *categories.folders(workspace))
        ends, watched = (
            goals.ends(settings.routing, main),
            suspects.load(workspace, settings.review),
        )
        run = OpenRun(run_id, runs.number(run_id), settings, folders, spec, ends, watched, scratch)
        planner, shards, done = Planner(new, spec, scratch), [], 0.0
        with track("Scoring") as report:
            for scored in stages.score(planner, run):
                shards.append(scored)
                report(done := done + scored.shard.share)
        failed = _left_out(new, planner, shards)
        left_out = [{"path": path, "reason": reason} for path, reason in failed.items()]
        if len(failed) == len(new):
            return no_run() | {"left_out": left_out}
        dropped, unchanged = Dropped(tuple(failed)), 0
        if only_changes:
            dropped, unchanged = second_pass.without_unchanged(project, run, shards, dropped)
        settled, tally = second_pass.settle(run, shards, dropped), Tally()
        with track("Routing") as report:
            for count, part in enumerate(stages.route(shards, settled), 1):
                tally += part
                report(count / len(shards))
        scored_rows, rejected = int(tally.routes.sum()), tally.rejects.total()
        # A query always returns its look-back again, which is no news by itself.
        at_rest = all(isinstance(s, database.Query) and s.record()["stamp"] == s.stamp for s in new)
        if at_rest and not scored_rows:
            return no_run()
        summary = {
            "run_id": run_id,
            "started_at": started,
            "model_id": main.id,
            **vars(settled.thresholds),
            "rows": scored_rows + rejected + unchanged,
            "scored": scored_rows,
            **dict(zip(tables.ROUTES, tally.routes.tolist(), strict=True)),
            "rejected": rejected,
            "unchanged": unchanged,
            "rejected_by_reason": dict(tally.rejects),
            "files": [record for record in planner.records if record["path"] not in failed],
            "left_out": left_out,
            "histogram": tally.histogram.tolist(),
            "held": tally.held,
            "breakdown": figures.breakdown(tally.breakdown),
        }
        earlier = runs.ledger(workspace).select(["rows", "scored", "rejected"])[-200:].to_pylist()
        summary["drift"] = alerts.of_run(summary, main, tally.unknown.tolist(), earlier)
        return stages.publish(project, run, summary)


def no_run() -> Summary:
    counts = dict.fromkeys(["rows", "scored", *tables.ROUTES, "rejected", "unchanged"], 0)
    return {"run_id": None, **counts, "rejected_by_reason": {}, "files": [], "left_out": []}


def score(
    project: Project,
    places: Sequence[str] | None,
    *,
    again: bool = False,
    scheduled: bool = False,
    stages: Stages = DIRECT,
) -> Summary:
    """Score the files at `places` as one run. With nothing to score, `run_id` is None."""
    from_database = not places and project.settings.input.database is not None
    if not places and not from_database and not project.settings.input.articles:
        raise InputError("Name the articles to score, or set input.articles in triage.toml.")
    with project.workspace.lock("scoring"):
        intake = stages.ingest(project, places, again, scheduled)
        only_changes = scheduled or (from_database and not again)
        summary = _run(project, intake.new, only_changes, stages) if intake.new else no_run()
    for file in summary["left_out"]:
        log.error("Left out: %s", file["reason"])
    return outcome(project, summary, intake)


def outcome(project: Project, summary: Summary, intake: Intake) -> Summary:
    """A run's summary as its caller gets it."""
    queued = sum(summary[queue] for queue in tables.QUEUES)
    return {
        name: value
        for name, value in summary.items()
        if name not in ("histogram", "held", "breakdown")
    } | {
        "files": [file["path"] for file in summary["files"]],
        "skipped": intake.skipped,
        "days_of_review": queued / project.settings.review.capacity,
        "path": summary["run_id"] and project.workspace / "runs" / summary["run_id"],
    }
