"""Progress of long work. Whoever runs a step decides how it is shown; by default it is logged."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache

log = logging.getLogger("triage")

Report = Callable[[float], None]  # takes the share of the work that is done
Display = Callable[[str], AbstractContextManager[Report]]

SECONDS_BETWEEN_LINES = 5


def throttled(report: Report) -> Report:
    last = time.monotonic()

    def now_and_then(share: float) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            report(share)

    return now_and_then


@contextmanager
def as_log_lines(title: str) -> Iterator[Report]:
    log.info("%s", title)
    yield throttled(lambda share: log.info("%s: %.0f%%", title, 100 * share))


display: ContextVar[Display] = ContextVar("display", default=as_log_lines)


def track(title: str) -> AbstractContextManager[Report]:
    return display.get()(title)


def log_to(handler: logging.Handler, *, timed: bool) -> None:
    if timed:
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)
