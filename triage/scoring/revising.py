"""Applies changed rules to the unexpired articles, as a run of those whose matches differ.

Its rows keep their scores and their runs' thresholds, so nothing changes but what the rules do.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import sequences, tables
from triage.compiled import Hashes
from triage.features import strings
from triage.ingest import lists, reader
from triage.ingest.shards import Shard
from triage.ingest.spool import Spool
from triage.progress import track
from triage.project import Project
from triage.retrieval.scan import Scan
from triage.routing.routes import Thresholds
from triage.routing.rules import Rulebook
from triage.scoring import earlier, first_pass, second_pass
from triage.scoring.earlier import Revision
from triage.scoring.first_pass import IS_SUSPECT, UNKNOWN_WORDS, ScoredShard
from triage.scoring.open_run import OpenRun
from triage.scoring.second_pass import OWN_THRESHOLDS
from triage.scoring.settling import Dropped, Settled
from triage.scoring.tally import Tally
from triage.workspace import files, lookup, runs

if TYPE_CHECKING:
    from triage.state.snapshot import State

_CARRIED_OVER = ("score", "model_id", "category", "category_scores", "source", "row", "updated")


def _outdated(project: Project, rulebook: Rulebook) -> list[str]:
    """The unexpired runs, if any of them still stands under other rules, or a source is back
    that the last revision missed."""
    ledger = runs.ledger(project.workspace)
    if not rulebook.rules and not len(pc.list_flatten(ledger["rules"])):
        return []
    recent = [run for run in earlier.unexpired_runs(project, ledger) if not run["is_catching_up"]]
    for run in reversed(recent):
        if "".join(rule["digest"] for rule in run["rules"] or ()) != rulebook.digest:
            return [run["run_id"] for run in recent]
        if run["is_revision"]:
            is_due = earlier.is_back(run["left_out"])
            return [run["run_id"] for run in recent] * is_due
    return []


def is_due(project: Project) -> bool:
    return bool(_outdated(project, lists.rulebook(project.settings)))


def _matched_before(project: Project, run_ids: Sequence[str]) -> Hashes:
    """The sorted keys of the contents that any rule has matched."""
    ledger, keys = runs.ledger(project.workspace), [np.empty(0, np.uint64)]
    used = ledger.select(["run_id", "rules"]).to_pylist()
    ruled = {run["run_id"] for run in used if any(one["matched"] for one in run["rules"] or ())}
    for path in runs.table_files(project.workspace, "scores", sorted(ruled & {*run_ids})):
        table = files.read_table(path, ["content_hash", "rules"])
        matched = table["content_hash"].filter(pc.list_value_length(table["rules"]).to_numpy() > 0)
        keys.append(strings.keys_of_hashes(matched))
    return np.unique(np.concatenate(keys))


def _candidates(project: Project, run: OpenRun, run_ids: Sequence[str]) -> tuple[Spool, Scan]:
    """The articles that match a rule, or once did."""
    before, found = _matched_before(project, run_ids), Spool(run.scratch / "candidates")
    scan = earlier.scan(project, run, set(run_ids))

    def consider(articles: pa.Table) -> pa.Table:
        matches = run.rulebook.matches(articles)
        keys = strings.keys_of_hashes(articles["content_hash"])
        rows = matches.any(axis=1) | strings.among(keys, before)
        articles, matches = articles.filter(rows), matches[rows]
        columns = earlier.laid_out(articles, run, ("article_id", "content_hash", "text"))
        return pa.table(columns | run.rulebook.columns_for(matches))

    with track("Applying the changed rules") as report:
        for table in reader.batched(filter(len, scan.each(consider, report))):
            found.append(table)
    return found, scan


def _changed(state: "State", run: OpenRun, candidates: Spool) -> Iterator[pa.Table]:
    """Those that are current and match otherwise than they did, with their rows' scores."""
    from triage.state import revision

    known = state.ledger.select(["run_id", "low", "high", "rules"]).to_pylist()
    by_number = {runs.number(one["run_id"]): one for one in known}
    now = [{"name": rule.name, "action": rule.action} for rule in run.rulebook.rules]

    def effect(names: Sequence[str] | None, rules: Any) -> list[tuple[str, str]]:
        return [(one["name"], one["action"]) for one in rules or () if one["name"] in (names or ())]

    for table, current in zip(
        candidates, revision.current_rows(state, candidates, len(candidates)), strict=True
    ):
        stored = lookup.by_sequence(
            state.workspace, current["sequence"].to_pylist(), state.scratch, ["scores"]
        )
        names, places, rows = table["rules"].to_pylist(), [], []
        for place, sequence, scoring_run in zip(*current.to_pydict().values(), strict=True):
            row, own = stored[sequence], by_number[scoring_run]
            then = by_number[sequences.run_and_shard(sequence)[0]]["rules"]
            if effect(row.get("rules"), then) != effect(names[place], now):
                places.append(place)
                rows.append(row | dict(zip(OWN_THRESHOLDS, (own["low"], own["high"]), strict=True)))
        if places:
            ours = [(name, tables.NUMBER) for name in OWN_THRESHOLDS]
            schema = pa.schema([*map(tables.SCORES.field, _CARRIED_OVER), *ours])
            table, scores = table.take(places), pa.Table.from_pylist(rows, schema)
            yield pa.table([*table.columns, *scores.columns], table.column_names + schema.names)


def _parked(table: pa.Table, run: OpenRun, index: int) -> ScoredShard:
    """As the first pass would leave it."""
    first, count = sequences.first_of_shard(runs.number(run.run_id), index), len(table)
    table = table.append_column("sequence", pa.array(np.arange(first, first + count)))
    table = table.append_column(IS_SUSPECT, pa.repeat(False, count))
    table = table.append_column(UNKNOWN_WORDS, pa.repeat(np.nan, count))
    scores, texts, rejects, keys = (Spool(run.scratch / f"{index}-{n}") for n in range(4))
    scored = ScoredShard(Shard(index), scores, texts, rejects, keys)
    scored.texts.append(first_pass.text_columns(table, run))
    scored.scores.append(table.drop_columns("text"))
    return scored


def revise(project: Project) -> Revision | None:
    """None if the rules are as they were."""
    rulebook, workspace = lists.rulebook(project.settings), project.workspace
    with workspace.lock("scoring"):
        if not (run_ids := _outdated(project, rulebook)):
            return None
        from triage.state import snapshot  # DuckDB is slow to import

        with workspace.scratch() as scratch:
            run, last = (
                OpenRun.begin(project, rulebook, scratch),
                runs.summary(workspace, run_ids[-1]),
            )
            candidates, scan = _candidates(project, run, run_ids)
            no_sample, thresholds = np.empty(0, np.int64), Thresholds(last.low, last.high)
            settled = Settled(run, Dropped({}), thresholds, no_sample, 0, (0, 0))
            tally, count = Tally(), 0
            with snapshot.opened(workspace, project.settings.review) as state:
                for count, table in enumerate(_changed(state, run, candidates), 1):
                    tally += second_pass.route(_parked(table, run, count - 1), settled)
            return earlier.publish(project, settled, tally, scan, count)
