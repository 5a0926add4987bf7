"""The files that earlier runs have read."""

from collections import defaultdict

from triage.scoring import rowkeys
from triage.scoring.rowkeys import Sums
from triage.workspace import files, runs
from triage.workspace.folder import Workspace
from triage.workspace.summary import ReadFile

_COLUMNS = ["article_id", "content_hash", "updated", "sequence", "source"]


def _add_fingerprints(workspace: Workspace, run_ids: list[str]) -> None:
    """Bring runs of format 1 up to date, from their scores. Where a run skipped unchanged rows, its
    file is taken to have grown."""
    sums = defaultdict[str, Sums](Sums)
    for run_id in run_ids:
        summary = runs.summary(workspace, run_id)
        for file in () if summary.unchanged else summary.files:
            sums.pop(file.path, None)
        tables = (
            files.read_table(p, _COLUMNS) for p in runs.table_files(workspace, "scores", [run_id])
        )
        for path, rows in rowkeys.by_file(map(rowkeys.of, filter(len, tables))):
            sums[path].add(rows)
        names = ("rows", "fingerprint", "id_fingerprint")
        records = [
            file.changed(**{name: getattr(sums[file.path], name) for name in names})
            for file in summary.files
        ]
        runs.rewrite(workspace, summary.changed(files=records, reread=[]))


def load(workspace: Workspace) -> list[ReadFile]:
    """Oldest first. Hold the scoring lock."""
    ledger = runs.ledger(workspace)
    old = {*ledger["run_id"].filter(ledger["reread"].is_null()).to_pylist()} & {
        *runs.ids(workspace)
    }
    if old:
        _add_fingerprints(workspace, sorted(old))
        ledger = runs.ledger(workspace)
    return runs.read_files(ledger)
