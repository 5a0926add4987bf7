import gzip
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

import triage
from tests.incidents.scams import chatter, variants

NO_QUEUES = "[routing]\nlow = 'off'\nhigh = 'off'\n[review]\naudit_share = 0\n"


def ids(result):
    return [one["article_id"] for one in result["matches"]]


@pytest.fixture
def day(cli):
    cli.settings(NO_QUEUES)
    frame = pd.concat([chatter(1500), variants(40)]).sample(frac=1, random_state=0)
    frame.assign(by=frame.id.str[:4]).to_csv("day.csv", index=False)
    cli("score", "day.csv")
    return frame.set_index("id").text


def test_one_example_finds_its_family_and_one_import_rules_on_them(cli, day):
    scams = sorted(variants(40).id)
    assert sorted(ids(cli("find", "--text", variants(1, seed=9).text[0]))) == scams
    result = cli("find", "--like", "scam0-7", "--export", "b.parquet")
    assert (ids(result)[0], sorted(ids(result))) == ("scam0-7", scams)
    batch = pd.read_parquet("b.parquet")
    assert batch.text.tolist() == day[batch.article_id].tolist()
    batch.assign(verdict="bad").to_parquet("b.parquet")
    cli("review", "import", "b.parquet")
    assert cli("decisions", "d.csv")["suppress"] == 40
    assert set(triage.find(like="scam0-7").decision) == {"suppress"}


def test_words_and_columns_find_current_versions_only(cli, day):
    cli.score({"id": ["scam0-1"], "text": ["All gone"], "by": ["scam"]})
    cli("erase", "scam0-2")
    assert len(ids(cli("find", "--words", "PARCEL", "--words", "the sender"))) == 38
    assert len(triage.find(where={"by": "scam"})) == 39
    assert cli("find", "--where", "by=day0", "--limit", 5)["is_cut"]
    assert "no column 'nope'" in cli.refusal("find", "--where", "nope=1")
    assert "erased" in cli.refusal("explain", "--id", "scam0-2")
    assert "Say what to find" in cli.refusal("find")


def test_an_override_on_a_passed_article_teaches_the_next_training(cli, day, labelled):
    assert cli("explain", "--id", "scam0-1")["score"] == cli("explain", day["scam0-1"])["score"]
    assert cli("review", "override", "scam0-1", "bad")["text_kept"]
    Path("day.csv").write_text(Path("day.csv").read_text().replace("parcel", "package"))
    lost = cli.attempt("review", "override", "scam0-2", "bad")
    assert (lost.status, "--text" in lost.err) == (0, True)
    assert "no longer has it" in cli.refusal("explain", "--id", "scam0-2")
    assert "hash" in cli.refusal("review", "override", "scam0-2", "bad", "--text", "Other")
    assert cli("review", "override", "scam0-2", "bad", "--text", day["scam0-2"])["text_kept"]
    labelled.to_parquet("labelled.parquet")
    assert cli("train", "labelled.parquet")["from_verdicts"] == 2
    Path("day.csv").unlink()
    assert "is gone" in cli("find", "--words", "parcel")["out_of_reach"][0]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["parquet", "documents", "sql", "renamed column"])
def test_a_passed_text_is_fetched_from_any_source(cli, form):
    frame, article, arguments = chatter(300), "day0-250", ["in"]
    text, more = frame.text[250], ""
    Path("in").mkdir()
    if form == "parquet":
        frame.to_parquet("in/a.parquet", row_group_size=50)
    elif form == "documents":
        Path("in/deep").mkdir()
        Path("in", article := "deep/a.txt").write_text(text)
    elif form == "sql":
        pytest.importorskip("sqlalchemy", reason="needs the 'sql' extra")
        frame.assign(n=range(300)).to_sql("posts", sqlite3.connect("site.db"))
        more = "[input.database]\nurl='sqlite:///site.db'\nquery='SELECT * FROM posts'\ncursor='n'"
        arguments = []
    else:
        frame.rename(columns={"text": "body"}).to_csv("in/a.csv")
        arguments += ["--set", "input.text=body"]
    cli.settings(NO_QUEUES + more)
    cli("score", *arguments)
    assert cli("explain", "--id", article)["score"] == cli("explain", text)["score"]
    assert ids(cli("find", "--like", article)) == [article]


def test_an_edit_that_passed_before_its_article_was_suppressed_comes_with_its_text(desk, texts):
    spam, clean = texts["confirm_bad"][0], texts["pass"][0]
    desk.score({"id": ["a"], "text": [spam]})
    desk.score({"id": ["a"], "text": [clean]})
    desk.score({"id": ["copy"], "text": [spam]})
    desk.answer(desk.export(), "bad")
    assert desk.export().text.tolist() == [clean]


def test_an_archived_source_is_still_searched(cli, day):
    Path("old").mkdir()
    Path("old/day.csv.gz").write_bytes(gzip.compress(Path("day.csv").read_bytes()))
    Path("day.csv").unlink()
    assert len(ids(cli("find", "--words", "parcel", "--set", "input.articles=old"))) == 40
