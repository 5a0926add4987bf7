"""Metadata on the census, with each solver, and categories on the Chinese headlines.

    python benchmarks/toolbox.py CORPORA

CORPORA holds adult/ and thucnews/, each with train.parquet and test.parquet.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

import triage


def read(corpus: Path) -> list[pd.DataFrame]:
    return [pd.read_parquet(corpus / f"{part}.parquet") for part in ("train", "test")]


def census(train: pd.DataFrame, test: pd.DataFrame) -> None:
    columns = train.drop(columns=["id", "label"])
    numeric = list(columns.select_dtypes("number"))
    settings = {
        "input": {"text": []},
        "features": {"numeric": numeric, "categorical": list(columns.drop(columns=numeric))},
        "labels": {"good": ">50K", "bad": "<=50K"},
    }
    for solver in ("batch", "adam", "sgd"):
        scores = triage.train(train, settings | {"training": {"solver": solver}}).score(test)
        print(f"adult, {solver}: ROC AUC {roc_auc_score(test.label == '>50K', scores):.4f}")


def headlines(train: pd.DataFrame, test: pd.DataFrame) -> None:
    names, topics = sorted(set(train.label)), train.assign(category=train.label)
    model = triage.train(
        train.assign(label=(train.label == names[0]).map({True: "good", False: "bad"}))
    )
    for name in names:
        model = model.with_category(name, topics)
    routed = model.route(test)
    strongest = pd.DataFrame(list(routed.category_scores)).idxmax(axis=1)
    print(f"strongest category right: {(strongest == test.label).mean():.3f}")
    print(f"`category` right: {(routed.category == test.label).mean():.3f}")
    without = (model.without_category(name).route(test[test.label == name]) for name in names)
    shares = [rows.category.isna().mean() for rows in without]
    print(f"unclaimed when its model is removed: {min(shares):.2f} to {max(shares):.2f}")


if __name__ == "__main__":
    census(*read(Path(sys.argv[1], "adult")))
    headlines(*read(Path(sys.argv[1], "thucnews")))
