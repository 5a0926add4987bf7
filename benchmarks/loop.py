"""Plays ten days of the review loop on a corpus, with its true labels standing in for verdicts.

    python benchmarks/loop.py CORPORA NAME [--capacity N] [--audit-share X] [--seed N]

CORPORA is laid out as for quality.py. The first 200 training rows are the labelled set, and the
others arrive over ten days. The test rows only measure.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import triage
from triage import settings, settingsfile
from triage.ingest import listing
from triage.project import Project
from triage.review import decisions, export, verdicts
from triage.scoring import score
from triage.training import train
from triage.training.labelled import find as find_labelled

DAYS, FIRST_LABELS = 10, 200


def read(corpus: Path, part: str, spec: dict) -> pd.DataFrame:
    grades = {label: g for g in settings.GRADES for label in spec.get(g, ())}
    frame = pd.read_parquet(corpus / f"{part}.parquet", columns=["id", "text", "label"])
    return frame.assign(label=frame.label.map(grades))


def play(stream: pd.DataFrame, test: pd.DataFrame, project: Project, folder: Path) -> None:
    stream[:FIRST_LABELS].to_parquet(folder / "labelled.parquet")
    labelled, truth = (
        find_labelled(project, [str(folder / "labelled.parquet")]),
        stream.set_index("id").label,
    )
    train.train(project, labelled)
    days = []
    for day, rows in enumerate(np.array_split(np.arange(FIRST_LABELS, len(stream)), DAYS), 1):
        figures = triage.load_model(project.workspace.root).evaluate(test)
        stream.iloc[rows].drop(columns="label").to_parquet(arrived := folder / f"day-{day}.parquet")
        score.score(project, [str(arrived)], scheduled=True)
        export.export(project, str(path := folder / f"batch-{day}.parquet"))
        batch = pd.read_parquet(path)
        batch["verdict"] = truth[batch.article_id].to_numpy()
        batch.to_parquet(path)
        verdicts.import_files(project, listing.find([str(path)]), settings.Files())
        train.train(project, labelled)
        bad, from_queue = batch.verdict == "bad", batch.queue == "confirm_bad"
        days.append(
            {
                "day": day,
                "AP bad": figures["average_precision_bad"],
                "reviews": len(batch),
                "bad found": bad.sum(),
                "confirm_bad reviews": from_queue.sum(),
                "bad found there": (bad & from_queue).sum(),
            }
        )
    table = pd.DataFrame(days)
    print(table.round(3).to_string(index=False))
    total, final = table.sum(), triage.load_model(project.workspace.root).evaluate(test)
    print(f"Bad per review: {total['bad found'] / total['reviews']:.3f} over all reviews,", end=" ")
    print(
        f"{total['bad found there'] / (total['confirm_bad reviews'] or 1):.3f} in confirm_bad,",
        end=" ",
    )
    print(f"{(truth == 'bad').mean():.3f} at random")
    print(
        "Finally: AP bad {average_precision_bad:.3f}, calibration {calibration_error:.3f}".format(
            **final
        )
    )
    passed = triage.read_table("scores", project.workspace.root).query("route == 'pass'")
    audit = decisions.status(project).audit.bad_among_passed.plain()
    print(
        "Bad among passed: audit {rate:.3f} ({low:.3f} to {high:.3f}, {reviews} audits),".format(
            **audit
        ),
        end=" ",
    )
    print(f"truly {(truth[passed.article_id] == 'bad').mean():.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("name")
    parser.add_argument("--capacity", type=int, default=300)
    parser.add_argument("--audit-share", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    spec = tomllib.loads((args.corpora / "corpora.toml").read_text())[args.name]
    stream, test = (read(args.corpora / args.name, part, spec) for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as scratch:
        overrides = [
            f"workspace={scratch}/workspace",
            f"review.capacity={args.capacity}",
            *args.set,
        ]
        project = Project.open(
            settingsfile.load(None, [*overrides, f"review.audit_share={args.audit_share}"])
        )
        play(stream.sample(frac=1, random_state=args.seed), test, project, Path(scratch))
