from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import triage
from tests.conftest import shared
from triage.ingest import values

NO_TEXT = {"input": {"text": []}}


def xor(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 2, (400, 2))
    points = pd.DataFrame(corners + rng.normal(0, 0.01, (400, 2)), columns=["x", "y"])
    return points.assign(label=np.where(corners[:, 0] ^ corners[:, 1], "good", "bad"))


@pytest.mark.parametrize("solver", ["batch", "adam", "sgd"])
@pytest.mark.parametrize("seed", range(2))
def test_xor_needs_the_cross(solver, seed):
    def accuracy(crosses):
        features = {"numeric": ["x", "y"], "crosses": crosses}
        model = triage.train(
            xor(seed), NO_TEXT | {"features": features, "training": {"solver": solver}}
        )
        return ((model.score(xor(99)) > 0.5) == (xor(99).label == "good")).mean()

    assert accuracy([]) < 0.62
    assert accuracy([["x", "y"]]) >= 0.99


@pytest.mark.parametrize("solver", ["batch", "adam", "sgd"])
@pytest.mark.slow
def test_the_census_is_learnt_from_columns_alone(solver):
    train, test = (pd.read_parquet(shared(f"corpora/adult/{p}.parquet")) for p in ("train", "test"))
    columns = train.drop(columns=["id", "label"])
    numeric = list(columns.select_dtypes("number"))
    settings = {
        "features": {"numeric": numeric, "categorical": list(columns.drop(columns=numeric))},
        "labels": {"good": ">50K", "bad": "<=50K"},
        "training": {"solver": solver, "resampling": "none"},
    }
    from sklearn.metrics import roc_auc_score

    assert (
        roc_auc_score(test.label == ">50K", triage.train(train, NO_TEXT | settings).score(test))
        >= 0.918
    )


@pytest.fixture
def with_metadata(bare):
    rng = np.random.default_rng(0)
    age, channel = rng.uniform(0, 90, 900).round(), rng.choice(["news", "ads"], 900)
    age[::5] = np.nan
    good = (abs(age - 45) < 20) & (channel == "news") | np.isnan(age)
    frame = pd.DataFrame(
        {"text": "post", "age": age, "channel": channel, "label": np.where(good, "good", "bad")}
    )
    frame.assign(text=[f"post {n}" for n in range(900)]).to_csv("l.csv", index=False)
    bare.settings(
        '[features]\nnumeric = ["age"]\ncategorical = ["channel"]\ncrosses = [["age", "channel"]]'
    )
    bare("train", "l.csv")
    return bare


def test_effects_bend_and_missing_and_unseen_values_are_values(with_metadata):
    rows = ["5;news", "45,5; NEWS ", "85;news", "45;ads", "n/a;ads", "45;new", "many;news"]
    Path("a.csv").write_text("text;age;channel\n" + "".join(f"post;{row}\n" for row in rows))
    result = with_metadata.attempt("score", "a.csv")
    young, middle, old, ads, missing, unseen = with_metadata.table("scores").score
    assert max(young, old, ads) < 0.2 < 0.8 < min(middle, missing)
    assert ads < unseen < middle
    assert "'n/a' is read as a missing value" in result.err
    assert with_metadata.table("rejected").detail[0] == "in 'age', 'many' is not a number"
    assert with_metadata.table("confirm_good").age.isin(["45,5"]).any()

    parts = with_metadata("explain", "post", "--column", "age=45", "--column", "channel=ads")[
        "parts"
    ]
    assert "age = 45 and channel = ads" in [part["feature"] for part in parts]
    assert sum(part["contribution"] for part in parts) == pytest.approx(
        np.log(ads / (1 - ads)), abs=1e-4
    )
    Path("b.csv").write_text("text,age\npost,4\n")
    assert "no column 'channel'" in with_metadata.refusal("score", "b.csv")


def numbers(cells, decimal):
    return values.numbers(pa.array(cells), pa.nulls(len(cells), pa.float64()), "n", decimal)


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (
            ["1,5", "1 200", "1\u00a0200,5", "1,234.5", "1.234,5", "1,234,567", " −3 "],
            None,
            [1.5, 1200, 1200.5, 1234.5, 1234.5, 1234567, -3],
        ),
        (["1.200", "0,125"], ",", [1200, 0.125]),
        (["1.200", "1,200", "１２．５"], ".", [1.2, 1200, 12.5]),
    ],
)
def test_numbers_are_read_as_meant(cells, decimal, expected):
    found, wrong = numbers(cells, decimal)
    assert (found.tolist(), wrong) == (expected, {})


def test_a_number_that_could_mean_two_things_is_refused():
    _, wrong = numbers(["1,200", "1,5", "1.200", "12 34"], None)
    assert sorted(wrong) == [0, 3]
    assert "input.decimal" in wrong[0]
