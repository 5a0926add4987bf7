"""The user's Prefect server, or else one of our own on loopback.

Ours runs as this module, and stops when its standard input closes. That happens however the
command that started it ends; Prefect's own temporary server survives a `kill -9`.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
import xxhash
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from triage.errors import InputError, TransientError
from triage.progress import log

HOST = "127.0.0.1"
START_SECONDS, STOP_SECONDS = 180, 10


def users_url() -> str | None:
    return get_current_settings().api.url


def _shown(url: str) -> str:
    return str(httpx.URL(url).copy_with(userinfo=b""))


@contextmanager
def blamed(url: str) -> Iterator[None]:
    """Turn the errors of Prefect's client into ours."""
    try:
        yield
    except httpx.HTTPError as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        if status in (401, 403):
            raise InputError(
                f"The Prefect server at {_shown(url)} refuses us. Set PREFECT_API_AUTH_STRING, or "
                "PREFECT_API_KEY for Prefect Cloud."
            ) from None
        answer = f"answers {status}" if status else "does not answer"
        raise TransientError(
            f"The Prefect server at {_shown(url)} {answer}. "
            "Start it, or unset PREFECT_API_URL to run without one."
        ) from None


def _check_reachable() -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise error
        client.read_flows(limit=1)  # its health needs no password


def _bypass_proxies(url: str) -> None:
    """No proxy can reach this machine's loopback."""
    if (host := httpx.URL(url).host) in (HOST, "localhost"):
        known = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        if known != "*" and host not in known.split(","):
            os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{known},{host}".lstrip(",")


def _own_storage(workspace: str) -> dict[str, str]:
    """A database for this workspace alone, unless the user has chosen one, and a place for the UI's
    files, which Prefect would copy into its installation."""
    settings = get_current_settings()
    name = f"triage-{xxhash.xxh32_hexdigest(os.fsencode(workspace))}"
    found = {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(settings.home / f"{name}-ui")}
    url = settings.server.database.connection_url
    if url is None or url.get_secret_value().endswith(str(settings.home / "prefect.db")):
        path = settings.home / f"{name}.db"
        found["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = f"sqlite+aiosqlite:///{path}"
    return found


def _listening(preferred: int | None) -> socket.socket:
    with suppress(OSError):
        return socket.create_server((HOST, preferred or 0))
    return socket.create_server((HOST, 0))


def _came_up(process: subprocess.Popen[bytes], url: str) -> bool:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{url}/health").is_success:
                    return True
            time.sleep(0.1)
    return False


@contextmanager
def connected(*, port: int | None = None, workspace: str = "") -> Iterator[str]:
    """Yields the server's address. Given a `port`, ours also has the UI, and runs the schedule of
    the `workspace`."""
    if url := users_url():
        _bypass_proxies(url)
        with blamed(url):
            _check_reachable()
            yield _shown(url).removesuffix("/api")
        return
    # The server gets the very socket, so that no other command can take its port meanwhile.
    lasting, listener = bool(port), _listening(port)
    port = listener.getsockname()[1]
    url = f"http://{HOST}:{port}/api"
    log.info("Starting a Prefect server for this command, since PREFECT_API_URL is not set.")
    _bypass_proxies(url)
    environment = os.environ | {"PREFECT_UI_API_URL": url, "PREFECT_API_URL": url}
    if lasting:
        environment |= _own_storage(workspace)
    else:
        environment |= {"PREFECT_UI_ENABLED": "false", "PREFECT_SERVER_UI_ENABLED": "false"}
    command = [
        sys.executable,
        "-P",
        "-m",
        "triage.flows.server",
        str(port),
        str(int(lasting)),
    ]
    with tempfile.TemporaryFile() as output:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
        if os.name == "nt":  # which cannot hand it on
            listener.close()
        else:
            pipes["pass_fds"] = [listener.fileno()]
            command.append(str(listener.fileno()))
        # In a session of its own, Ctrl-C does not reach it before the flow's state is saved.
        with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as server:
            listener.close()
            if not _came_up(server, url):
                output.seek(0)
                last = output.read().decode(errors="replace").strip().splitlines()[-3:]
                raise TransientError(f"The Prefect server did not start. {' '.join(last)}")
            with temporary_settings({PREFECT_API_URL: url}), blamed(url):
                try:
                    _check_reachable()
                    yield url.removesuffix("/api")
                finally:
                    APILogWorker.drain_all(timeout=STOP_SECONDS)
                    EventsWorker.drain_all(timeout=STOP_SECONDS)


def _stop_with_parent() -> None:
    while os.read(0, 1):
        pass
    signal.raise_signal(signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)


def _serve(port: int, lasting: int, *descriptors: int) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not lasting, final=True)
    config = uvicorn.Config(app, HOST, port, log_level="error", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=one) for one in descriptors] or None)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
