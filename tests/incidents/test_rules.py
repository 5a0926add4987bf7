from pathlib import Path

import pandas as pd
import pytest

import triage
from tests.incidents.scams import chatter
from tests.site import Site

RULES = """
[[rules]]
name = "shadow"
pattern = 'AB-\\d{5}'
action = "count"
[[rules]]
name = "official"
where = { by = [42] }
action = "pass"
[[rules]]
name = "banned"
words = { file = "banned.txt" }
"""


@pytest.fixture
def ruled(cli, texts):
    cli.settings(RULES)
    Path("banned.txt").write_text("# Legal\r\n lawsuit \r\n\r\n赌博\r\n", "utf-16")
    fine, spam = texts["confirm_good"][0], texts["confirm_bad"][0]
    rows = [
        ("word", f"{fine} <b>l4w</b>suit", 1, "bad"),
        ("official", f"{spam} lawsuit", 42, "good"),
        ("shadow", f"{fine} AB-12345", 1, "good"),
        ("spam", spam, 1, "bad"),
    ]
    return pd.DataFrame(rows, columns=["id", "text", "by", "label"])


def test_rules_route_and_are_named_everywhere_but_change_no_score(cli, ruled, model):
    run = cli.score(ruled)
    scores = cli.table("scores").set_index("article_id")
    assert scores.score.tolist() == pytest.approx(model.score(ruled))
    assert scores.route.tolist() == ["confirm_bad", "pass", "confirm_good", "confirm_bad"]
    assert list(map(list, scores.rules)) == [["banned"], ["official", "banned"], ["shadow"], []]
    assert [rule["matched"] for rule in run["rules"]] == [1, 1, 2]
    routed = triage.load_model("workspace", "triage.toml").route(ruled)
    assert routed.route.tolist() == scores.route.tolist()
    assert list(map(list, routed.rules)) == list(map(list, scores.rules))

    cli("review", "export", "b.parquet", "--queue", "confirm_bad")
    batch = pd.read_parquet("b.parquet")
    assert batch.article_id.tolist() == ["word", "spam"]
    assert batch.reasons[0].startswith("rule banned: “l4wsuit”")
    batch.assign(verdict="bad").to_parquet("b.parquet")
    cli("review", "import", "b.parquet")
    assert cli("history", "word")["events"][0]["rules"] == ["banned"]
    assert cli.table("rules").set_index("rule").loc["banned", ["reviews", "rate"]].tolist() == [
        1,
        1,
    ]
    metrics = Path("workspace/dashboard/metrics.prom").read_text()
    assert 'triage_rule_confirmed_ratio{rule="banned"} 1.0' in metrics
    cli("report")
    assert "<bdi>banned</bdi>" in Path("report.html").read_text()


def test_the_audit_covers_what_rules_pass(cli, ruled):
    cli.score(ruled)
    cli("review", "export", "b.parquet", "--queue", "audit")
    audit = pd.read_parquet("b.parquet")
    assert "official" in audit.article_id.tolist()
    assert audit.reasons.isna().all()


@pytest.mark.parametrize(
    "condition",
    [
        "pattern = '(a'",
        "pattern = '(a)\\1'",
        "words = { file = 'no.txt' }",
        "where = { no = 1 }",
        "words = { file = '.' }",
        "",
    ],
)
def test_a_wrong_rule_is_named_and_nothing_is_scored(cli, articles, condition):
    cli.settings(f"[[rules]]\nname = 'mine'\n{condition}")
    articles.to_csv("a.csv")
    assert "'mine'" in cli.refusal("score", "a.csv")
    assert "'mine'" in cli.refusal("rules", "test", "a.csv")
    assert not Path("workspace/runs").exists()


