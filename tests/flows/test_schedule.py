import glob
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from importlib import resources
from pathlib import Path

import httpx
import psutil
import pytest

from tests import servers
from tests.conftest import PROGRAM, sample
from tests.servers import eventually, free_port

pytestmark = pytest.mark.xdist_group("prefect")


@contextmanager
def killed_at_the_end(command, environment):
    """Along with any run that it has started."""
    process = subprocess.Popen(command, env=environment)
    try:
        yield
    finally:
        for one in (*psutil.Process(process.pid).children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                one.kill()
        process.wait()


@pytest.mark.slow
def test_a_schedule_killed_in_mid_run_scores_every_article_once(cli, server):
    Path("in").mkdir()
    cli.settings('[input]\narticles = ["in"]\n[schedule]\ncron = "* * * * * */4"\nname = "killed"')
    environment = os.environ | server.environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    ids = []

    def arrive(seed):
        frame = sample(50, seed)
        ids.extend(frame.id)
        frame.to_parquet(".part")
        Path(".part").rename(f"in/{seed}.parquet")

    def scored():
        return len(cli.table("scores")) >= len(ids)

    def under_way():
        return glob.glob("workspace/staging/*/*-0")  # noqa: PTH207 (the folder may vanish)

    arrive(1)
    with killed_at_the_end([*PROGRAM, "schedule"], environment):
        eventually(scored)
        arrive(2)
        eventually(under_way, pause=0.001)
    assert under_way()
    assert len(cli.table("scores")) == 50
    with killed_at_the_end([*PROGRAM, "schedule"], environment):
        arrive(3)
        eventually(scored)
    # Left behind, it would keep the server's database busy with late runs for the other tests.
    server.delete(f"/deployments/{server.get('/deployments/name/triage/killed').json()['id']}")
    assert sorted(cli.table("scores").article_id) == sorted(ids)


@pytest.mark.slow
def test_our_own_server_prints_its_address_and_dies_with_its_command(cli):
    cli.settings(f'[input]\narticles = ["."]\n[schedule]\nport = {free_port()}')
    environment = os.environ | {"PREFECT_HOME": str(cli.folder / "home")}
    process = subprocess.Popen(
        [*PROGRAM, "schedule"], env=environment, stderr=subprocess.PIPE, text=True
    )
    try:
        address = next(
            found[0]
            for line in process.stderr
            if (found := re.search(r"http://127.0.0.1:\d+", line))
        )
        client = httpx.Client(base_url=address, trust_env=False)
        [deployment] = eventually(lambda: client.post("/api/deployments/filter").json())
        assert deployment["schedules"][0]["schedule"]["cron"] == "0 2 * * *"
        assert "<html" in client.get("/", follow_redirects=True).text
        children = psutil.Process(process.pid).children()
    finally:
        process.kill()
    assert children
    eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in children))


