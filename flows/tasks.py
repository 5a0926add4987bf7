"""The pipeline's tasks. A task adds a name and a retry rule to a step, and nothing else."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import opaque

from triage.errors import InputError
from triage.parallel import cores, in_order
from triage.steps import mailboxes, pipeline, route, score, shard, train

RETRY_SECONDS = [2.0, 10.0]


def is_transient(task: Any, run: Any, state: Any) -> bool:
    return not isinstance(state.result(raise_on_failure=False), InputError)


def _task(name: str, step: Callable[..., Any], retries: int) -> Any:
    return task(
        name=name,
        retries=retries,
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=is_transient,
        cache_policy=NO_CACHE,
        persist_result=False,
    )(step)


def once(name: str, step: Callable[..., Any], retries: int = 0) -> Callable[..., Any]:
    # `opaque` keeps Prefect from walking and copying the arguments in search of futures.
    as_task = _task(name, step, retries)
    return lambda *arguments: as_task(*map(opaque, arguments))


def for_each_shard(name: str, step: Callable[[Any, Any], Any]) -> Callable[..., Iterator[Any]]:
    as_task = _task(name, step, len(RETRY_SECONDS))

    def mapped(shards: Iterable[Any], run: Any) -> Iterator[Any]:
        return in_order(lambda one: as_task.submit(opaque(one), opaque(run)), shards, 2 * cores())

    return mapped


TRAINING = train.Stages(
    ingest=once("ingest labels", train.ingest),
    features=once("features", train.features),
    fit=once("train", train.fit),
)
SCORING = score.Stages(
    ingest=once("ingest", score.ingest, len(RETRY_SECONDS)),
    score=for_each_shard("score", shard.score),
    route=for_each_shard("route", route.route),
    publish=once("publish", score.publish),
)
STAGES = pipeline.Stages(
    training=TRAINING,
    scoring=SCORING,
    take_verdicts=once("import verdicts", mailboxes.take_verdicts, len(RETRY_SECONDS)),
    fill_outbox=once("fill outbox", mailboxes.fill_outbox, len(RETRY_SECONDS)),
)
