"""Spreads a `per_day` quota over the day's runs."""

from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil
from statistics import median
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from triage.project import Project
from triage.settings import Goal, Routing, Schedule
from triage.workspace import runs, timeline

DAY, RECENT_RUNS = timedelta(days=1), 8


def _usual_gap(times: list[datetime], now: datetime, schedule: Schedule) -> timedelta:
    """Between runs: as it has been, or before there is any to go by, as it is scheduled."""
    if len(times) > 1:
        return median(later - earlier for earlier, later in pairwise([*times[-RECENT_RUNS:], now]))  # type: ignore[type-var]
    try:
        ticks = CronSim(schedule.cron, now)
        return -(next(ticks) - next(ticks))
    except (CronSimError, StopIteration):
        return DAY


def for_next_run(project: Project) -> Routing:
    """The routing, with each `per_day` as this run's count: the part of the quota that falls due
    before the next run, less what today's runs have taken."""
    routing, schedule = project.settings.routing, project.settings.schedule
    ends = {"low": routing.low, "high": routing.high}
    quotas = {
        end: goal.per_day for end, goal in ends.items() if isinstance(goal, Goal) and goal.per_day
    }
    if not quotas:
        return routing
    time, ledger = timeline.read(project.workspace), runs.ledger(project.workspace)
    now, times = time.now.astimezone(ZoneInfo(schedule.timezone)), [*time.of_runs(ledger).values()]
    midnight = schedule.midnight_before(now)
    due = min((now + _usual_gap(times, now, schedule) - midnight) / DAY, 1)
    places = zip(ledger["places"].to_pylist(), times, strict=True)
    today = [taken for taken, finished in places if taken and finished >= midnight]
    counts = {
        end: Goal(count=max(ceil(quota * due) - sum(taken[end == "high"] for taken in today), 0))
        for end, quota in quotas.items()
    }
    return routing.model_copy(update=counts)
