"""How a job's named steps are run. The job says which steps, and in what order."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from triage.parallel import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner:
    """Runs each step directly. A flow passes a subclass that makes each a Prefect task."""

    def step(self, name: str, work: Callable[[], Result], *, repeatable: bool = False) -> Result:
        """A `repeatable` step may be tried again after a fault that can pass."""
        return work()

    def each(
        self, name: str, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Run a repeatable step for each item, side by side. Results keep the items' order.

        `work` and the items may be pickled, and sent to another machine.
        """
        return in_threads(work, items)


DIRECT = Runner()