def test_trying_rules_shows_their_worth_and_changes_nothing(cli, ruled):
    ruled.to_csv("a.csv")
    result = cli("rules", "test", "a.csv", "--set", "input.author=absent")
    banned = result["rules"][2]
    assert (banned["matches"], banned["precision"], banned["overlap"]) == (2, 0.5, {"official": 1})
    assert banned["routes"] == {"confirm_good": 1, "confirm_bad": 1, "pass": 0}
    assert [one["match"] for one in banned["examples"]] == ["l4wsuit", "lawsuit"]
    assert result["rules"][0]["examples"][0]["match"] == "AB-12345"
    assert triage.load_model("workspace", "triage.toml").test_rules(ruled) == result
    assert "50.0% of 2 labelled" in cli.text("rules", "test", "a.csv")
    assert not Path("workspace/runs").exists()


def test_a_loose_rule_lies_outside_the_quota_and_starves_nobody(cli, texts):
    rules = "[[rules]]\nname='loose'\nwords=['loose']\n[[rules]]\nname='rare'\nwords=['rare']\n"
    cli.settings(
        f"[routing]\nlow = {{count = 10}}\nhigh = 'off'\n[review]\naudit_share = 0\n{rules}"
    )
    many = [f"loose {text}" for text in chatter(300).text]
    run = cli.score({"text": [*many, "a rare word", *texts["confirm_bad"][:30]]})
    assert run["confirm_bad"] == 311
    for size, counts in ((16, [7, 1, 8]), (100, [98, 0, 2])):
        cli("review", "export", f"{size}.parquet", "--size", size)
        kinds = pd.read_parquet(f"{size}.parquet").reasons.str.extract(r"^rule (\w+)")[0].fillna("")
        assert [(kinds == kind).sum() for kind in ("loose", "rare", "")] == counts
        assert kinds[0]


@pytest.mark.slow
def test_changed_rules_reach_the_unexpired_articles_and_nothing_else_changes(cli, texts):
    site, (plain, other), spam = Site(), texts["pass"][:2], texts["confirm_bad"][0]
    site.drop([("old", f"{plain} zork")])
    site.run()
    site.wait(15)
    first = site.drop(
        [("a", f"{other} zork"), ("b", f"{spam} blip"), ("edited", f"{plain} zork zork")]
    )
    site.run()
    site.drop([("edited", plain)])
    site.run()
    site.gzip_a_file(type("Chooser", (), {"choice": lambda _: first}))
    before = site.agreed()
    assert before == {"b": "pending"}
    for rules, expected, changed in (
        ("{name='z', words=['zork'], action='count'}", before, 1),
        (
            "{name='z', words=['zork']}, {name='b', words=['blip'], action='pass'}",
            {"a": "pending"},
            2,
        ),
        ("", before, 2),
    ):
        site.reopen(f"rules=[{rules}]", "routing.low=0.9", "routing.high=1")
        assert site.run().revised.articles == changed
        assert site.agreed() == expected
        assert site.run().revised is None
    assert triage.read_table("scores").groupby("content_hash").score.nunique().max() == 1
    site.wait(14.1)
    site.run()
    assert site.agreed() == {}


@pytest.mark.slow
def test_rules_catch_up_with_a_source_that_was_away(cli, texts):
    site = Site()
    source = site.drop([("a", f"{texts['pass'][0]} zork"), ("b", f"{texts['pass'][1]} blip")])
    site.run()
    site.reopen("rules=[{name='z', words=['zork']}]")
    site.run()
    away = source.rename("away.csv")
    site.reopen("rules=[{name='b', words=['blip']}]")
    site.run()
    assert (site.agreed(), site.run().revised) == ({}, None)
    away.rename(source)
    site.run()
    assert (site.agreed(), site.run().revised) == ({"b": "pending"}, None)


def test_a_passed_article_keeps_its_source_through_a_revision(cli, texts):
    site, text = Site(), f"{texts['pass'][0]} zork"
    site.drop([("a", text)])
    site.run()
    site.reopen("rules=[{name='z', words=['zork'], action='count'}]")
    assert site.run().revised.articles == 1
    assert cli("explain", "--id", "a")["score"] == cli("explain", text)["score"]
