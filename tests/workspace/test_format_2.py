"""format-2/ is a workspace that release 0.2 wrote. Never write it again: every later release must
open it, and get the same scores, decisions and corrected labels."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).with_name("format-2")


def test_it_opens_whole(bare):
    shutil.copytree(STORED, bare.folder, dirs_exist_ok=True)
    bare("decisions", "now.csv")
    now, then = (
        pd.read_csv(name, index_col="article_id").sort_index()
        for name in ("now.csv", "decisions.csv")
    )
    pd.testing.assert_frame_equal(now[["decision", "ground"]], then[["decision", "ground"]])
    assert set(then.decision) == {"promote", "suppress", "pending", "normal"}
    suppressed = then.ground.dropna().index[0]
    assert "a generated note" in bare.text("history", suppressed)
    assert bare("review", "export", "again.html", "--batch", 1)["rows"] > 0
    bare("report")

    stored = bare.table("scores")
    assert stored.score.isna().any()
    for model, own in stored.dropna(subset="score").groupby("model_id"):
        bare("models", "promote", model)
        again = bare.table("scores", bare("score", "articles.csv", "--again"))
        scores = again.set_index("article_id").score[own.article_id]
        assert scores.tolist() == pytest.approx(own.score.tolist(), abs=1e-6)
    assert bare("train", "labelled.csv")["corrected"] == 3
