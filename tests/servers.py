"""Real servers on loopback, for the tests that need them."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

PASSWORD = "dummy-s3cret"


def eventually(check, seconds=90, pause=0.2):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := check():
                return found
        time.sleep(pause)
    pytest.fail(f"still not so after {seconds} s: {check}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or pytest.skip(f"needs the server `{name}`")


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def running(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), **quiet, **options)
    try:
        eventually(lambda: listening(port))
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def postgres():
    folder = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)
        create = [
            folder / "initdb",
            "data",
            "-U",
            "triage",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
        ]
        subprocess.run(
            [*create, "-E", "UTF8", "--no-sync"],
            user=user,
            cwd=home,
            check=True,
            capture_output=True,
        )
        command = [folder / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running(command, port, user=user, cwd=home):
            yield port


@contextmanager
def seaweed(home):
    (home / "s3.json").write_text(
        '{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"], '
        f'"credentials": [{{"accessKey": "dummy", "secretKey": "{PASSWORD}"}}]}}]}}'
    )
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [program("weed"), "server", "-s3", f"-dir={home}", f"-s3.config={home}/s3.json"]
    command += [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3.ip.bind=127.0.0.1",
        "-s3.port.iceberg=0",
    ]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=50",
        "-master.raftHashicorp",
    ]
    with running(
        [*command, *(f"-{name}={port}" for name, port in ports.items())], ports["s3.port"], cwd=home
    ):
        yield ports["s3.port"]


class _Patient(httpx.HTTPTransport):
    """Tries again on a 503, as Prefect's own client does: it means that SQLite is locked."""

    def handle_request(self, request):
        while (response := super().handle_request(request)).status_code == 503:
            response.close()
            time.sleep(0.2)
        return response


@contextmanager
def prefect(home, port=None):
    """A real Prefect server, as a user would start it."""
    port = port or free_port()
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    url = f"http://127.0.0.1:{port}/api"
    environment = os.environ | {"PREFECT_HOME": str(home), "PREFECT_API_URL": url}
    command += ["--port", str(port), "--no-ui"]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, cwd=home)
    try:
        with httpx.Client(
            base_url=url, transport=_Patient(), trust_env=False, timeout=30
        ) as client:
            eventually(lambda: client.get("/health").is_success)
            client.environment = {"PREFECT_HOME": str(home), "PREFECT_API_URL": url}
            yield client
    finally:
        process.terminate()
        process.wait()
