"""The product's figures on labelled corpora, through the command line, with default settings.

    python benchmarks/quality.py CORPORA [NAME...] [--set KEY=VALUE]

CORPORA holds corpora.toml and, for each corpus, NAME/train.parquet and NAME/test.parquet with
`text` and `label`. corpora.toml gives each corpus's `good`, `ordinary` and `bad` labels, and the
peers' average precision for `bad` as `peers = { name = figure }`.
"""

import argparse
import json
import tempfile
import time
import tomllib
from pathlib import Path

import pandas as pd
from harness import triage
from sklearn.metrics import average_precision_score

from triage.model.metrics import calibration_curve


def measure(corpus: Path, spec: dict, overrides: list[str]) -> dict:
    labels = [f"labels.{g}={json.dumps(spec.get(g, []))}" for g in ("good", "ordinary", "bad")]
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"--set={one}" for one in (f"workspace={folder}", *labels, *overrides)]
        started = time.perf_counter()
        card = triage("train", corpus / "train.parquet", *settings)
        seconds = time.perf_counter() - started
        run = triage("score", corpus / "test.parquet", *settings)
        scores = pd.read_parquet(Path(run["path"]) / "scores").sort_values("row")
    # All test rows count, as for the peers, even the few that `evaluate` would leave out.
    label = pd.read_parquet(corpus / "test.parquet").label.iloc[scores.row - 1].to_numpy()
    good, ordinary, bad = (
        pd.Series(label).isin(spec.get(g, [])).to_numpy() for g in ("good", "ordinary", "bad")
    )
    score, route = scores.score.to_numpy(), scores.route.to_numpy()
    mass, said, true = calibration_curve(score, good + ordinary / 2, score * 0 + 1)
    precision, peer = average_precision_score(bad, -score), max(spec["peers"].values())
    return {
        "corpus": corpus.name,
        "AP bad": precision,
        "AP good": average_precision_score(good, score),
        "best peer": peer,
        "lead": precision - peer,
        "calibration error": (mass * abs(said - true)).sum(),
        "good queue right": pd.Series(good[route == "confirm_good"]).mean(),
        "bad queue right": pd.Series(bad[route == "confirm_bad"]).mean(),
        "ordinary passed": pd.Series(route[ordinary] == "pass").mean(),
        "chosen": "{solver} c={c:.2g} {resampling}".format(**card["training"]),
        "training s": round(seconds, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    specs = tomllib.loads((args.corpora / "corpora.toml").read_text())
    names = args.names or [name for name, spec in specs.items() if "peers" in spec]
    results = pd.DataFrame(measure(args.corpora / name, specs[name], args.set) for name in names)
    print(results.round(3).to_string(index=False))
    print(f"Mean lead: {results.lead.mean():+.4f}")
