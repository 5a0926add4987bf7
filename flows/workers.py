"""Where the shards' tasks run: on this machine's cores, or on a Dask cluster."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from prefect.task_runners import ThreadPoolTaskRunner

from triage.errors import TransientError, missing_extra
from triage.parallel import Pending, cores
from triage.progress import log

ANSWER_SECONDS, WORKER_SECONDS, POLL_SECONDS = 15, 60, 1
Submit = Callable[[Any, dict[str, Any]], Pending[Any]]  # a task and its parameters


def dask_runner() -> Any:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise missing_extra("cluster.address", "dask") from None
    return DaskTaskRunner


async def _greet(address: str) -> None:
    """Dask's own client waits for ever on a port that speaks something else."""
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        await asyncio.wait_for(scheduler.identity(), ANSWER_SECONDS)


class _Cluster:
    """A Dask cluster whose faults end in an error. Dask itself would wait for ever for a worker."""

    def __init__(self, runner: Any, address: str) -> None:
        self._runner, self._address = runner, address

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn Dask's errors into ours."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise TransientError("A shard ended each Dask worker that took it.") from None
        except (CancelledError, ClosedClientError, OSError):
            raise TransientError(f"Lost the Dask scheduler at {self._address}.") from None

    def slots(self) -> int:
        """How many tasks it runs at once, as soon as it has a worker."""
        deadline = None
        with self.blamed():
            while not (threads := self._runner.client.nthreads()):
                if deadline is None:
                    log.warning("Waiting up to %d s for a Dask worker.", WORKER_SECONDS)
                    deadline = time.monotonic() + WORKER_SECONDS
                if time.monotonic() > deadline:
                    raise TransientError(f"The Dask cluster at {self._address} has no workers.")
                time.sleep(POLL_SECONDS)
        return sum(threads.values())

    def submit(self, task: Any, parameters: dict[str, Any]) -> Pending[Any]:
        with self.blamed():
            return _PendingOnCluster(self._runner.submit(task, parameters), self)


@dataclass(frozen=True)
class _PendingOnCluster:
    future: Any
    cluster: _Cluster

    def result(self) -> Any:
        while True:
            with self.cluster.blamed(), suppress(TimeoutError):
                self.future.wrapped_future.result(POLL_SECONDS)
                break
            self.cluster.slots()
        return self.future.result()  # raises what the task raised


@contextmanager
def started(address: str | None) -> Iterator[tuple[Submit, int]]:
    """Yields the function that submits a task, and how many tasks run at once."""
    if address is None:
        with ThreadPoolTaskRunner[Any](max_workers=cores()) as threads:
            yield threads.submit, cores()
        return
    with dask_runner()(address=address) as runner:
        try:
            asyncio.run(_greet(address))
        except (OSError, MemoryError):  # another protocol's answer reads as a huge length
            raise TransientError(f"No Dask scheduler answers at {address}.") from None
        cluster = _Cluster(runner, address)
        yield cluster.submit, cluster.slots()
