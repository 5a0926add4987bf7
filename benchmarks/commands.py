"""Times every command on a workspace of a chosen size.

    python benchmarks/commands.py LABELLED.parquet ARTICLES.parquet [--runs 14] [--keep FOLDER]

The workspace gets one run of ARTICLES for each of --runs, with nine articles in ten queued. Each
run has new ids and a word added to every text, unless --same makes it a daily dump.
"""

import argparse
import json
import os
import tempfile
import uuid
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import TRIAGE, timed, triage
from speed import MOST


def write_day(articles: Path, day: int, target: Path) -> None:
    file = pq.ParquetFile(articles)
    with pq.ParquetWriter(target, file.schema_arrow) as writer:
        for index in range(file.num_row_groups):
            table = file.read_row_group(index)
            for name in ("id", "text"):
                marked = pc.binary_join_element_wise(table[name], f"day{day}", " ")
                table = table.set_column(table.column_names.index(name), name, marked)
            writer.write_table(table)


def build(args: argparse.Namespace) -> None:
    triage("train", args.labelled)
    for day in range(args.runs):
        if not args.same:
            write_day(args.articles, day, Path("day.parquet"))
        triage(
            "score", args.articles if args.same else "day.parquet", *["--again"] * args.same, *MOST
        )


def measure(articles: Path) -> None:
    def show(*arguments: object, runs: int = 1) -> str:
        timing = timed(*TRIAGE, *arguments, runs=runs)
        print(f"{' '.join(map(str, arguments))[:43]:44}{timing}", flush=True)
        return timing.output

    print("The first two commands index the last run.")
    show("review", "status")
    show("review", "export", "batch.parquet", "--force")
    since = json.loads(show("decisions", "decisions.parquet", "--json"))["as_of"]
    batch = pq.read_table("batch.parquet").to_pandas()
    batch.assign(verdict=batch.queue.map({"confirm_good": "good"}).fillna("bad")).to_csv("back.csv")
    show("review", "import", "back.csv")
    show("review", "export", "next.xlsx", "--force", runs=3)
    show("review", "status", runs=3)
    show("decisions", "changes.parquet", "--since", since, runs=3)
    show("report", runs=3)
    show("history", batch.article_id[0], runs=3)
    show("review", "override", batch.article_id[1], "ordinary")
    few = pq.ParquetFile(articles).read_row_group(0)[:100].to_pandas()
    few.to_parquet("few.parquet")
    show("score", "few.parquet", "--again")
    for _ in range(2):  # the first sends every decision
        few.assign(id=few.id + uuid.uuid4().hex).to_parquet("new.parquet")
        show("run", "--set=input.articles=new.parquet", "--set=review.outbox=outbox")
    show("erase", batch.article_id[2])
    show("prune", "--older-than=0.00001", "--yes", "--set=review.expire_days=0.00001")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labelled", type=lambda path: Path(path).resolve())
    parser.add_argument("articles", type=lambda path: Path(path).resolve())
    parser.add_argument("--runs", type=int, default=14)
    parser.add_argument("--same", action="store_true")
    parser.add_argument("--keep", type=Path, help="build the workspace here, or use the one here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.keep or Path(scratch)).mkdir(exist_ok=True)
        os.chdir(folder)
        if not Path("workspace").exists():
            build(args)
        measure(args.articles)
