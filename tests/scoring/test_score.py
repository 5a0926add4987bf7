import os
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from triage import tables
from triage.ingest import reader, shards
from triage.scoring import second_pass


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 60)
    monkeypatch.setattr(reader, "BATCH_ROWS", 25)


def test_both_ends_are_queued_with_their_text_and_the_middle_passes(cli, articles, model):
    run = cli.score(articles)
    scores = cli.table("scores")
    assert scores.article_id.tolist() == articles.id.tolist()
    assert (scores.score == model.score(articles)).all()
    expected = np.select([scores.score > 0.9, scores.score < 0.1], tables.QUEUES, "pass")
    assert (scores.route == expected).all()
    assert "text" not in scores
    for name, sign in zip(tables.QUEUES, (-1, 1), strict=True):
        queue = pd.read_parquet(Path(run["path"], "queues", name))
        assert len(queue) == run[name] == (expected == name).sum() > 0
        assert (sign * queue.score).is_monotonic_increasing
        assert queue.text.tolist() == articles.set_index("id").text[queue.article_id].tolist()
    assert run["days_of_review"] == (expected != "pass").sum() / 3000


def test_every_row_is_scored_or_rejected_with_its_place(cli):
    run = cli.score({"id": ["007", "007", "", "c", "d"], "text": ["a", "b", "c", " \n", None]})
    assert (run["rows"], run["scored"], run["rejected"]) == (5, 2, 3)
    assert cli.table("scores").article_id.tolist() == ["007", "007"]
    rejected = cli.table("rejected")
    assert rejected[["row", "reason"]].values.tolist() == [
        [3, "no id"],
        [4, "no text"],
        [5, "no text"],
    ]
    assert set(rejected.source) == {str(cli.folder / "articles-0.parquet")}


def test_without_an_id_column_the_content_hash_is_the_id(cli):
    cli.score({"title": ["A", None], "body": ["b", "c"]}, "--set", "input.text=[title,body]")
    scores = cli.table("scores")
    assert scores.article_id.equals(scores.content_hash)
    assert cli.table("audit").text.tolist() == ["A\n\nb", "c"]


def test_formats_folders_and_globs_give_the_same_scores(cli, articles, model, small_shards):
    Path("in/deep").mkdir(parents=True)
    articles[:150].to_parquet("in/a.parquet", row_group_size=20)
    articles[150:280].to_parquet("in/b.parquet")  # one row group, too large for a shard
    articles[280:350].to_csv("in/c.csv", index=False)
    articles[350:].to_json("in/deep/d.jsonl", orient="records", lines=True)
    for places in (["in"], ["in/*.parquet", "in/**/*.*", "in/c.csv"]):
        scores = cli.table("scores", cli("score", *places, "--again")).sort_values("sequence")
        assert scores.article_id.tolist() == articles.id.tolist()
        assert (scores.score == model.score(articles)).all()


def test_tables_have_one_schema_in_every_run_even_when_empty(cli, articles):
    cli.settings('[input]\nkeep = ["views", "category"]')
    cli.score(articles.assign(views=3, category="x"))
    Path("empty.csv").write_text("id,text\n")
    assert cli("score", "empty.csv")["rows"] == 0
    for name in tables.RUN_TABLES:
        paths = list(Path("workspace").glob(f"runs/*/{name}/*.parquet"))
        assert len(paths) == 2
        assert pq.read_schema(paths[0]).equals(pq.read_schema(paths[1]))
    query = "SELECT DISTINCT views, input_category FROM 'workspace/runs/*/scores/*.parquet'"
    assert duckdb.sql(query).fetchall() == [("3", "x")]


def test_an_unchanged_file_is_skipped_and_named(cli):
    path = Path("a.csv")
    path.write_text("id,text\n1,aaa\n")
    cli("score", path)
    path.touch()
    assert "a.csv" in cli.text("score", path)
    assert cli("score", path)["run_id"] is None
    assert cli("score", path, "--again")["scored"] == 1
    before = path.stat()
    path.write_text("id,text\n1,bbb\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cli("score", path)["scored"] == 1


def test_the_audit_sample_is_seeded_and_independent_of_the_shards(cli, articles, request):
    cli.settings("[review]\ncapacity = 100")
    first = cli.table("audit", cli.score(pd.concat([articles] * 3)))
    request.getfixturevalue("small_shards")
    articles.to_parquet("again.parquet", row_group_size=20)
    second = cli.table("audit", cli("score", "again.parquet"))
    assert first.article_id.tolist() == second.article_id.tolist()
    assert len(first) == first.text.nunique() == 40
    assert 0.05 < first.chance[0] < 0.2


def test_a_run_that_fails_leaves_nothing(cli, articles, monkeypatch, small_shards):
    def fail_late(scored, settled, real=second_pass.route):
        if scored.shard.index == 3:
            raise OSError(28, "full")
        return real(scored, settled)

    monkeypatch.setattr(second_pass, "route", fail_late)
    articles.to_parquet("a.parquet", row_group_size=20)
    result = cli.attempt("score", "a.parquet")
    assert (result.status, result.err.splitlines()[-1]) == (1, "Error: No space left on device.")
    assert not [*Path("workspace").glob("runs/*"), *Path("workspace").glob("staging/*")]


def test_mistakes_name_their_cause(cli):
    Path("a.csv").write_text("id,body\n1,x\n")
    assert "no column 'text' (it has: 'id', 'body'). Set input.text" in cli.refusal(
        "score", "a.csv"
    )
    assert "no file or folder b.csv" in cli.refusal("score", "b.csv")
    assert "triage train" in cli.refusal("score", "a.csv", "--set", "workspace=other")
