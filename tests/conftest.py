import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import triage
from tests import servers
from tests.desk import Desk
from triage.cli.main import app
from triage.getting_started import demo

SHARED = Path(__file__).resolve().parents[2] / "shared"
PROGRAM = [sys.executable, "-m", "triage"]

os.environ |= {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs the real data in ../shared/{path}, which is not part of the project")
    return SHARED / path


def sample(count, seed):
    return demo.generate(count, seed).to_pandas()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)


class Cli:
    """Runs commands in this process, in a folder of the test's own."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def attempt(self, *arguments):
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            app(list(map(str, arguments)), prog_name="triage")
        return Result(stop.value.code, *self._capsys.readouterr())

    def __call__(self, *arguments):
        result = self.attempt(*arguments, "--json")
        assert result.status == 0, result.err
        return result.data

    def refusal(self, *arguments):
        result = self.attempt(*arguments)
        assert result.status == 2, result
        return result.err

    def text(self, *arguments):
        result = self.attempt(*arguments)
        assert result.status == 0, result.err
        return result.out

    def settings(self, toml):
        (self.folder / "triage.toml").write_text(toml, "utf-8")

    def table(self, name, run=None):
        return triage.read_table(name, self.folder / "workspace", run and run["run_id"])

    def score(self, frame, *arguments):
        path = self.folder / f"articles-{len(list(self.folder.glob('articles-*')))}.parquet"
        pd.DataFrame(frame).to_parquet(path)
        return self("score", path, *arguments)

    def process(self, *arguments, env=None, **options):
        command = [*PROGRAM, *map(str, arguments)]
        environment = os.environ | (env or {})
        done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
        return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="session")
def labelled():
    return sample(900, seed=1)


@pytest.fixture(scope="session")
def model(labelled):
    return triage.train(labelled, {"training": {"resampling": "none"}})


@pytest.fixture(scope="session")
def trained_workspace(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    model.save(folder)
    return folder


@pytest.fixture
def articles():
    return sample(400, seed=2).drop(columns="label")


@pytest.fixture
def bare(tmp_path, monkeypatch, capsys):
    """The command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path, capsys)


@pytest.fixture
def cli(bare, trained_workspace):
    """The command line in a folder whose workspace has a model."""
    shutil.copytree(trained_workspace, bare.folder / "workspace")
    return bare


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A client of a Prefect server. Its `environment` points a command at that server."""
    with servers.prefect(tmp_path_factory.mktemp("prefect")) as client:
        yield client


@pytest.fixture
def desk(cli):
    return Desk("review.audit_share=0")


@pytest.fixture(scope="session")
def texts(model, labelled):
    """Different texts for each route."""
    routed = model.route(labelled).assign(text=labelled.text).drop_duplicates("text")
    return {route: list(rows.text) for route, rows in routed.groupby("route")}


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
