"""Makes each named step a Prefect task. A task adds a name and a retry rule, and nothing else."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from triage.flows import workers

from triage.errors import can_pass, hiding_cells
from triage.parallel import in_order
from triage.runner import Item, Result, Runner
from triage.settings import Cluster

RETRY_SECONDS = [2.0, 10.0]


def _failed_for_now(task: Any, run: Any, state: Any) -> bool:
    return can_pass(state.result(raise_on_failure=False))


def _call(work: Callable[[], Any]) -> Any:
    # A step's arguments travel inside `work`, where neither Prefect nor Dask takes them apart.
    with hiding_cells():
        return work()


def _task(name: str, repeatable: bool) -> Any:
    return task(
        name=name,
        retries=len(RETRY_SECONDS) * repeatable,
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_failed_for_now,
        cache_policy=NO_CACHE,
        persist_result=False,
    )(_call)


@dataclass(frozen=True)
class TaskRunner(Runner):
    submit: workers.Submit
    slots: int  # tasks that run at once

    def step(self, name: str, work: Callable[[], Result], *, repeatable: bool = False) -> Result:
        return _task(name, repeatable)(work)

    def each(
        self, name: str, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        one = _task(name, repeatable=True)
        return in_order(
            lambda item: self.submit(one, {"work": partial(work, item)}), items, 2 * self.slots
        )


@contextmanager
def runner(cluster: Cluster) -> Iterator[Runner]:
    with workers.started(cluster.address) as (submit, slots):
        yield TaskRunner(submit, slots)
