"""The headline figures, for the textfile collector of Prometheus's node exporter."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from triage.dashboard.alerts import Alert
from triage.tables import ROUTES
from triage.workspace.models import FIGURES


def text(dashboard: Mapping[str, pa.Table], troubles: Sequence[Alert]) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, label: str, values: Mapping[str, Any]) -> None:
        metric = Gauge(f"triage_{name}", meaning, [label] if label else [], registry=registry)
        for key, value in values.items():
            if value is not None:
                (metric.labels(key) if label else metric).set(value)

    for run in dashboard["runs"][-1:].to_pylist():
        finished = {"": run["finished_at"].timestamp()}
        gauge("last_run_timestamp_seconds", "When the last run was committed.", "", finished)
        gauge("last_run_duration_seconds", "How long it took.", "", {"": run["seconds"]})
        outcomes = {name: run[name] for name in (*ROUTES, "rejected", "unchanged")}
        gauge("last_run_rows", "Its rows, by what became of them.", "outcome", outcomes)
        gauge(
            "last_run_files_left_out",
            "Files that it could not use.",
            "",
            {"": run["files_left_out"]},
        )
        drift = dashboard["drift"].filter(pc.equal(dashboard["drift"]["run_id"], run["run_id"]))
        alerts = {row["measure"]: row["alert"] for row in drift.to_pylist()}
        gauge("alert", "1 if the measure is past its limit.", "measure", alerts)
    problems = {one.measure: 1 for one in troubles}
    gauge("problem", "Present while something else is wrong.", "measure", problems)
    queues = dashboard["queues"].to_pylist()
    for name, column, factor, meaning in (
        ("backlog_articles", "backlog", 1, "Distinct articles that wait for review."),
        ("expired_articles", "expired", 1, "Articles that expired unread."),
        ("backlog_age_seconds", "oldest_days", 86400, "The age of the oldest that waits."),
        ("backlog_work_seconds", "days_of_work", 86400, "The time to review the backlog."),
    ):
        gauge(name, meaning, "queue", {row["queue"]: (row[column] or 0) * factor for row in queues})
    counted = {row["queue"]: row["as_of"].timestamp() for row in queues}
    gauge("backlog_timestamp_seconds", "When the backlog was counted.", "queue", counted)
    rates = {row["measure"]: row["rate"] for row in dashboard["reviews"].to_pylist()}
    gauge("review_ratio", "Each review measure, in the last batch that has it.", "measure", rates)
    grounds = {row["ground"] or "": row["verdicts"] for row in dashboard["grounds"].to_pylist()}
    gauge("bad_verdicts", "The contents on which `bad` stands.", "ground", grounds)
    agreeing = {row["reviewer"]: row["rate"] for row in dashboard["reviewers"].to_pylist()}
    gauge("reviewer_agreement_ratio", "How often each agrees with others.", "reviewer", agreeing)
    for name, column, meaning in (
        ("rule_last_run_matches", "matched_last_run", "What each rule matched in the last run."),
        ("rule_reviews", "reviews", "Its matches on which a verdict stands."),
        ("rule_confirmed_ratio", "rate", "How often those verdicts agree with it."),
    ):
        gauge(name, meaning, "rule", {r["rule"]: r[column] for r in dashboard["rules"].to_pylist()})
    for model in dashboard["models"].filter(dashboard["models"]["live"]).to_pylist():
        figures = {name: model[name] for name in FIGURES}
        gauge("model_figure", "The live model's validation figures.", "figure", figures)
    return generate_latest(registry)
