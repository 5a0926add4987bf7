import shutil
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import triage
from tests.conftest import sample, shared
from tests.test_docs import blocks
from triage.dashboard.schemas import TABLES
from triage.operations import dashboard


def alerts(run):
    return {alert["measure"] for alert in run["alerts"]}


@pytest.fixture
def reviewed(cli):
    cli.settings('[input]\nkeep = ["language"]\n[dashboard]\nby = "language"')
    cli.score(truth := sample(600, 3))
    cli("review", "export", "b.parquet", "--size", 60)
    batch = pd.read_parquet("b.parquet")
    batch.assign(verdict=truth.set_index("id").label[batch.article_id].to_numpy()).to_csv("b.csv")
    cli("review", "import", "b.csv")
    return cli


def test_the_tables_agree_with_the_runs_and_the_state(reviewed):
    for name, schema in TABLES.items():
        assert pq.read_schema(f"workspace/dashboard/{name}.parquet").types[0] == schema.types[0]
        assert list(reviewed.table(name)) == schema.names
    scores, status = reviewed.table("scores"), reviewed("review", "status")
    assert (
        reviewed.table("score_histogram")["count"].sum() == reviewed.table("runs").scored[0] == 600
    )
    counts = reviewed.table("breakdown").set_index(["value", "route"])["count"]
    assert counts.to_dict() == scores.groupby(["language", "route"]).size().to_dict()
    assert reviewed.table("queues").backlog.sum() == status["backlog"]
    rates = reviewed.table("reviews").set_index("measure").rate
    assert (rates["answered"], rates["confirm_bad"]) == (
        1,
        status["queues"]["confirm_bad"]["confirmation"]["rate"],
    )


def test_a_large_workspace_shows_the_last_count_with_its_time(reviewed, monkeypatch):
    counted = reviewed.table("queues")
    monkeypatch.setattr(dashboard, "QUICK_ROWS", 0)
    reviewed.score(sample(300, 4).eval("text = text + id"))
    assert reviewed.table("queues").equals(counted)
    assert "backlog_timestamp_seconds" in Path("workspace/dashboard/metrics.prom").read_text()
    reviewed("report")
    assert reviewed.table("queues").backlog.sum() == reviewed("review", "status")["backlog"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Prometheus")
def test_prometheus_accepts_the_metrics(reviewed):
    metrics = Path("workspace/dashboard/metrics.prom").read_bytes()
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
    assert b'triage_alert{measure="score_shift"} 0.0' in metrics


def test_the_documented_queries_answer(reviewed):
    answers = [duckdb.sql(query).df() for query in blocks("queries.md", "sql")]
    assert all(len(answer) for answer in answers)
    [report] = answers[-1].to_dict("records")
    assert (report["screened_automatically"], report["reviewed_by_people"]) == (600, 60)
    assert report["found_bad_by_people"] == (pd.read_csv("b.csv").verdict == "bad").sum()


def test_a_foreign_day_raises_an_alert_and_an_ordinary_one_does_not(bare):
    train, test = (
        pd.read_parquet(shared(f"corpora/clickbait/{p}.parquet")) for p in ("train", "test")
    )
    triage.train(train[:6000], {"labels": {"good": "non_clickbait", "bad": "clickbait"}}).save()
    for size in (6400, 300, 20, 1):
        assert not alerts(bare.score(test.sample(size, random_state=size)))
    for corpus in ("germeval", "thucnews"):
        foreign = pd.read_parquet(shared(f"corpora/{corpus}/test.parquet"))
        assert "unknown_words" in alerts(bare.score(foreign[:60]))


def test_jumps_and_falls_raise_alerts(cli):
    for seed in range(3):
        assert not alerts(cli.score(sample(100, seed + 3)))
    assert alerts(cli.score(sample(900, 6))) == {"volume"}
    assert alerts(cli.score(sample(300, 7).query("label == 'bad'"))) == {"score_shift"}
    assert alerts(cli.score({"text": [*sample(70, 8).text, *[""] * 30]})) == {"rejected_share"}
    assert alerts(cli.score(sample(50, 9), "--set", "review.capacity=10")) == {"backlog_days"}
    for verdict in ("bad", "good"):
        cli("review", "export", "b.csv", "--size", 30, "--queue", "confirm_bad")
        pd.read_csv("b.csv").assign(verdict=verdict).to_csv("b.csv")
        cli("review", "import", "b.csv")
    assert cli.table("drift").query("alert").measure.tolist()[-1] == "confirm_bad_rate"
