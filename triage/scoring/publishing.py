"""Sums a run up, and commits it."""

from collections.abc import Mapping

import pyarrow.parquet as pq

from triage import tables
from triage.dashboard import alerts, figures
from triage.errors import without_cells
from triage.scoring.incidents import Incidents
from triage.scoring.open_run import OpenRun
from triage.scoring.rereading import Findings
from triage.scoring.settling import Settled
from triage.scoring.tally import Tally
from triage.workspace import files, runs, timeline
from triage.workspace.folder import COMMITTING, Workspace
from triage.workspace.summary import Counts, LeftOut, RunSummary, UsedRule


def left_out(failed: Mapping[str, str]) -> list[LeftOut]:
    return [LeftOut(path=path, reason=reason) for path, reason in failed.items()]


def _counts(tally: Tally, unchanged: int) -> Counts:
    good, bad, passed = tally.routes.tolist()
    scored, rejected = good + bad + passed, tally.rejects.total()
    return Counts(
        rows=scored + rejected + unchanged,
        scored=scored,
        confirm_good=good,
        confirm_bad=bad,
        passed=passed,
        rejected=rejected,
        unchanged=unchanged,
        rejected_by_reason=dict(tally.rejects),
    )


def nothing() -> Counts:
    return _counts(Tally(), 0)


def _used_rules(run: OpenRun, tally: Tally) -> list[UsedRule]:
    """A `where` may list authors, whom an erasure could not reach here."""
    return [
        UsedRule(
            name=rule.name,
            action=rule.action,
            digest=rule.digest,
            matched=tally.matches[rule.name],
            definition=given.model_dump(
                mode="json", include={"words", "pattern"}, exclude_none=True
            )
            | {"where": list(given.where)},
        )
        for rule, given in zip(run.rulebook.rules, run.settings.rules, strict=True)
    ]


def publish(
    workspace: Workspace,
    settled: Settled,
    tally: Tally,
    findings: Findings,
    incidents: Incidents,
    *,
    is_revision: bool = False,
    is_catching_up: bool = False,
) -> RunSummary:
    run, failed = settled.run, settled.dropped.files
    for name in tables.RUN_TABLES:
        if not (run.built / name).exists():
            (run.built / name).mkdir(parents=True)
            empty = run.schema(name).empty_table()
            files.write_table(empty, run.built / name / runs.shard_file(0, 0))
    counts, model = _counts(tally, settled.dropped.unchanged), run.models().main
    drift = alerts.of_run(counts, tally.histogram, tally.unknown, model, runs.ledger(workspace))
    drift = [] if is_revision else drift + alerts.of_collisions(len(findings.collisions))
    drift += alerts.of_incidents(incidents.authors, incidents.waves)
    options = run.settings.input
    unscored = (run.built / tables.UNSCORED).glob("*.parquet")
    with workspace.lock(COMMITTING):
        now = timeline.read(workspace).now
        summary = RunSummary(
            **counts.fields(),
            run_id=run.run_id,
            started_at=run.started_at,
            finished_at=now,
            seconds=(now - run.started_at).total_seconds(),
            model_id=run.model_id,
            low=settled.thresholds.low,
            high=settled.thresholds.high,
            files=list(findings.files.values()),
            left_out=left_out({path: without_cells(why) for path, why in failed.items()}),
            histogram=tally.histogram.tolist(),
            held=tally.suspects,
            breakdown=figures.breakdown(tally.breakdown),
            drift=drift,
            reread=findings.reread,
            retracted=findings.retracted,
            places=settled.places,
            title_rows=findings.title_rows,
            unscored=sum(pq.read_metadata(path).num_rows for path in unscored),
            input=options.model_dump_json(exclude={"labelled", "articles"}, exclude_defaults=True),
            author=options.author and tables.carried(options.author),
            is_revision=is_revision,
            is_catching_up=is_catching_up,
            rules=_used_rules(run, tally),
            authors=list(incidents.authors),
            waves=list(incidents.waves),
        )
        runs.commit(workspace, run.built, summary)
    return summary
