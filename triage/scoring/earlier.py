"""What the two kinds of run share that take up earlier runs' articles: see revising.py and
catching_up.py. Their rows count as read before, so they change no article's version."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from triage import sequences, tables
from triage.errors import InputError, TransientError
from triage.ingest import listing
from triage.progress import log
from triage.project import Project
from triage.records import Record
from triage.retrieval.scan import Scan
from triage.scoring import publishing
from triage.scoring.incidents import Incidents
from triage.scoring.open_run import OpenRun
from triage.scoring.rereading import Findings
from triage.scoring.settling import Dropped, Settled
from triage.scoring.tally import Tally
from triage.workspace import runs, timeline
from triage.workspace.summary import UsedRule


class Revision(Record):
    run_id: str
    articles: int  # whose matches have changed, or that have their first scores
    rules: list[UsedRule]
    # Why, for each source of which only the texts that runs kept were looked at.
    out_of_reach: list[str]
    unreadable: list[str]


def unexpired_runs(project: Project, ledger: pa.Table) -> list[dict[str, Any]]:
    workspace, days = project.workspace, project.settings.review.expire_days
    expired = timeline.expired_through(workspace, timeline.read(workspace), ledger, days)
    names = ["run_id", "model_id", "scored", "rules", "is_revision", "is_catching_up", "left_out"]
    return [run for run in ledger.select(names).to_pylist() if runs.number(run["run_id"]) > expired]


def is_back(left_out: Iterable[dict[str, str]]) -> bool:
    """Whether any of the sources that such a run missed is there again."""
    for file in left_out:
        with suppress(InputError, TransientError):
            if listing.find([file["path"]]):
                return True
    return False


def scan(project: Project, run: OpenRun, run_ids: Collection[str]) -> Scan:
    spec, author = run.spec, run.settings.input.author
    required = {name: why for name, why in spec.required.items() if name != author}
    required |= run.settings.rule_columns() | dict.fromkeys(spec.features, "The model needs it.")
    return Scan(project, run_ids, required, spec.numeric)


def laid_out(articles: pa.Table, run: OpenRun, ours: Iterable[str]) -> dict[str, Any]:
    """These columns of ours, and the user's that the run needs. One that is absent is null."""
    users = [*run.beside_text, *map(tables.parsed, run.spec.numeric)]
    schema = tables.with_users(pa.schema(map(tables.QUEUE.field, ours)), users)
    return {
        field.name: articles[field.name].cast(field.type)
        if field.name in articles.column_names
        else pa.nulls(len(articles), field.type)
        for field in schema
    }


def publish(
    project: Project, settled: Settled, tally: Tally, read: Scan, shards: int, **kind: bool
) -> Revision:
    number = runs.number(settled.run.run_id)
    whole = sequences.first_of_shard(number, 0), sequences.first_of_shard(number, shards + 1)
    gone = Dropped({path: read.out_of_reach[path] for path in read.gone})
    summary = publishing.publish(
        project.workspace,
        replace(settled, dropped=gone),
        tally,
        Findings(reread=[whole]),
        Incidents(),
        is_revision=True,
        **kind,
    )
    for problem in read.out_of_reach.values():
        log.warning("%s Only the texts that its runs kept are routed afresh.", problem)
    return Revision(
        run_id=summary.run_id,
        articles=summary.scored,
        rules=summary.rules,
        out_of_reach=list(read.out_of_reach.values()),
        unreadable=list(read.unreadable.values()),
    )
