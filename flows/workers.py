"""Where the shards' tasks run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from triage.errors import TransientError, missing_extra
from triage.parallel import cores

WAIT_SECONDS = 60


def dask_runner() -> Any:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise missing_extra("cluster.address", "dask") from None
    return DaskTaskRunner


@contextmanager
def started(address: str | None) -> Iterator[tuple[TaskRunner[Any], int]]:
    """Yields the runner, and how many tasks it runs at once."""
    if address is None:
        with ThreadPoolTaskRunner[Any](max_workers=cores()) as threads:
            yield threads, cores()
        return
    with ExitStack() as stack:
        try:
            runner = stack.enter_context(dask_runner()(address=address))
            runner.client.wait_for_workers(1, WAIT_SECONDS)
        except OSError:
            raise TransientError(
                f"The Dask cluster at {address} does not answer, or has no workers."
            ) from None
        yield runner, sum(runner.client.nthreads().values())
