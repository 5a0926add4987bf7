"""Machines as sites really have them."""

import os
import shutil
import stat
import subprocess
import sys
from importlib import resources
from pathlib import Path

import joblib
import pytest

import triage
from triage import parallel
from triage.workspace import files
from triage.workspace.folder import Workspace


def test_threads_follow_the_systems_quota_and_the_setting(cli, monkeypatch):
    monkeypatch.setattr(parallel, "_allowed", joblib.cpu_count)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "3")  # in place of a cgroup
    cli("models", "list", "--set", "threads=1")
    assert parallel.cores() == 1
    cli("models", "list")
    assert 1 < parallel.cores() <= 3


def test_no_file_is_open_when_scratch_space_is_removed(tmp_path, monkeypatch):
    def as_on_nfs(folder, real=shutil.rmtree, **options):
        held = [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
        if not any(path.startswith(str(folder)) for path in held):
            real(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", as_on_nfs)
    (tmp_path / "staging/dead").mkdir(parents=True)
    with Workspace(tmp_path).reading():
        pass
    assert not list((tmp_path / "staging").iterdir())


def test_files_are_synced_through_a_descriptor_that_can_write(tmp_path, monkeypatch):
    def as_on_windows(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.write(descriptor, b"")

    monkeypatch.setattr(os, "fsync", as_on_windows)
    with files.replacing(tmp_path / "a") as draft:
        draft.write_text("a")
    assert (tmp_path / "a").read_text() == "a"


@pytest.mark.slow
def test_it_runs_with_no_home_and_behind_a_proxy(cli, articles):
    """Neither place can be made, even by root. The proxy is a closed port."""
    package = shutil.copytree(
        Path(triage.__file__).parent,
        "installed/triage",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for part in ("flows", "config"):
        shutil.copytree(
            str(resources.files(f"triage.{part}")),
            Path(package, part),
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    for folder in [path for path in Path(package).rglob("") if path.is_dir()]:
        (folder / "__pycache__").touch()
    articles.to_parquet("a.parquet")
    environment = {"PATH": os.environ["PATH"], "HOME": "/proc/none", "PYTHONPATH": "installed"}
    environment |= dict.fromkeys(["HTTP_PROXY", "ALL_PROXY"], "http://127.0.0.1:9")
    command = [sys.executable, "-m", "triage", "run", "--set", "input.articles=a.parquet"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, len(cli.table("scores"))) == (0, 400), done.stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    unit = resources.files("triage.config").joinpath("triage.service").read_text()
    program = str(Path(sys.executable).with_name("triage"))
    (path := tmp_path / "triage.service").write_text(
        unit.replace("/opt/triage/bin/triage", program)
    )
    done = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert (done.returncode, "triage.service" in done.stderr) == (0, False), done.stderr
