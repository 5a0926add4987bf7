"""Runs docs/incidents.md as it is written."""

from pathlib import Path

import pandas as pd
import pytest

import triage
from tests.conftest import sample
from tests.incidents.scams import variants
from tests.test_docs import blocks
from tests.test_tutorial import perform


@pytest.mark.slow
@pytest.mark.xdist_group("prefect")
def test_a_report_leads_to_a_rule_and_then_to_a_better_model(cli, labelled, server):
    cli.settings("[input]\nlabelled = 'labelled.parquet'\narticles = 'incoming'\n")
    labelled.to_parquet("labelled.parquet")
    Path("incoming").mkdir()
    cli("train")
    first = triage.load_model()

    def missed(count, seed):
        many = variants(100 * count, seed)
        return many[first.score(many) > 0.1][:count].reset_index(drop=True)

    scams, fresh = missed(40, 0), missed(20, 1)
    scams.loc[0, "id"] = "4711"
    pd.concat([sample(500, 3)[["id", "text"]], scams]).to_csv("incoming/day1.csv")
    cli("score")

    def follow(block):
        for command in block.splitlines():
            perform(command, server)

    report, search, verdicts, rule, training = blocks("incidents.md", "sh")
    follow(report + search)
    pd.read_excel("wave.xlsx", dtype=str, engine="calamine").assign(verdict="bad").to_excel(
        "wave.xlsx", index=False
    )
    follow(verdicts)
    suppressed = pd.read_csv("decisions.csv").query("decision == 'suppress'").article_id
    assert sorted(suppressed) == sorted(scams.id)

    cli.settings(Path("triage.toml").read_text() + blocks("incidents.md", "toml")[0])
    fresh.to_csv("incoming/day2.csv")
    follow(rule)
    assert set(fresh.id) <= set(cli.table("confirm_bad").article_id)
    follow(training)
    assert (triage.load_model().score(missed(20, 2)) < 0.1).tolist() == [True] * 20
