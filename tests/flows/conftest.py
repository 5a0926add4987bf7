import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := check():
                return found
        time.sleep(0.2)
    pytest.fail(f"still not so after {seconds} s: {check}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real Prefect server, as a user would start it."""
    port, home = free_port(), tmp_path_factory.mktemp("prefect")
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    url = f"http://127.0.0.1:{port}/api"
    environment = os.environ | {"PREFECT_HOME": str(home), "PREFECT_API_URL": url}
    command += ["--port", str(port), "--no-ui"]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, cwd=home)
    try:
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
            eventually(lambda: client.get("/health").is_success)
            client.environment = {"PREFECT_HOME": str(home), "PREFECT_API_URL": url}
            yield client
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
def site(bare, labelled, articles):
    (bare.folder / "in").mkdir()
    labelled.to_parquet("labelled.parquet")
    articles.to_parquet("in/first.parquet")
    bare.settings('[input]\nlabelled = ["labelled.parquet"]\narticles = ["in"]\n')
    return bare
