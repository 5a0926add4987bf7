from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import triage
from tests.conftest import sample
from tests.desk import Desk
from tests.model.test_training import noisy
from triage.ingest import reader, shards
from triage.routing.quotas import ThresholdPlan
from triage.settings import Goal

END = st.builds(Goal, count=st.integers(0, 30)) | st.builds(Goal, share=st.floats(0, 1))


@given(
    st.lists(st.floats(0, 1) | st.just(0.25), max_size=40), END | st.just(0.1), END | st.just(0.9)
)
def test_quotas_are_never_exceeded_and_never_overlap(scores, low, high):
    scores = np.array(scores)
    rows = np.array([scores, np.arange(len(scores))])
    parts = [
        (*part, np.zeros(part.shape[1], np.uint64)) for part in np.array_split(rows, 5, axis=1)
    ]
    thresholds, _ = ThresholdPlan(low, high).settle(parts, len(scores))
    assert 0 <= thresholds.low <= thresholds.high <= 1
    for goal, queued in ((low, scores < thresholds.low), (high, scores > thresholds.high)):
        if isinstance(goal, Goal):
            assert queued.sum() <= (
                goal.count if goal.share is None else goal.share * len(scores) + 1e-6
            )


def test_a_count_holds_across_shards_even_if_all_the_worst_come_last(cli, model, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 300)
    monkeypatch.setattr(reader, "BATCH_ROWS", 100)
    articles = sample(2000, 3).drop_duplicates("text")
    articles = articles.iloc[np.argsort(-model.score(articles))]
    articles.to_parquet("a.parquet", row_group_size=100)
    run = cli("score", "a.parquet", "--set", "routing.low={count=150}", "--set", "routing.high=off")
    assert (run["confirm_bad"], run["confirm_good"], run["high"]) == (150, 0, 1)
    assert cli.table("confirm_bad").text.tolist() == articles.text[::-1][:150].tolist()
    assert (cli.table("scores").score < run["low"]).sum() == 150


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("goals")
    triage.train(noisy(6000, 0.5, 0), {"training": {"live_shares": {"bad": 0.2}}}).save(folder)
    return folder


def outcome(workspace, **routing):
    return triage.load_model(workspace, {"routing": routing}).evaluate(noisy(8000, 0.2, 1))


def test_goals_are_met_on_live_traffic(workspace):
    assert outcome(workspace, low={"recall": 0.7})["confirm_bad"]["recall"] == pytest.approx(
        0.7, abs=0.04
    )
    assert outcome(workspace, low={"precision": 0.6})["confirm_bad"]["precision"] == pytest.approx(
        0.6, abs=0.06
    )
    # With honest scores, it pays to queue what is bad with a chance above 1 in 4.
    costs = {"miss_cost": 3, "false_alarm_cost": 1}
    assert outcome(workspace, low=costs)["low"] == pytest.approx(0.75, abs=0.07)


def test_goals_out_of_reach_say_what_is_in_reach(workspace):
    with pytest.raises(triage.InputError, match=r"would overlap.* low reaches recall 0\.\d"):
        outcome(workspace, low={"recall": 0.99}, high={"recall": 0.99})
    chance = noisy(600, 0.5, 0).assign(label=np.resize(["bad", "good", "good"], 600))
    with pytest.raises(triage.InputError, match=r"out of this model's reach. The best is 0\.\d"):
        triage.train(chance, {"routing": {"low": {"precision": 0.99}}}).route(chance)


def test_the_trade_off_agrees_with_the_card(cli, model):
    table = cli("thresholds", "--per-day", 100_000)
    row, card = (
        next(r for r in table["low"] if r["threshold"] == 0.1),
        model.card["validation"]["confirm_bad"],
    )
    assert (row["precision"], row["recall"]) == pytest.approx((card["precision"], card["recall"]))
    assert row["recall_interval"][0] < row["recall"] < row["recall_interval"][1]
    assert table["share_that_fits"] == pytest.approx({"low": 0.0135, "high": 0.0135})
    assert "share = 0.0135" in cli.text("thresholds", "--per-day", 100_000)


def test_scoring_a_file_again_adds_nothing_to_the_days_volume(cli, articles):
    articles.to_parquet("a.parquet")
    articles[:50].to_parquet("b.parquet")
    for arguments in (["a.parquet"], ["a.parquet", "--again"], ["b.parquet"]):
        cli("score", *arguments)
    assert cli("thresholds")["articles_a_day"] == len(articles) + 50


def test_impact_ranks_a_queue_and_changes_nothing_else(cli, articles):
    articles["views"] = np.random.default_rng(0).integers(1, 10**6, len(articles))
    plain, ranked = cli.score(articles), cli.score(articles, "--set", "routing.impact=views")
    pd.testing.assert_frame_equal(
        *(cli.table("scores", run)[["score", "route"]] for run in (plain, ranked))
    )
    queue = cli.table("confirm_bad", ranked)
    assert (queue.priority == (1 - queue.score) * queue.views.astype(int)).all()
    cli("review", "export", "b.parquet", "--queue", "confirm_bad", "--size", 5)
    assert pd.read_parquet("b.parquet").article_id.tolist() == queue.article_id[:5].tolist()


def test_copies_take_one_place_of_a_quota(cli, model):
    articles = sample(1000, 3).drop_duplicates("text")
    worst = articles.text.iloc[model.score(articles).argmin()]
    flood = pd.DataFrame({"id": [f"copy {n}" for n in range(101)], "text": worst})
    run = cli.score(both := pd.concat([articles, flood]), "--set", "routing.low={count=100}")
    assert (run["confirm_bad"], cli.table("confirm_bad").text.nunique()) == (201, 100)
    routed = triage.load_model(settings={"routing": {"low": {"count": 100}}}).route(both)
    assert (routed.route == "confirm_bad").sum() == 201


def test_a_quota_leaves_a_quiet_hour_alone(cli):
    harmless = sample(400, 3).query("label != 'bad'")[:160]
    assert cli.score(harmless, "--set", "routing.low={count=270}")["confirm_bad"] < 16


@pytest.mark.parametrize(("cron", "runs"), [("0 */4 * * *", 6), ("0 2 * * *", 1)])
def test_a_daily_quota_is_spread_over_the_days_runs(cli, cron, runs):
    desk, queued = Desk("routing.low={per_day=30}", f"schedule.cron={cron}"), []
    for seed in range(2 * runs):
        queued.append(desk.score(sample(400, seed).drop_duplicates("text"))["confirm_bad"])
        desk.wait(1 / runs)
    assert sum(queued[:runs]) == sum(queued[runs:]) == 30
    assert queued == pytest.approx([30 / runs] * 2 * runs, abs=1)


def test_figures_under_a_count_are_those_of_the_runs(cli, labelled):
    cli.settings('[routing]\nlow = { count = 30 }\n[training]\nresampling = "none"')
    run = cli.score(sample(200, 3))
    labelled.to_parquet("l.parquet")
    assert cli("train", "l.parquet")["validation"]["confirm_bad"]["share"] == pytest.approx(
        30 / 200, abs=0.002
    )
    assert [row["threshold"] for row in cli("thresholds")["low"] if row["in_use"]] == [run["low"]]
    cli("report")
    assert f"{run['low']:.3g}" in Path("report.html").read_text()
