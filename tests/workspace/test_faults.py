import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

import triage
from tests.conftest import PROGRAM
from triage.scoring import first_pass

COMMANDS = {
    "train": ["train", "l.parquet", "--set", "training.resampling=none"],
    "score": ["score", "../new.parquet"],
    "export": ["review", "export", "next.csv", "--size", "10"],
    "import": ["review", "import", "verdicts.csv"],
}


def records(folder):
    workspace = Path(folder, "workspace")
    return {
        "live": triage.load_model(workspace).id,
        "models": len(list(workspace.glob("models/*"))),
        "scores": len(triage.read_table("scores", workspace)),
        "queued": len(triage.read_table("confirm_bad", workspace)),
        **{
            kind: sum(len(pd.read_parquet(p)) for p in workspace.glob(f"reviews/{kind}/*"))
            for kind in ("batches", "verdicts")
        },
    }


@pytest.mark.parametrize(
    ("name", "fault", "stride"),
    [
        *((name, "SIGKILL", 3 if name == "score" else 2) for name in COMMANDS),
        *((name, "full", 3 if name == "export" else 6) for name in COMMANDS),
        *((name, "SIGINT", 7) for name in ("score", "export")),
    ],
)
@pytest.mark.slow
def test_a_fault_at_any_moment_leaves_the_workspace_before_or_after(
    cli, labelled, articles, name, fault, stride, monkeypatch
):
    labelled[:150].to_parquet("l.parquet")
    cli.score(articles[:200])
    cli("review", "export", "b.parquet", "--size", 10)
    pd.read_parquet("b.parquet").assign(verdict="bad").to_csv("verdicts.csv")
    Path("start").mkdir()
    for path in ("workspace", "l.parquet", "verdicts.csv"):
        shutil.move(path, "start")
    articles[200:].to_parquet("new.parquet")
    script = [sys.executable, Path(__file__).with_name("faults.py"), fault, *COMMANDS[name]]
    done = subprocess.run(
        script, env=os.environ | {"STRIDE": str(stride)}, capture_output=True, text=True, check=True
    )
    assert "Traceback" not in done.stderr

    attempts = sorted(cli.folder.glob("[0-9]*"), key=lambda path: int(path.name))
    before, after = records("start"), records(attempts[-1])
    assert before != after
    assert before in map(records, attempts)
    for attempt in attempts[:-1]:
        state = records(attempt)
        assert state in (before, after)
        assert not list(attempt.glob("workspace/staging/*"))  # reading it cleared them
        if name == "export":
            assert state == after or not (attempt / "next.csv").exists()
        elif name != "train" and fault == "SIGKILL":
            monkeypatch.chdir(attempt)
            cli(*COMMANDS[name])
            assert records(attempt) == after


def test_two_commands_at_once_score_a_file_once(cli, articles):
    articles.to_parquet("a.parquet")
    both = [
        subprocess.Popen([*PROGRAM, "score", "a.parquet", "--json"], stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    assert sorted(json.loads(process.communicate()[0])["scored"] for process in both) == [0, 400]


def test_a_long_run_is_unseen_and_does_not_block_verdicts(cli, articles, monkeypatch):
    cli.score(articles[:200])
    cli("review", "export", "b.parquet", "--size", 10)
    pd.read_parquet("b.parquet").assign(verdict="bad").to_csv("verdicts.csv")
    meanwhile = {}

    def slowly(*arguments, real=first_pass.score, **options):
        assert threading.current_thread() is not threading.main_thread()
        meanwhile.update(
            cli.process("review", "import", "verdicts.csv", "--json", timeout=100).data
        )
        meanwhile["scores"] = len(cli.table("scores"))
        return real(*arguments, **options)

    monkeypatch.setattr(first_pass, "score", slowly)
    assert cli.score(articles[200:])["scored"] == 200
    assert (meanwhile["imported"], meanwhile["scores"]) == (10, 200)


@pytest.mark.parametrize("name", ["weights.npz", "labels.parquet", "card.json"])
@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_a_damaged_model_is_named_and_refused(cli, name, damage):
    [path] = Path("workspace/models").glob(f"*/{name}")
    data = bytearray(path.read_bytes())
    data[data.index(b"1", len(data) // 2)] ^= 2
    path.write_bytes(data[: 100 if damage == "cut" else None])
    if damage == "delete":
        path.unlink()
    error = cli.refusal("explain", "a text")
    assert "damaged" in error
    assert path.parent.name in error


def test_a_newer_workspace_is_refused(cli):
    Path("workspace/format.json").write_text('{"format": 99}')
    assert "newer release" in cli.refusal("models", "list")
