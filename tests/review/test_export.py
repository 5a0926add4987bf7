import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.conftest import sample
from tests.desk import Desk
from triage.review import export, heads, items, sheets
from triage.state import queues
from triage.workspace import lookup


def frame(texts, prefix="a"):
    return pd.DataFrame({"id": [f"{prefix}{n}" for n in range(len(texts))], "text": texts})


def test_the_heads_of_all_runs_share_a_batch_and_never_come_back(cli, desk, texts, monkeypatch):
    monkeypatch.setattr(queues, "FIRST_PAGE", 4)
    monkeypatch.setattr(heads, "LEAST_FAMILY", 100)
    articles = frame(texts["confirm_bad"][:30] + texts["confirm_good"][:7] + texts["pass"][:5])
    desk.score(articles[::2])
    desk.score(articles[1::2])
    ranked = cli.table("scores").sort_values("score").article_id.tolist()
    assert desk.export(size=10).article_id.tolist() == ranked[:5] + ranked[:-6:-1]
    desk.score(articles)
    assert desk.status()["backlog"] == 27
    assert desk.export(size=10).queue.value_counts().to_dict() == {
        "confirm_bad": 8,
        "confirm_good": 2,
    }
    assert desk.export(queue="confirm_good").empty
    desk.wait(3)
    assert len(desk.export()) == 37
    desk.wait(11)
    assert desk.export().empty
    assert desk.status()["queues"]["confirm_bad"]["expired"] == 30


def test_a_flood_of_near_copies_leaves_room_and_inherits_nothing(desk, texts):
    spam = "Click here now to win free cash! Miracle pills, buy today! Only idiots care! " * 2
    desk.score(frame([f"{spam} code {n}" for n in range(300)] + texts["confirm_bad"][:40]))
    batch = desk.export(size=30)
    flood = batch[batch.text.str.contains(" code ")]
    assert (len(batch), len(flood)) == (30, 3)
    desk.answer(flood, "bad")
    assert list(desk.decisions().values()).count("suppress") == 3


def test_an_edit_of_a_suppressed_article_or_of_its_copy_comes_back_with_its_text(desk, texts):
    bad, (first, second) = texts["confirm_bad"][0], texts["pass"][:2]
    desk.score({"id": ["a"], "text": [bad]})
    batch = desk.export()
    desk.score({"id": ["a"], "text": [first]})  # before the verdict is in
    desk.answer(batch, "bad")
    desk.score({"id": ["copy"], "text": [bad]})
    desk.score({"id": ["copy"], "text": [second]})
    assert desk.decisions() == {"a": "suppress", "copy": "suppress"}
    again = desk.export()
    assert again.text.tolist() == [first, second]
    desk.answer(again[:1], "good")
    assert desk.decisions() == {"a": "normal", "copy": "suppress"}


def test_the_audit_is_blind_favours_the_passed_and_estimates_the_misses(cli):
    desk, truth = (
        Desk("review.capacity=600", "review.audit_share=0.5", "routing.low=0.02"),
        sample(5000, 4),
    )
    desk.score(truth)
    batch = desk.export()
    audit = batch[batch.queue == "audit"]
    assert len(audit) == 300
    assert batch.text.is_unique
    assert audit[["score", "reasons"]].isna().all().all()
    desk.answer(batch, truth.set_index("id").label[batch.article_id].to_numpy())
    stored = pd.read_parquet("workspace/reviews/batches").query("queue == 'audit'")
    assert (stored.route == "pass").sum() >= 200
    assert (1 / stored.chance).sum() == pytest.approx(5000, rel=0.2)
    missed = ((cli.table("scores").route == "pass") & (truth.label == "bad")).sum()
    estimate = desk.status()["audit"]["missed_bad_articles"]
    assert 0 < estimate["low"] < missed < estimate["high"]


def test_a_split_batch_overlaps_a_little_and_measures_agreement(cli):
    cli.score(sample(1000, 4))
    result = cli("review", "export", "b.csv", "--size", 100, "--reviewers", "Ann,Bo")
    ann, bo = map(pd.read_csv, result["files"])
    assert (len(ann), len(bo), len(set(ann.article_id) & set(bo.article_id))) == (50, 50, 5)
    ann.assign(verdict="bad").to_csv("b-Ann.csv")
    bo.assign(verdict=np.where(bo.queue == "confirm_bad", "bad", "good")).to_csv("b-Bo.csv")
    cli("review", "import", *result["files"])
    shared = bo[bo.article_id.isin(ann.article_id)]
    agreement = cli("review", "status")["agreement"]
    assert (agreement["reviews"], agreement["rate"]) == (5, (shared.queue == "confirm_bad").mean())


HOSTILE = ["=1+1", " @SUM(A1)", "-2", "<r><t>x</t></r>", '好\x01书\n"二"', "😀" * 20_000]


@pytest.fixture
def hostile(cli):
    cli.settings("[routing]\nlow = 1\nhigh = 1\n[review]\naudit_share = 0")
    cli.score({"id": ["007", "1" * 20, "=A1", "d", "e", "f"], "text": HOSTILE})
    return cli


