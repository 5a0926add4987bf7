import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.conftest import sample
from tests.desk import START, Desk
from triage import settingsfile
from triage.operations import pipeline, retention
from triage.project import Project
from triage.training import retraining
from triage.workspace import models

SETTINGS = """[input]
labelled = ["labels"]
articles = ["in"]
keep = ["language"]
[training]
resampling = "none"
[review]
capacity = 40
inbox = "inbox"
outbox = "outbox"
format = "csv"
"""


@pytest.fixture(scope="session")
def first_day(labelled, tmp_path_factory):
    """A project with its first model, which takes most of a first run's time."""
    folder = tmp_path_factory.mktemp("first-day")
    (folder / "labels").mkdir()
    labelled.to_parquet(folder / "labels/first.parquet")
    (folder / "triage.toml").write_text(SETTINGS)
    retraining.retrain(Project.open(settingsfile.load(folder / "triage.toml"), lambda: START))
    return folder


@pytest.fixture
def desk(bare, first_day, articles):
    shutil.copytree(first_day, bare.folder, dirs_exist_ok=True)
    Path("in").mkdir()
    articles.to_parquet("in/first.parquet")
    desk = Desk()
    desk.run = lambda: pipeline.run(desk.project).plain()
    desk.first = desk.run()
    return desk


def test_a_day_in_and_out(desk):
    assert desk.first["outbox"]["batch"]["rows"] == 40
    assert desk.run()["outbox"] is None
    batch = pd.read_csv("outbox/batch-00001.csv")
    batch[:15].assign(verdict="bad").to_csv("inbox/back.csv")
    later = desk.run()
    assert (later["imported"]["imported"], later["trained"], later["outbox"]["batch"]) == (
        15,
        None,
        None,
    )
    changes = pd.read_parquet(later["outbox"]["decisions"]["path"])
    assert set(changes.decision) == {"suppress"}
    assert pipeline.idle(desk.project)

    desk.wait(1)
    tomorrow = desk.run()
    assert tomorrow["outbox"]["batch"]["rows"] == 15  # the reviewers still hold 25
    assert tomorrow["trained"]["from_verdicts"] == 15
    desk.wait(15)
    desk.run()
    desk.run()  # it takes two to believe the clock
    sent = pd.concat(map(pd.read_parquet, sorted(Path("outbox").glob("decisions-*"))))
    replayed, now = dict(zip(sent.article_id, sent.decision, strict=True)), desk.decisions()
    assert now == dict.fromkeys(now, "normal") | replayed
    queue = pd.read_parquet(Path(desk.first["path"], "queues/confirm_bad"))
    assert (len(queue), queue.text.count()) == (desk.first["confirm_bad"], 0)


@pytest.mark.parametrize(
    "spoil", ["none", "shuffled", "swapped", "all new and swapped", "noise added", "cut"]
)
def test_a_new_model_goes_live_only_if_it_is_no_worse(desk, labelled, spoil):
    more, rng, swap = sample(900, 8), np.random.default_rng(0), {"good": "bad", "bad": "good"}
    {
        "none": pd.concat([labelled, more]),
        "shuffled": labelled.assign(label=rng.permutation(labelled.label)),
        "swapped": labelled.replace(swap),
        "cut": more[:150],
        "all new and swapped": more.replace(swap),
        "noise added": pd.concat([labelled, more.assign(label=rng.permutation(more.label))]),
    }[spoil].to_parquet("labels/first.parquet")
    run = desk.run()
    card = run["trained"]
    assert bool(run["alerts"]) == (spoil != "none")
    assert (models.live_id(desk.project.workspace) == card["model_id"]) == (spoil == "none"), card[
        "comparison"
    ]
    assert set(card["comparison"]["queue_shares"]["confirm_bad"]) == {"live", "new"}
    assert desk.run()["trained"] is None


def test_a_failed_training_does_not_stop_the_scoring(desk, bare):
    Path("labels/more.csv").write_text("text,label\nx,dubious\n")
    sample(50, 9).to_parquet("in/second.parquet")
    run = desk.run()
    assert (run["scored"], run["problems"][0]["measure"]) == (50, "training_failed")
    assert "training_failed" in Path("workspace/dashboard/metrics.prom").read_text()
    assert "dubious" in bare("report")["alerts"][-1]["message"]


def test_a_rollback_pins_until_the_next_promotion(cli, labelled):
    def live():
        return [one["model_id"][:5] for one in cli("models", "list")["models"] if one["live"]]

    labelled[:200].to_parquet("l.parquet")
    assert "none to go back to" in cli.refusal("models", "rollback")
    cli("train", "l.parquet")
    cli("models", "rollback")
    assert "pinned" in cli("train", "l.parquet")["kept_aside"]
    assert live() == ["00001"]
    cli("models", "promote", 3)
    cli("train", "l.parquet")
    assert live() == ["00004"]
    assert cli("models", "rollback")["model_id"].startswith("00003")
    assert cli.table("models").pinned.tolist() == [False, False, True, False]


def holds(folder, needle):
    tables = (pd.read_parquet(path).astype(str) for path in Path(folder).rglob("*.parquet"))
    return any(table[name].str.contains(needle).any() for table in tables for name in table)


def test_an_erased_article_is_gone_and_stays_out(cli, labelled):
    secret = {
        "id": "x",
        "text": "Miracle pills, buy today! Only idiots! Zebulon Quux",
        "note": "Zebulon",
    }
    cli.settings('[input]\nkeep = ["note"]\n[training]\nresampling = "none"')
    pd.concat([labelled, pd.DataFrame([secret | {"label": "bad", "text": "Zebulon"}])]).to_parquet(
        "l.parquet"
    )
    model = cli("train", "l.parquet")["model_id"]
    rows = [
        secret,
        secret | {"id": "copy"},
        {"id": "y", "text": "Click here now to win!", "note": "stays"},
    ]
    cli.score(rows)
    cli("review", "export", "b.csv")
    erased = cli("erase", "x")
    assert not holds("workspace", "Zebulon")
    assert holds("workspace", "stays")
    assert (erased["exports"][0]["file"], erased["models"]) == ("b.csv", [f"models/{model}"])
    assert cli.score([*rows, secret | {"text": "edited"}])["rejected_by_reason"] == {"erased": 3}
    assert cli("train", "l.parquet")["skipped"] == {"erased": 1}
    assert cli("history", "copy")["status"] == "erased"


def test_pruning_keeps_verdicts_history_and_the_memory_of_files(desk, bare):
    pd.read_csv("outbox/batch-00001.csv").assign(verdict=["good", "bad"] * 20).to_csv(
        "inbox/back.csv"
    )
    desk.run()
    desk.wait(100)
    before = {key: value for key, value in desk.decisions().items() if value != "normal"}
    assert not bare("prune")["removed"]
    assert retention.prunable(desk.project, 90)
    assert bare("prune", "--yes")["removed"]
    assert not list(Path("workspace/runs").iterdir())
    assert {key: value for key, value in desk.decisions().items() if value != "normal"} == before
    assert set(before.values()) == {"promote", "suppress"}
    assert bare.table("runs").scored.tolist() == [400]
    assert bare("score", "in")["run_id"] is None
    assert bare.score(sample(5, 9))["run_id"].startswith("0000002")


@pytest.mark.parametrize(
    "setting", ["sheet=A", "encoding=utf-8", "decimal=,", "delimiter=;", "quotes=false"]
)
def test_correcting_how_the_labels_are_read_makes_a_training_due(desk, setting):
    assert not retraining.is_due(desk.project)
    assert retraining.is_due(Desk(f"input.{setting}").project)
