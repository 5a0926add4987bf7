"""Times the fixed costs: start-up, compiling, one text, Prefect, categories and a long history.

    python benchmarks/overheads.py LABELLED.parquet ARTICLES.parquet

The files are as for speed.py. It starts a Prefect server of its own, on loopback.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import timeit
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from harness import TRIAGE, timed, triage
from speed import FEW

from triage import load_model, settingsfile
from triage.project import Project
from triage.scoring import score

WITHOUT_PREFECT = """from triage import settingsfile
from triage.operations import pipeline
from triage.project import Project
pipeline.run(Project.open(settingsfile.load()))"""


def show(title: str, result: object) -> None:
    print(f"{title:48}{result}", flush=True)


def start_up(texts: list[str]) -> None:
    show("triage --help", timed(*TRIAGE, "--help", runs=5))
    cold = ("env", f"NUMBA_CACHE_DIR={Path('no-cache').absolute()}")
    show("first score, compiling", timed(*cold, *TRIAGE, "score", "few.parquet", "--again"))
    show("score, 100 rows", timed(*TRIAGE, "score", "few.parquet", "--again", runs=5))
    model = load_model()
    best = min(timeit.repeat(lambda: [model.score([text]) for text in texts], number=1, repeat=5))
    show("Python API, one text", f"{best / len(texts) * 1e6:6.0f} microseconds")


def long_history(few: pd.DataFrame, count: int) -> None:
    project = Project.open(settingsfile.load())
    for number in range(count):
        few[:20].assign(id=few.id[:20] + f" {number}").to_parquet("again.parquet")
        score.score(project, ["again.parquet"])
    show(
        f"score, 100 rows, after {count:,} runs",
        timed(*TRIAGE, "score", "few.parquet", "--again", runs=5),
    )


def with_prefect(articles: Path, history: Path | None = None) -> None:
    os.environ["PREFECT_HOME"] = str(Path("prefect").absolute())
    from triage.flows import server

    Path("triage.toml").write_text(
        f"[input]\narticles = [{json.dumps(str(articles))}]\n"
        "[routing]\nlow = { count = 2000 }\nhigh = { count = 2000 }\n"
    )
    with server.connected() as address:
        flow = ("env", f"PREFECT_API_URL={address}/api", *TRIAGE, "run")
        for title, command in (
            ("without Prefect", (sys.executable, "-c", WITHOUT_PREFECT)),
            ("triage run", flow),
        ):
            shutil.rmtree("workspace")
            shutil.copytree(history or "fresh", "workspace")
            show(f"{title}, {articles.name}{', long history' if history else ''}", timed(*command))


def with_categories(labelled: Path, articles: Path) -> None:
    show("score, no categories", timed(*TRIAGE, "score", articles, "--again", *FEW))
    rows = pd.read_parquet(labelled)
    rows.assign(category=rows.index % 10).to_parquet("topics.parquet")
    for name in range(10):
        quickly = ("--set=training.resampling=none", "--set=training.solver=adam")
        triage("category", "add", name, "topics.parquet", *quickly)
    show("score, ten categories", timed(*TRIAGE, "score", articles, "--again", *FEW))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labelled", type=lambda path: Path(path).resolve())
    parser.add_argument("articles", type=lambda path: Path(path).resolve())
    parser.add_argument("--history", type=int, default=2000, help="runs in the long history")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        few = next(pq.ParquetFile(args.articles).iter_batches(100)).to_pandas()
        few.to_parquet("few.parquet")
        triage("train", args.labelled, "--set=training.solver=adam")
        shutil.copytree("workspace", "fresh")
        start_up(list(few.text))
        long_history(few, args.history)
        few.assign(id="new " + few.id).to_parquet(new := Path("new.parquet").absolute())
        with_prefect(new, shutil.copytree("workspace", Path("old")))
        with_prefect(new)
        with_prefect(args.articles)
        with_categories(args.labelled, args.articles)
