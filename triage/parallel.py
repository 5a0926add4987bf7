"""Maps a function over items on every core. Our heavy work runs without the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcome = TypeVar("Outcome", covariant=True)


class Pending(Protocol[Outcome]):
    def result(self) -> Outcome: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    submit: Callable[[Item], Pending[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Results in the items' order. Items are taken only `ahead` of the results."""
    pending: deque[Pending[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    threads = threads or cores()
    pool = ThreadPoolExecutor(threads)

    def submit(item: Item) -> Future[Result]:
        return pool.submit(function, item)

    try:
        yield from in_order(submit, items, ahead=2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)
