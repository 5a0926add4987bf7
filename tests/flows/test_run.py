import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import eventually, free_port
from triage.errors import InputError, TransientError
from triage.settings import Cluster

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.mark.slow
def test_the_demo_needs_no_server_and_fills_all_three_routes(bare):
    result = bare.process("demo", "--json", env={"PREFECT_HOME": str(bare.folder / "home")})
    assert result.status == 0, result.err
    assert min(result.data[route] for route in ("confirm_good", "confirm_bad", "pass")) > 500
    assert Path(result.data["path"]).is_relative_to(bare.folder / "triage-demo")
    assert "generated" in Path("triage-demo/triage.toml").read_text("utf-8")


@pytest.mark.slow
def test_a_run_shows_its_tasks_on_the_users_server_and_repeats_nothing(project, server):
    first = project.process("run", "--json", env=server.environment)
    assert first.status == 0, first.err
    assert first.data["scored"] == 400
    assert first.data["trained"]["model_id"] == first.data["model_id"]

    def tasks():
        found = server.post("/task_runs/filter").json()
        return {
            task["name"].rpartition("-")[0] for task in found if task["state_type"] == "COMPLETED"
        }

    eventually(lambda: tasks() >= {"ingest", "features", "train", "score", "route", "publish"})
    second = project.process("run", "--json", env=server.environment).data
    assert (second["trained"], second["run_id"]) == (None, None)


@pytest.mark.slow
def test_a_mistake_inside_the_flow_prints_no_traceback(project, server):
    result = project.process("run", "--set", "input.label=nope", env=server.environment)
    assert result.status == 2
    assert "no column 'nope'" in result.err
    assert "Traceback" not in result.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "attempts"),
    [(KeyError, 1), (InputError, 1), (TransientError, 3), (ConnectionError, 3)],
)
@pytest.mark.filterwarnings("ignore:.*without a flow run id")
def test_only_a_fault_that_can_pass_is_tried_again(server, monkeypatch, error, attempts):
    from prefect.settings import PREFECT_API_URL, temporary_settings
    from triage.flows import tasks

    def fail():
        calls.append(1)
        raise error

    calls = []
    monkeypatch.setattr(tasks, "RETRY_SECONDS", [0, 0])
    with (
        temporary_settings({PREFECT_API_URL: server.environment["PREFECT_API_URL"]}),
        tasks.runner(Cluster()) as runner,
        pytest.raises(error),
    ):
        runner.step("a step", fail, repeatable=True)
    assert len(calls) == attempts


def test_a_server_that_is_down_is_named(project):
    url = f"http://127.0.0.1:{free_port()}/api"
    result = project.process(
        "run", env={"PREFECT_API_URL": url, "PREFECT_HOME": str(project.folder / "h")}
    )
    assert result.status == 1
    assert f"{url} does not answer" in result.err


@pytest.mark.parametrize(
    ("profile", "expected"),
    [("", "1 false"), ("PREFECT_SERVER_ANALYTICS_ENABLED = true", "None None")],
)
def test_analytics_are_off_unless_a_profile_turns_them_on(tmp_path, profile, expected):
    (tmp_path / "profiles.toml").write_text(f'active = "mine"\n[profiles.mine]\n{profile}\n')
    names = ("DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED")
    environment = {name: value for name, value in os.environ.items() if name not in names}
    code = f"import os, triage.flows; print(*map(os.environ.get, {names}))"
    environment["PREFECT_HOME"] = str(tmp_path)
    shown = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path)
    assert shown.decode().strip() == expected
