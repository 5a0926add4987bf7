"""Times `triage score` or `triage train` and each peer, as whole processes, in turn.

    python benchmarks/speed.py score LABELLED.parquet ARTICLES.parquet [--peer NAME=COMMAND]...
    python benchmarks/speed.py train LABELLED.parquet [--peer NAME=COMMAND]...

The files have `id` and `text`, and LABELLED a `label` of good, ordinary or bad. A peer is any
shell command that does the same job. `--forms` also times a run that queues nine articles
in ten and, once each, the same articles as CSV, JSON Lines, one row group and 5,000 files.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from harness import TRIAGE, Timing, median, timed, triage

FEW = ["--set=routing.low={count=2000}", "--set=routing.high={count=2000}"]
MOST = ["--set=routing.low={share=0.45}", "--set=routing.high={share=0.45}"]
DECODE = """import sys, pyarrow.parquet as pq, os, concurrent.futures as f
def read(group):
    for _ in pq.ParquetFile(sys.argv[1]).iter_batches(2000, [group], ["id", "text"], False): pass
groups = range(pq.ParquetFile(sys.argv[1]).num_row_groups)
list(f.ThreadPoolExecutor(len(os.sched_getaffinity(0))).map(read, groups))"""


def write_form(form: str, articles: Path, folder: Path) -> Path:
    if form in ("csv", "jsonl"):
        target = folder / f"articles.{form}"
        kind = "csv" if form == "csv" else "json"
        duckdb.execute(
            f"COPY (FROM read_parquet(?)) TO '{target}' (FORMAT {kind})", [str(articles)]
        )
        return target
    target, file = folder / "parts", pq.ParquetFile(articles)
    target.mkdir()
    if form == "one row group":
        pq.write_table(file.read(), target / "all.parquet", row_group_size=file.metadata.num_rows)
    else:
        for number, batch in enumerate(file.iter_batches(file.metadata.num_rows // 5000)):
            with pq.ParquetWriter(target / f"{number:05}.parquet", batch.schema) as writer:
                writer.write_batch(batch)
    return target


def side_by_side(ours: Callable[[], Timing], args: argparse.Namespace) -> None:
    """Round by round, so that a slow minute on the machine falls on all alike."""
    peers = dict(peer.split("=", 1) for peer in args.peer)
    timings = defaultdict(list)
    for _ in range(args.runs):
        timings["triage"].append(ours())
        for name, command in peers.items():
            timings[name].append(timed("sh", "-c", command))
    for name, own in timings.items():
        ratio = median(own).seconds / median(timings["triage"]).seconds
        spread = " ".join(f"{timing.seconds:.1f}" for timing in own)
        print(f"{name:22}{median(own)}  {ratio:.2f} times ours  ({spread})", flush=True)


def time_scoring(args: argparse.Namespace, folder: Path) -> None:
    workspace = f"--set=workspace={folder / 'workspace'}"
    triage("train", args.labelled, workspace)
    triage("score", args.labelled, workspace)  # compiles what training did not

    def score(articles: Path, routing: list[str]) -> Timing:
        shutil.rmtree(folder / "workspace/runs")
        return timed(*TRIAGE, "score", articles, "--again", "--json", workspace, *routing)

    def show(title: str, timing: Timing) -> None:
        run = json.loads(timing.output)
        queued = run["confirm_good"] + run["confirm_bad"]
        print(f"{title:22}{timing}  {run['scored']:,} scored, {queued:,} queued", flush=True)

    side_by_side(lambda: score(args.articles, FEW), args)
    print(f"{'decoding alone':22}{timed(sys.executable, '-c', DECODE, args.articles)}")
    if args.forms:
        show("nine in ten queued", median([score(args.articles, MOST) for _ in range(args.runs)]))
        for form in ("csv", "jsonl", "one row group", "5,000 files"):
            with tempfile.TemporaryDirectory() as inner, ProcessPoolExecutor(1) as apart:
                # Written by another process: a child's peak memory starts at its parent's.
                written = apart.submit(write_form, form, args.articles, Path(inner)).result()
                show(form, score(written, FEW))


def time_training(args: argparse.Namespace, folder: Path) -> None:
    side_by_side(lambda: timed(*TRIAGE, "train", args.labelled, f"--set=workspace={folder}"), args)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["score", "train"])
    parser.add_argument("labelled", type=Path)
    parser.add_argument("articles", type=Path, nargs="?")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--forms", action="store_true")
    parser.add_argument("--runs", type=int, default=3, help="of each command; the median counts")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (time_scoring if args.job == "score" else time_training)(args, Path(scratch))
