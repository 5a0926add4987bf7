"""A cell is read once and by itself, and a typed column stays typed."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import triage
from triage.ingest import articles as article_rows
from triage.ingest import values
from triage.settings import Features

NUMBERS = st.text("0123456789.,-+e ", max_size=7) | st.sampled_from(
    ["inf", "-Infinity", "nan", "1e999", "0x10", "1_0", "n/a", "１２", "1.234", "1,5", "9" * 30]
)


@given(st.lists(NUMBERS | st.none(), min_size=1), st.sampled_from([None, ".", ","]))
def test_a_number_does_not_depend_on_its_neighbours(cells, decimal):
    def read(some):
        untyped = pa.nulls(len(some), pa.float64())
        found, wrong = values.numbers(pa.array(some, pa.string()), untyped, "n", decimal)
        return [wrong.get(place) or repr(number) for place, number in enumerate(found.tolist())]

    assert read(cells) == [read([cell])[0] for cell in cells]
    # With a space after it, a cell is not for Arrow's quick way.
    spaced = read([cell and cell + " " for cell in cells])
    assert [one for one in spaced if "'" not in one] == [o for o in read(cells) if "'" not in o]


@pytest.fixture(scope="module")
def priced():
    """A model to which a price below 10 is bad."""
    price = np.resize([1.234, 2.5, 3.0, 1234, 2500, 900], 300)
    frame = pd.DataFrame({"text": [f"post {n}" for n in range(300)], "price": price})
    frame["label"] = np.where(price < 10, "bad", "good")
    return triage.train(frame, {"features": {"numeric": ["price"]}})


def save_typed(form):
    frame = pd.DataFrame({"id": ["a", "b"], "text": "post", "price": [1.234, 1234.0]})
    if form == "xlsx":
        frame.assign(price=[1.234, "1.234"]).to_excel("a.xlsx")
    elif form == "jsonl":
        frame.assign(price=[1.234, "1.234"]).to_json("a.jsonl", orient="records", lines=True)
    elif form == "sql":
        with closing(sqlite3.connect("a.db")) as database:
            frame.to_sql("t", database)
        source = "url='sqlite:///a.db', query='SELECT * FROM t', cursor='index'"
        return ["--set", f"input.database={{{source}}}"]
    else:
        cells = {"decimal": [Decimal("1.234"), Decimal(1234)], "float": frame.price}[form]
        frame.assign(price=cells).to_parquet("a.parquet")
    return list(Path().glob("a.*"))


@pytest.mark.parametrize("form", ["float", "decimal", "xlsx", "jsonl", "sql"])
def test_the_decimal_mark_is_for_text_alone(bare, priced, form):
    if form == "sql":
        pytest.importorskip("sqlalchemy", reason="needs the 'sql' extra")
    priced.save("workspace")
    bare("score", *save_typed(form), "--set", "input.decimal=,")
    assert bare.table("scores").route.tolist() == ["confirm_bad", "confirm_good"]


def test_a_frames_floats_stay_floats(priced, tmp_path):
    priced.save(tmp_path)
    model = triage.load_model(tmp_path, {"input": {"decimal": ","}})
    for cells in ([1.234, 1234], [1.234, "1.234"], pd.Categorical([1.234, 1234])):
        low, high = model.score(pd.DataFrame({"text": "post", "price": cells}))
        assert low < 0.1 < 0.9 < high
    assert model.explain("post", price=1.234)["score"] == pytest.approx(low)


@pytest.mark.parametrize("later", [[], ["--set", "input.decimal=."], ["--set", "input.decimal=,"]])
def test_a_stored_number_is_not_read_again(bare, priced, later):
    priced.save("workspace")
    bare.score({"id": ["a"], "text": ["one"], "price": [1.234]})
    Path("b.csv").write_text("id;text;price\nb;two;1,5\nc;three;1.234\n")
    bare("score", "b.csv", "--set", "input.decimal=,")
    bare("review", "export", "b.parquet", "--set", "review.audit_share=0", *later)
    batch = pd.read_parquet("b.parquet").set_index("article_id").sort_index()
    assert batch.columns[-1] == "price"
    assert batch.price.tolist() == ["1.234", "1,5", "1.234"]
    first = batch.reasons.str.extract(r"^“price = (.*?)” (.)").to_numpy().tolist()
    assert first == [["1.234", "-"], ["1,5", "-"], ["1.234", "+"]]


def test_a_kept_column_may_have_any_name_and_type(cli, articles):
    names = ["path", "file_row_number", "filename", "file_index", "Sequence", "number", "number:x"]
    names += ["annotations", "is_edit", "columns"]
    columns = {name: pa.array(["secret"] * 400) for name in names}
    for n, kind in enumerate([pa.timestamp("ns"), pa.duration("ns"), pa.time64("ns")]):
        columns[f"times{n}"] = pa.array([[1_000_000_001]] * 400, pa.list_(kind))
    pq.write_table(pa.table(dict(articles[["id", "text"]]) | columns), "a.parquet")
    cli.settings(f"[input]\nkeep = {list(columns)}")
    assert cli.process("score", "a.parquet").status == 0
    assert cli.table("scores").times0[0] == "1970-01-01T00:00:01.000000001"
    cli("review", "export", "b.parquet", "--size", 20)
    batch = pd.read_parquet("b.parquet")
    assert batch.path.tolist() == batch.file_row_number.tolist() == ["secret"] * 20
    batch.assign(verdict="bad").to_csv("b.csv")
    assert cli("review", "import", "b.csv")["imported"] == 20
    cli("erase", batch.article_id[0])
    erased = cli.table("scores").set_index("article_id").loc[batch.article_id[0]]
    assert "secret" not in erased.drop("rules").tolist()


def test_a_kept_float_is_not_taken_for_thousands_once_it_is_a_feature():
    stored = pa.table({"text": ["a"] * 4, "price": ["1.261", "2.5", "1.234,5", "0.125"]})
    usable, rejects = article_rows.from_stored(stored, Features(numeric=("price",)), ",")
    assert usable["number:price"].to_pylist() == [2.5, 1234.5, 0.125]
    assert rejects["row"].to_pylist() == [0]


def test_two_columns_that_would_share_a_name_are_refused(cli, articles):
    articles.assign(score=1, input_score=2).to_parquet("a.parquet")
    assert "Rename" in cli.refusal("score", "a.parquet", "--set", "input.keep=[score,input_score]")
