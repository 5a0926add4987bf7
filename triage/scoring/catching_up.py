"""Scores the unexpired articles that came before the first model, as one run."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from triage.ingest import lists, reader
from triage.ingest.spool import Spool
from triage.parallel import in_threads
from triage.progress import log, track
from triage.project import Project
from triage.scoring import earlier, first_pass, second_pass, settling
from triage.scoring.earlier import Revision
from triage.scoring.first_pass import KnownArticles
from triage.scoring.open_run import OpenRun
from triage.scoring.settling import Dropped
from triage.scoring.tally import Tally
from triage.workspace import models, runs

_OURS = ("article_id", "content_hash", "text", "source", "row", "updated")


def _unscored_runs(project: Project) -> list[str]:
    """If there is a model now, and it has not been over them or a source is back that it missed."""
    ledger = runs.ledger(project.workspace)
    if not ledger["model_id"].null_count or not models.ids(project.workspace):
        return []
    recent = earlier.unexpired_runs(project, ledger)
    done = [run for run in recent if run["is_catching_up"]]
    if done and not earlier.is_back(done[-1]["left_out"]):
        return []
    return [run["run_id"] for run in recent if run["scored"] and not run["model_id"]]


def is_due(project: Project) -> bool:
    return bool(_unscored_runs(project))


def _shards(project: Project, run: OpenRun, found: Spool) -> list[KnownArticles]:
    """Of those that are still their articles' current versions."""
    from triage.state import revision, snapshot  # DuckDB is slow to import

    shards = list[KnownArticles]()
    with snapshot.opened(project.workspace, project.settings.review) as state:
        current = revision.current_rows(state, found, len(found), unscored=True)
        parts: Iterator[pa.Table] = (
            t.take(own["place"]) for t, own in zip(found, current, strict=True)
        )
        for table in filter(len, parts):
            if not shards or shards[-1].fullness() >= 1:
                spool = Spool(run.scratch / f"known-{len(shards)}")
                shards.append(KnownArticles(len(shards), [spool]))
            spool.append(table)
            shards[-1].rows, shards[-1].size = shards[-1].rows + len(table), spool.size
    for shard in shards:
        shard.share = shard.rows / sum(one.rows for one in shards)
    return shards


def catch_up(project: Project) -> Revision | None:
    """None if there is nothing to catch up on."""
    workspace = project.workspace
    with workspace.lock("scoring"):
        if not (run_ids := _unscored_runs(project)):
            return None
        with workspace.scratch() as scratch, track("Scoring the earlier articles") as report:
            run = OpenRun.begin(project, lists.rulebook(project.settings), scratch)
            scan, found = earlier.scan(project, run, run_ids), Spool(scratch / "earlier")
            read = scan.each(lambda table: pa.table(earlier.laid_out(table, run, _OURS)), report)
            for table in reader.batched(read):
                found.append(table)
            shards = _shards(project, run, found)
            found.delete()
            scored = list(in_threads(partial(first_pass.score, run=run), shards))
            settled = settling.settle(run, scored, Dropped({}))
            tally = sum(in_threads(partial(second_pass.route, settled=settled), scored), Tally())
            log.info("Scored %d articles that came before the first model.", tally.routes.sum())
            return earlier.publish(project, settled, tally, scan, len(shards), is_catching_up=True)