@pytest.mark.slow
def test_a_work_pool_run_leaves_artifacts_and_its_alert_reaches_a_webhook(cli, server):
    from tests.test_docs import blocks

    received = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    def prefect(*arguments):
        environment = (
            os.environ | server.environment | {"TRIAGE_CONFIG": str(cli.folder / "triage.toml")}
        )
        subprocess.run([sys.executable, *arguments], env=environment, check=True, timeout=120)

    hook = http.server.HTTPServer(("127.0.0.1", 0), Hook)
    threading.Thread(target=hook.serve_forever, daemon=True).start()
    prefect("-c", blocks("operations.md", "python")[0].replace("8080", str(hook.server_port)))
    sample(300, 3).assign(
        text=lambda rows: "Совсем другой язык " + rows.index.astype(str)
    ).to_parquet("a.parquet")
    cli.settings('[input]\narticles = ["a.parquet"]')
    Path("prefect.yaml").write_bytes(
        resources.files("triage.config").joinpath("prefect.yaml").read_bytes()
    )
    prefect("-m", "prefect", "work-pool", "create", "triage", "--type", "process")
    prefect("-m", "prefect", "--no-prompt", "deploy", "--name", "triage-score")
    deployment = server.get("/deployments/name/triage-score/triage-score").json()
    run = server.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).json()

    def finished():
        state = server.get(f"/flow_runs/{run['id']}").json()["state"]
        return state["type"] not in ("SCHEDULED", "PENDING", "RUNNING") and state

    # Not with --run-once: if its one poll meets a 503, it exits as if there were no work.
    worker = [sys.executable, "-m", "prefect", "worker", "start", "--pool", "triage"]
    with killed_at_the_end(worker, os.environ | server.environment):
        state = eventually(finished)
    assert state["type"] == "COMPLETED", state
    assert len(cli.table("scores")) == 300

    ours = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    found = server.post("/artifacts/filter", json=ours).json()
    assert {one["key"] for one in found} == {
        "triage-summary",
        "triage-queues",
        "triage-model",
        None,
    }
    assert [one["data"] for one in found if one["type"] == "progress"] == [100, 100]
    eventually(lambda: any("new to the model" in body for body in received))
    hook.shutdown()
    logs = json.dumps(server.post("/logs/filter").json(), ensure_ascii=False)
    assert "Scoring" in logs
    assert "Совсем" not in logs


@contextmanager
def schedule_in(folder, environment, settings=""):
    """Yields a function that returns its log so far."""
    Path(folder, "in").mkdir(parents=True)
    shutil.copytree("workspace", Path(folder, "workspace"))
    sample(20, 1).to_parquet(Path(folder, "in/a.parquet"))
    Path(folder, "triage.toml").write_text(f'[input]\narticles = "in"\n[schedule]\n{settings}')
    command = ["sh", "-c", f'cd {folder} && exec "$@" schedule >log 2>&1', "sh", *PROGRAM]
    quick = {"PREFECT_RUNNER_POLL_FREQUENCY": "1", "PREFECT_CLIENT_MAX_RETRIES": "1"}
    with killed_at_the_end(command, os.environ | quick | environment):
        eventually(Path(folder, "log").exists)
        yield Path(folder, "log").read_text


@pytest.mark.slow
def test_two_schedules_stay_apart_say_what_fails_and_outlast_their_server(cli):
    port, cron = free_port(), 'cron = "* * * * * */10"'
    with ExitStack() as stack:
        with servers.prefect(cli.folder, port) as server:
            logs = [stack.enter_context(schedule_in(n, server.environment, cron)) for n in "ab"]
            eventually(lambda: all("scored 20" in log() for log in logs))
            assert len(server.post("/deployments/filter").json()) == 2
            Path("a/in").rename("a/away")
            eventually(lambda: "The run failed: There is no file or folder" in logs[0]())
        eventually(lambda: "Trying again" in logs[1]())
        sample(30, 2).to_parquet("b/in/b.parquet")
        with servers.prefect(cli.folder, port):
            eventually(lambda: "scored 30" in logs[1]())
    assert "Traceback" not in logs[1]()


@pytest.mark.slow
def test_a_server_that_wants_a_password_is_named(cli, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "admin:dummy")
    with servers.prefect(cli.folder) as server:
        result = cli.process("run", "--set", "input.articles=.", env=server.environment)
    assert (result.status, "Traceback" in result.err) == (2, False), result.err
    assert "PREFECT_API_AUTH_STRING" in result.err


@pytest.mark.slow
def test_a_run_goes_on_without_its_artifacts(cli, server, articles):
    articles.to_parquet("a.parquet")
    script = """if True:
        import httpx, sys, triage.cli.main
        def send(client, request, real=httpx.HTTPTransport.handle_request):
            is_refused = "/artifacts" in request.url.path
            return httpx.Response(503) if is_refused else real(client, request)
        httpx.HTTPTransport.handle_request = send
        triage.cli.main.app(["run", "--set", "input.articles=a.parquet"])"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | server.environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "took no artifact" in done.stderr) == (0, True), done.stderr
    assert len(cli.table("scores")) == 400
