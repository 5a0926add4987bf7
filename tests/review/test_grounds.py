import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

GROUNDS = ["spam", '=1+1, "<$text>"']


@pytest.fixture
def scored(cli, texts):
    cli.settings(f"[review]\naudit_share = 0\ngrounds = {json.dumps(GROUNDS)}")
    cli.score({"id": list("abc"), "text": ["😀 " + text for text in texts["confirm_bad"][:3]]})
    return cli


def grounds(cli):
    cli("decisions", "now.parquet")
    return pd.read_parquet("now.parquet").set_index("article_id").ground.dropna().to_dict()


def test_a_sheet_offers_them_and_its_corrections_count(scored):
    scored("review", "export", "b.xlsx")
    book = openpyxl.load_workbook("b.xlsx")
    assert [(cell.value, cell.data_type) for cell in book["Grounds"]["A"]] == [
        (g, "s") for g in GROUNDS
    ]
    sheet = pd.read_excel("b.xlsx", engine="calamine").sort_values("article_id")
    sheet = sheet.assign(
        verdict=["bad", "ordinary", "bad"], ground=[" SPAM", "spam", "typo"], note="why"
    )
    sheet.to_csv("back.csv")
    assert "'typo' is not in review.grounds" in scored.refusal("review", "import", "back.csv")
    assert grounds(scored) == {"a": "spam"}

    shutil.copy("back.csv", "old.csv")
    sheet.assign(ground=GROUNDS[1]).to_csv("back.csv")
    assert scored("review", "import", "back.csv")["imported"] == 2
    Path("old.csv").touch()
    scored.refusal("review", "import", "old.csv")
    sheet[["review_id", "verdict"]].to_csv("cut.csv")
    assert scored("review", "import", "cut.csv")["imported"] == 0
    assert grounds(scored) == dict.fromkeys("ac", GROUNDS[1])

    scored("review", "override", "a", "bad", "--ground", "spam")
    scored("review", "override", "c", "ordinary")
    assert grounds(scored) == {"a": "spam"}
    assert scored.table("grounds").ground.tolist() == ["spam"]
    assert [event.get("note") for event in scored("history", "b")["events"]][-1] == "why"


def test_label_studio_gets_highlights_and_gives_grounds_back(scored):
    scored("review", "export", "tasks.json")
    choices = ElementTree.parse("tasks.xml").findall("Choices[@name='ground']/Choice")
    offered = [choice.get("value") for choice in choices]
    assert len(offered) == 2 and "$" not in offered[1]
    task = json.loads(Path("tasks.json").read_text("utf-8"))[0]
    spans = [one["value"] for one in task["predictions"][0]["result"] if one["type"] == "labels"]
    assert spans and all(f"“{one['text']}”" in task["data"]["reasons"] for one in spans)
    said = {
        "verdict": {"choices": ["bad"]},
        "ground": {"choices": offered[1:]},
        "note": {"text": ["why"]},
    }
    results = [{"from_name": name, "value": value} for name, value in said.items()]
    task["annotations"] = [
        {"completed_by": 1, "result": task["predictions"][0]["result"][1:] + results}
    ]
    Path("back.json").write_text(json.dumps([task]))
    scored("review", "import", "back.json")
    assert grounds(scored) == {task["data"]["article_id"]: GROUNDS[1]}


def test_audit_rows_are_mixed_in(cli, articles):
    cli.score(articles)
    cli("review", "export", "b.csv", "--size", 100, "--set", "review.audit_share=0.3")
    places = pd.read_csv("b.csv").query("queue == 'audit'").index
    assert len(places) == 30 and 30 < places.to_numpy().mean() < 70