def test_a_workbook_holds_text_as_text(hostile):
    hostile("review", "export", "b.xlsx")
    page = openpyxl.load_workbook("b.xlsx").active
    cells = {row[1].value: row[4] for row in page.iter_rows(min_row=2)}
    assert set(cells) == {"007", "1" * 20, "=A1", "d", "e", "f"}
    assert all(cell.data_type != "f" for row in page for cell in row)
    assert [cells[key].value.strip() for key in ("007", "d")] == ["=1+1", HOSTILE[3]]
    assert cells["f"].value.endswith("has 20,000 characters]")
    assert len(cells["f"].value.encode("utf-16-le")) <= 2 * sheets.CELL_UNITS
    assert cells["f"].alignment.wrap_text
    assert page.data_validations.dataValidation[0].formula1 == '"good,ordinary,bad"'


def test_csv_opens_in_excel_without_formulas(hostile):
    hostile("review", "export", "b.csv")
    assert Path("b.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not [cell for row in rows for cell in row.values() if cell.strip()[:1] in tuple("=+-@")]
    assert HOSTILE[4] in [row["text"] for row in rows]


def test_a_lost_file_is_written_again_in_any_format(hostile):
    hostile("review", "export", "b.jsonl")
    hostile("review", "export", "b.json", "--batch", 1)
    lines = [json.loads(line) for line in Path("b.jsonl").read_bytes().splitlines()]
    tasks = json.loads(Path("b.json").read_bytes())
    assert sorted(line["text"] for line in lines) == sorted(HOSTILE)
    assert [task["data"]["review_id"] for task in tasks] == [line["review_id"] for line in lines]
    assert tasks[0]["predictions"][0]["result"][0]["value"] == {"choices": ["bad"]}
    assert "<Choices" in Path("b.xml").read_text()


def test_label_studios_tasks_hold_no_nul(cli):
    cli.settings("[input]\nkeep = ['by']\n[routing]\nlow = 1\nhigh = 1")
    cli.score({"id": ["a\0"], "text": ["spam\0here"], "by": ["x\0"]})
    cli("review", "export", "b.json")
    assert "\\u0000" not in Path("b.json").read_text()
    assert json.loads(Path("b.json").read_bytes())[0]["data"]["text"] == "spam here"


def test_a_failed_write_hands_out_nothing(hostile, monkeypatch):
    assert "no folder" in hostile.refusal("review", "export", "missing/b.csv")
    real = export.files.commit

    def full(built, target):
        if target.name == "b.csv":
            raise OSError(28, "full")
        real(built, target)

    monkeypatch.setattr(export.files, "commit", full)
    assert hostile.attempt("review", "export", "b.csv").status == 1
    assert hostile("review", "status")["backlog"] == 6


def test_an_export_never_replaces_verdicts_that_are_not_imported(hostile):
    hostile("review", "export", "b.csv", "--size", 2)
    pd.read_csv("b.csv").assign(verdict="bad").to_csv("b.csv")
    assert "Import it first" in hostile.refusal("review", "export", "b.csv")
    hostile("review", "import", "b.csv")
    assert hostile("review", "export", "b.csv")["rows"] == 4


def test_reasons_come_from_the_model_that_scored_and_explanations_add_up(cli, labelled):
    text = "马上点击，免费领取红包！Miracle pills, buy today!"
    cli.score({"id": ["a"], "text": [text]})
    explained = cli("explain", text, "--top", 3)
    logit = sum(part["contribution"] for part in explained["parts"])
    assert 1 / (1 + np.exp(-logit)) == pytest.approx(cli.table("scores").score[0], rel=1e-4)
    labelled.replace({"good": "bad", "bad": "good"}).to_parquet("flipped.parquet")
    cli("train", "flipped.parquet", "--set", "training.resampling=none")
    cli("review", "export", "b.parquet", "--queue", "confirm_bad")
    strongest = explained["parts"][1]
    assert strongest["feature"] in text
    assert pd.read_parquet("b.parquet").reasons[0].startswith(f"“{strongest['feature']}” -")


def test_a_tie_goes_to_someone_else(desk, texts):
    desk.score(frame(texts["confirm_bad"][:1]))
    item = desk.export()
    desk.answer(item, "bad", "Ann")
    desk.answer(item, "ordinary", "Bo")
    assert export.export(desk.project, "a.csv", reviewers=["Ann", "Bo"]).rows == 0
    assert desk.status()["tied"] == 1
    assert export.export(desk.project, "b.csv", reviewers=["Ann", "Bo", "Cy"]).files == ["b-Cy.csv"]


def test_long_texts_are_handed_out_whole_a_few_at_a_time(hostile, monkeypatch):
    monkeypatch.setattr(lookup, "LONG_TEXT", 3)
    monkeypatch.setattr(items, "PART_BYTES", 10)
    hostile("review", "export", "b.parquet")
    assert sorted(pd.read_parquet("b.parquet").text) == sorted(HOSTILE)
