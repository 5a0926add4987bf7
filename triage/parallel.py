"""Maps a function over items on every core. Our heavy work runs without the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcome = TypeVar("Outcome", covariant=True)


class Pending(Protocol[Outcome]):
    def result(self) -> Outcome: ...


_most_threads: int | None = None


def cap(threads: int | None) -> None:
    """For the whole process."""
    global _most_threads
    _most_threads = threads


@cache
def _allowed() -> int:
    from joblib import cpu_count  # which knows affinity, and a container's quota

    return cpu_count()


def cores() -> int:
    return min(_allowed(), _most_threads or _allowed())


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
