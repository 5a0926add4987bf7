"""Times rules and finding, and looks for a wave of 200 variants that it adds to a load.

python benchmarks/incidents.py LABELLED.parquet ARTICLES.parquet
"""

import argparse
import json
import os
import random
import shutil
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import TRIAGE, timed, triage

FEW = ["--set=routing.low={count=2000}", "--set=routing.high={count=2000}"]
WORDS = "--set=rules=[{name='banned', words={file='banned.txt'}}]"
SCAM = (
    "{} {}, your parcel {} is {} at our depot because a fee of {} dollars is unpaid. Pay it within "
    "{} hours at the address below, or it goes back to the sender. {}"
)


def write_inputs() -> None:
    rng = random.Random(0)

    def word() -> str:
        return "".join(rng.choices("bcdfghklmnprstvaeiou", k=rng.randint(5, 9)))

    def chinese() -> str:
        return "".join(chr(rng.randrange(0x4E00, 0x9FA0)) for _ in range(rng.randint(2, 4)))

    kinds = (word, word, lambda: f"{word()} {word()}", chinese)
    Path("banned.txt").write_text("\n".join(rng.choice(kinds)() for _ in range(50_000)), "utf-8")
    slots = (
        ["Hi", "Hello", "Dear"],
        None,
        range(10**6),
        ["held", "waiting"],
        range(99),
        [24, 48],
        ["Thanks.", "Regards."],
    )
    texts = [SCAM.format(*(rng.choice(s) if s else word() for s in slots)) for _ in range(200)]
    pq.write_table(
        pa.table({"id": [f"scam-{n}" for n in range(200)], "text": texts}), "wave.parquet"
    )


def measure(articles: Path) -> None:
    def show(title: str, *arguments: object) -> dict:
        timing = timed(*TRIAGE, *arguments, "--json")
        print(f"{title:28}{timing}", flush=True)
        return json.loads(timing.output)

    for title, rules in (("score, 50,000 words", [WORDS]), ("score", [])):
        triage("score", "wave.parquet", "--again", *rules)  # compiles
        shutil.rmtree("workspace/runs")
        run = show(title, "score", articles, "wave.parquet", *FEW, *rules)
    print("The wave is noticed:", any("'scam-" in one["message"] for one in run["alerts"]))
    found = show("find --like", "find", "--like", "scam-7", "--limit", 200)["matches"]
    print("Variants in the first 200:", sum(one["article_id"].startswith("scam-") for one in found))
    show(
        "find --words --export", "find", "--words", "goes back to the sender", "--export", "b.xlsx"
    )
    show("find --where", "find", "--where", "id=scam-3")
    first = pq.ParquetFile(articles).read_row_group(0)["id"][5]
    show("explain --id", "explain", "--id", first)
    show("review override", "review", "override", first, "bad")
    show("rules test", "rules", "test", articles, WORDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labelled", type=lambda path: Path(path).resolve())
    parser.add_argument("articles", type=lambda path: Path(path).resolve())
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        triage("train", args.labelled, "--set=training.solver=adam")
        write_inputs()
        measure(args.articles)
