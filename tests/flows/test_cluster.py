import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import PROGRAM, sample
from tests.servers import eventually, free_port, running
from triage.errors import TransientError
from triage.ingest.shards import SHARD_FILES

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_what_a_local_run_does(cli, server):
    pytest.importorskip("prefect_dask", reason="needs the 'dask' extra")
    Path("in").mkdir()
    articles = sample(12 * SHARD_FILES, 3)
    for n in range(0, len(articles), 2):
        articles[n : n + 2].to_parquet(f"in/{n:05}.parquet")
    port, environment = free_port(), os.environ | server.environment
    cli.settings(
        f'[input]\narticles = ["in"]\n[routing]\nlow = {{ count = 50 }}\n[cluster]\naddress = "tcp://127.0.0.1:{port}"'
    )
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*command, port):
            return stack.enter_context(
                running([sys.executable, "-m", *command, *local], port, env=environment)
            )

        start("distributed.cli.dask_scheduler", "--port", port, port=port)
        worker = [
            "distributed.cli.dask_worker",
            f"tcp://127.0.0.1:{port}",
            "--nthreads",
            1,
            "--no-nanny",
        ]
        doomed = start(*worker, "--worker-port", own := free_port(), port=own)
        run = subprocess.Popen([*PROGRAM, "run", "--json"], env=environment, stdout=subprocess.PIPE)
        eventually(lambda: list(Path("workspace/staging").glob("*/*-0")))  # it is scoring
        doomed.kill()
        assert run.poll() is None
        start(*worker, "--worker-port", own := free_port(), port=own)
        remote = json.loads(run.communicate(timeout=150)[0])
    assert remote["scored"] == len(articles)
    here = cli("score", "--again")
    for name in ("scores", "confirm_good", "confirm_bad", "audit"):
        pd.testing.assert_frame_equal(
            *(cli.table(name, one).drop(columns=["run_id", "sequence"]) for one in (remote, here))
        )


@pytest.mark.parametrize("command", ["run", "schedule"])
def test_a_missing_extra_is_named_before_a_server_starts(cli, articles, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask.task_runners", None)
    monkeypatch.delattr("triage.flows.server.connected")
    articles.to_parquet("a.parquet")
    cli.settings('input.articles = "a.parquet"\ncluster.address = "tcp://127.0.0.1:1"')
    assert "pip install '.[dask]'" in cli.refusal(command)


@pytest.mark.slow
def test_a_cluster_that_goes_away_fails_the_run_and_does_not_hang_it(server, monkeypatch):
    pytest.importorskip("prefect_dask", reason="needs the 'dask' extra")
    from distributed import LocalCluster
    from prefect import task
    from prefect.settings import PREFECT_API_URL, temporary_settings
    from triage.flows import workers

    monkeypatch.setattr(workers, "WORKER_SECONDS", 0)
    monkeypatch.setattr(workers, "ANSWER_SECONDS", 2)
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        temporary_settings({PREFECT_API_URL: server.environment["PREFECT_API_URL"]}),
        LocalCluster(n_workers=1, processes=False, **loopback) as cluster,
    ):
        web = f"tcp://127.0.0.1:{cluster.scheduler.http_server.port}"
        with pytest.raises(TransientError, match="No Dask scheduler"), workers.started(web):
            pass
        with workers.started(cluster.scheduler_address) as (submit, _):
            cluster.scale(0)
            eventually(lambda: not cluster.scheduler.workers)
            pending = submit(task(lambda: 1), {})
            with pytest.raises(TransientError, match="has no workers"):
                pending.result()
            cluster.close()
            with pytest.raises(TransientError, match="Lost the Dask scheduler"):
                pending.result()


@pytest.mark.parametrize("address", ["http://127.0.0.1:8787", "127.0.0.1:abc", "host", ""])
def test_an_address_that_is_no_schedulers_is_refused(cli, address):
    assert "tcp://host:8786" in cli.refusal("run", "--set", f"cluster.address={address}")
