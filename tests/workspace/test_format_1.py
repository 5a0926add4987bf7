"""format-1/ is a workspace that release 0.1 wrote. Never write it again: every later release must
open it, and get the same scores and decisions."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import sample
from triage import settingsfile
from triage.project import Project
from triage.training import retraining

STORED = Path(__file__).with_name("format-1")


def test_it_opens_whole(bare):
    shutil.copytree(STORED, bare.folder, dirs_exist_ok=True)
    stored = bare.table("scores")
    assert len(stored) == 40
    bare("decisions", "now.csv")
    now, then = (
        pd.read_csv(name, index_col="article_id").decision for name in ("now.csv", "decisions.csv")
    )
    assert now.to_dict() == then.to_dict()
    assert set(then) == {"promote", "suppress", "pending", "normal"}
    assert len(bare("models", "list")["models"]) == 2
    assert bare("review", "export", "more.csv")["rows"] > 0
    bare("report")

    again = bare.table("scores", bare("score", "articles.csv", "--again"))
    assert again.content_hash.equals(stored.content_hash)
    assert again.score.tolist() == pytest.approx(stored.score.tolist(), abs=1e-6)
    for old, new in zip(stored.category_scores, again.category_scores, strict=True):
        assert new == pytest.approx(old, abs=1e-6)


def test_the_next_run_replaces_its_model_and_keeps_its_category(bare):
    shutil.copytree(STORED, bare.folder, dirs_exist_ok=True)
    sample(300, 1).assign(views=1, channel="a").to_parquet("l.parquet")
    before = bare.table("scores")
    project = Project.open(settingsfile.load(None, ["input.labelled=l.parquet"]))
    assert retraining.retrain(project).comparison
    bare("models", "promote", 3)
    assert not retraining.is_due(project)
    after = bare.table("scores", bare("score", "articles.csv", "--again"))
    assert after.category_scores[0] == pytest.approx(before.category_scores[0], abs=1e-6)
