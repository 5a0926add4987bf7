"""The pipeline's tasks. A task adds a name and a retry rule to a step, and nothing else."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from triage.flows import workers

from triage.errors import InputError
from triage.operations import mailboxes, pipeline
from triage.parallel import in_order
from triage.scoring import first_pass, score, second_pass
from triage.settings import Cluster
from triage.training import train

RETRY_SECONDS = [2.0, 10.0]
RETRIES = len(RETRY_SECONDS)


def is_transient(task: Any, run: Any, state: Any) -> bool:
    return not isinstance(state.result(raise_on_failure=False), InputError)


def _perform(work: Callable[[], Any]) -> Any:
    # A step's arguments travel inside `work`, where neither Prefect nor Dask takes them apart.
    return work()


def _task(name: str, retries: int) -> Any:
    return task(
        name=name,
        retries=retries,
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=is_transient,
        cache_policy=NO_CACHE,
        persist_result=False,
    )(_perform)


def _once(name: str, step: Callable[..., Any], retries: int = 0) -> Callable[..., Any]:
    return lambda *arguments: _task(name, retries)(partial(step, *arguments))


def _for_each_shard(
    name: str, step: Callable[[Any, Any], Any], submit: workers.Submit, slots: int
) -> Callable[..., Iterator[Any]]:
    def mapped(shards: Iterable[Any], run: Any) -> Iterator[Any]:
        as_task, works = _task(name, RETRIES), (partial(step, one, run) for one in shards)
        return in_order(lambda work: submit(as_task, {"work": work}), works, 2 * slots)

    return mapped


@contextmanager
def stages(cluster: Cluster) -> Iterator[pipeline.Stages]:
    with workers.started(cluster.address) as (submit, slots):
        yield pipeline.Stages(
            take_verdicts=_once("import verdicts", mailboxes.take_verdicts, RETRIES),
            training=train.Stages(
                ingest=_once("ingest labels", train.ingest),
                features=_once("features", train.features),
                fit=_once("train", train.fit),
            ),
            scoring=score.Stages(
                ingest=_once("ingest", score.ingest, RETRIES),
                score=_for_each_shard("score", first_pass.score, submit, slots),
                route=_for_each_shard("route", second_pass.route, submit, slots),
                publish=_once("publish", score.publish),
            ),
            fill_outbox=_once("fill outbox", mailboxes.fill_outbox, RETRIES),
        )
