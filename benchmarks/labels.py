"""Measures starting without labels, training on removed and kept, and finding wrong labels.

    python benchmarks/labels.py CORPORA NAME

CORPORA is laid out as for quality.py. The corpus's labels stand in for verdicts.
"""

import argparse
import os
import tempfile
import tomllib
from pathlib import Path

import pandas as pd
from harness import TRIAGE, timed, triage
from loop import read

BATCH, FLIPPED = 400, 0.05


def shown(*arguments: object) -> None:
    print(f"  {timed(*TRIAGE, *arguments)}  triage {' '.join(map(str, arguments))}")


def precision() -> str:
    return f"average precision {triage('evaluate', 'test.parquet')['average_precision_bad']:.3f}"


def without_labels(rows: pd.DataFrame) -> None:
    rows.drop(columns="label").to_parquet("pile.parquet")
    triage(
        "init",
        "pile.parquet",
        "--set",
        f"review.capacity={BATCH}",
        "--set",
        "review.format=parquet",
    )
    shown("run")
    batch = pd.read_parquet("outbox/batch-00001.parquet")
    verdicts = rows.set_index("id").label[batch.article_id].to_numpy()
    batch.assign(verdict=verdicts).to_parquet("inbox/back.parquet")
    shown("run")
    print(f"From one batch of {len(batch)}: {precision()}")


def removed_and_kept(rows: pd.DataFrame) -> None:
    for kept in ("good", "ordinary"):
        rows.assign(label=rows.label.where(rows.label == "bad", kept)).to_parquet("history.parquet")
        shown("train", "history.parquet")
        print(f"Kept as {kept}: {precision()}")
    shown("evaluate", "test.parquet", "--against", 1, "--by", "label", "--mistakes", "worst.csv")


def wrong_labels(rows: pd.DataFrame) -> None:
    flipped = rows[rows.label != "ordinary"].sample(frac=FLIPPED, random_state=0)
    rows.loc[flipped.index, "label"] = flipped.label.map({"good": "bad", "bad": "good"})
    rows.to_parquet("flipped.parquet")
    triage("train", "flipped.parquet")
    shown("labels", "check", "doubts.parquet", "--size", len(flipped))
    found = flipped.id.isin(pd.read_parquet("doubts.parquet").article_id).mean()
    print(f"Of {len(flipped):,} flipped labels, {found:.1%} are among as many rows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("name")
    args = parser.parse_args()
    spec = tomllib.loads((args.corpora / "corpora.toml").read_text())[args.name]
    rows, test = (read(args.corpora / args.name, part, spec) for part in ("train", "test"))
    for measure in (without_labels, removed_and_kept, wrong_labels):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            test.to_parquet("test.parquet")
            measure(rows.copy())
