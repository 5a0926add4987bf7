from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import triage
from tests.conftest import sample


@pytest.fixture
def batch(cli, articles):
    cli.score(articles)
    cli("review", "export", "b.parquet", "--size", 10, "--set", "review.audit_share=0")
    return pd.read_parquet("b.parquet")


def recorded():
    table = pd.read_parquet("workspace/reviews/verdicts")
    return dict(zip(table.review_id, table.verdict, strict=True))


@pytest.mark.parametrize(("separator", "encoding"), [(";", "gb18030"), ("\t", "utf-16")])
def test_a_file_that_people_have_had_is_read_and_read_once(cli, batch, separator, encoding):
    cli.settings('[labels]\nbad = ["垃圾"]\ngood = [1]')
    batch["verdict"] = [" BAD ", "垃圾", "Good", "1", "ordinary", "", "Skip", None, "bad", "bad"]
    batch[:8][::-1].rename(columns=str.title).to_csv("b.csv", sep=separator, encoding=encoding)
    assert cli("review", "import", "b.csv") == {
        "imported": 5,
        "known": 0,
        "blank": 3,
        "problems": [],
    }
    assert recorded() == dict(
        zip(batch.review_id, ["bad", "bad", "good", "good", "ordinary"], strict=False)
    )
    assert cli("review", "import", "b.csv")["known"] == 5
    assert len(list(Path("workspace/reviews/verdicts").iterdir())) == 1


def test_wrong_rows_are_reported_and_the_others_kept(cli, batch):
    cli("review", "export", "b.xlsx", "--batch", 1)
    book = openpyxl.load_workbook("b.xlsx")
    page = book.active
    page["G2"], page["G3"], page["G4"], page["A4"] = "bad", "awful", "bad", "r9-9-ffffff"
    book.save("b.xlsx")
    error = cli.refusal("review", "import", "b.xlsx")
    assert "row 3: the verdict 'awful'" in error
    assert "row 4: no batch has the review id" in error
    assert recorded() == {batch.review_id[0]: "bad"}


def test_an_old_file_does_not_undo_a_correction(cli, batch):
    for name, verdict in (("old.csv", "bad"), ("new.csv", "good")):
        batch[:1].assign(verdict=verdict).to_csv(name)
        cli("review", "import", name)
    assert cli("review", "import", "old.csv")["imported"] == 0


def test_an_override_beats_the_votes_and_history_keeps_them(cli, batch):
    batch[:1].assign(verdict="bad", reviewer="Ann").to_csv("b.csv")
    cli("review", "import", "b.csv")
    article = batch.article_id[0]
    cli("review", "override", article, "Ordinary", "--reason", "appeal")
    history = cli("history", article)
    assert [e["event"] for e in history["events"]] == [
        "scored",
        "handed out",
        "verdict",
        "override",
    ]
    assert history["decision"] == "normal"
    assert "overturning bad, because: appeal" in cli.text("history", article)
    assert "No run" in cli.refusal("review", "override", "nobody", "bad")
    assert cli("decisions", "d.csv")["rows"] == len(pd.read_csv("d.csv")) == 400


def test_queue_verdicts_teach_but_only_audits_judge(cli, labelled):
    labelled.to_parquet("l.parquet")
    cli.score(truth := sample(1500, 7).eval("text = text + id"))
    cli("review", "export", "b.parquet", "--size", 200)
    batch = pd.read_parquet("b.parquet")
    batch.assign(verdict=truth.set_index("id").label[batch.article_id].to_numpy()).to_csv("b.csv")
    cli("review", "import", "b.csv")
    card = cli("train", "l.parquet", "--set", "training.resampling=none")
    assert (card["from_verdicts"], card["validation"]["rows"]) == (200, 900 + 20)
    assert triage.load_model("workspace").evaluate(truth)["seen_in_training"] == 200


def test_no_copy_of_an_old_file_undoes_a_correction_but_an_edit_does(cli, batch):
    def verdict_after(name, *verdicts):
        batch[: len(verdicts)].assign(verdict=verdicts).to_csv(name)
        cli("review", "import", name)
        return recorded()[batch.review_id[0]]

    assert verdict_after("old.csv", "ordinary") == "ordinary"
    assert verdict_after("new.csv", "bad") == "bad"
    assert verdict_after("copy.csv", "ordinary") == "bad"
    assert verdict_after("old.csv", "ordinary", "good") == "bad"
    assert verdict_after("longer.csv", "ordinary", "bad", "bad") == "bad"
    assert verdict_after("new.csv", "ordinary") == "ordinary"


@pytest.mark.parametrize("names", [[None, "Ann"], ["Ann", None]])
def test_a_name_on_one_of_two_verdicts_makes_no_second_voter(cli, batch, names):
    for verdict, name in zip(["ordinary", "bad"], names, strict=True):
        batch[:1].assign(verdict=verdict, reviewer=name).to_csv("b.csv")
        cli("review", "import", "b.csv")
    assert cli("history", batch.article_id[0])["decision"] == "suppress"


def test_the_audit_can_promote_only_what_was_in_confirm_good(cli, articles):
    cli.score(articles)
    cli("review", "export", "b.parquet", "--queue", "audit", "--size", 400)
    pd.read_parquet("b.parquet").assign(verdict="good").to_csv("b.csv")
    cli("review", "import", "b.csv")
    queued = cli.table("confirm_good").text.nunique()
    assert cli("decisions", "d.csv")["promote"] == queued > 0
