from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.conftest import sample
from triage.state.reviewers import Pairs

NAMES = ["ann", "bo", "chen", "dee"]


def simulated(rng, accuracies, count):
    voters = np.array([*combinations(range(len(NAMES)), 2)])[rng.integers(6, size=count)].T
    right = rng.random(voters.shape) < np.array(accuracies)[voters]
    return Pairs(*np.array(NAMES)[voters], right[0] == right[1], np.ones(count))


def test_only_a_worse_reviewer_stands_out():
    rng = np.random.default_rng(0)
    assert not any(simulated(rng, [0.85] * 4, 300).standing_out() for _ in range(300))
    found = [simulated(rng, [0.95, 0.64, 0.95, 0.95], 600).standing_out() for _ in range(50)]
    assert found == [["bo"]] * 50


@pytest.mark.slow
def test_a_careless_reviewer_is_named_and_rechecked(cli):
    articles = sample(2500, 4).drop_duplicates("text")
    truth, rng = articles.set_index("id").label, np.random.default_rng(0)
    cli.settings(f"[review]\nreviewers = {NAMES}\noverlap = 0.3\ncapacity = 700")
    cli.score(articles)

    def answer(stem):
        parts = [pd.read_csv(p).assign(who=p.stem[2:]) for p in Path().glob(f"{stem}-*.csv")]
        for part in parts:
            is_wrong = (part.who == "bo") & (rng.random(len(part)) < 0.5)
            part["verdict"] = np.where(is_wrong, "bad", truth[part.article_id])
            part[["review_id", "verdict"]].to_csv(name := f"back-{stem}-{part.who[0]}.csv")
            cli("review", "import", name)
        return pd.concat(parts)

    def wrongly_suppressed():
        cli("decisions", "now.csv")
        suppressed = pd.read_csv("now.csv").query("decision == 'suppress'").article_id
        return (truth[suppressed] != "bad").sum()

    def standing_out():
        return [r["reviewer"] for r in cli("review", "status")["reviewers"] if r["stands_out"]]

    cli("review", "export", "a.csv")
    first = answer("a")
    pairs = Counter(first.groupby("article_id").who.agg(frozenset))
    assert len({n for pair, n in pairs.items() if len(pair) == 2} - {34, 35, 36}) == 0
    assert len([pair for pair in pairs if len(pair) == 2]) == 6
    assert standing_out() == ["bo"]
    assert "'bo'" in cli.text("report")
    assert 'agreement_ratio{reviewer="bo"}' in Path("workspace/dashboard/metrics.prom").read_text()
    assert wrongly_suppressed() > 5

    assert "'ann'" in cli.refusal("review", "export", "b.csv", "--recheck", "bob")
    cli("review", "export", "b.csv", "--recheck", "Bo", "--reviewers", "ann,bo")
    second = answer("b")
    alone = first.drop_duplicates("article_id", keep=False).query("who == 'bo'")
    assert (set(second.who), set(second.article_id)) == ({"ann"}, set(alone.article_id))
    assert wrongly_suppressed() == 0
    assert standing_out() == ["bo"]
