"""The report: is anything wrong, and are we keeping up?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, DayLocator
from matplotlib.ticker import EngFormatter, PercentFormatter

from triage.model.card import Card
from triage.pages import drawing
from triage.pages.drawing import BAD, GOOD, INK, PLAIN, Chart
from triage.settings import Settings
from triage.tables import CONFIRM_BAD, CONFIRM_GOOD, HISTOGRAM_BINS, PASS, QUEUES

DAYS = 90
MOST_VALUES = 10
Rows = list[dict[str, Any]]
Series = Mapping[date, float]


def _funnel(runs: Rows, reviews: Rows) -> list[tuple[str, float]]:
    def total(*columns: str) -> int:
        return sum(run[column] for run in runs for column in columns)

    def hits(measure: str) -> float:
        return sum(row["rate"] * row["reviews"] for row in reviews if row["measure"] == measure)

    return [
        ("New rows", total("scored", "rejected")),
        ("Scored", total("scored")),
        ("Queued", total(*QUEUES)),
        (
            "Handed out or audited",
            sum(row["reviews"] for row in reviews if row["measure"] == "answered"),
        ),
        ("Verdicts", hits("answered")),
        ("Confirmed good", hits(CONFIRM_GOOD)),
        ("Confirmed bad", hits(CONFIRM_BAD)),
    ]


def _by_day(rows: Rows, value: str, weight: str | None = None) -> Series:
    """Each day's sum, or with `weight` its weighted mean."""
    sums, weights = defaultdict[date, float](float), defaultdict[date, float](float)
    for row in rows:
        sums[row["day"]] += row[value] * (row[weight] if weight else 1)
        weights[row["day"]] += row[weight] if weight else 0
    return {day: sums[day] / (weights[day] or 1) for day in sorted(sums)}


def _trend(
    title: str, note: str, lines: list[tuple[str, str, Series]], *, shares: bool
) -> Iterator[Chart]:
    days = sorted({day for *_, series in lines for day in series})

    def draw(axes: Axes) -> None:
        for label, colour, series in lines:
            if series:
                size = 7 if len(days) < 20 else 3
                axes.plot(
                    np.array(list(series)),
                    list(series.values()),
                    ".-",
                    color=colour,
                    label=label,
                    markersize=size,
                    linewidth=1.2,
                )
        axes.set_xlim(np.datetime64(days[0]) - 1, np.datetime64(days[-1]) + 1)  # type: ignore[arg-type]
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        locator = (
            DayLocator()
            if (days[-1] - days[0]).days < 6
            else AutoDateLocator(maxticks=8, minticks=3)
        )
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        axes.yaxis.set_major_formatter(PercentFormatter(1) if shares else EngFormatter(sep=""))

    if days:
        yield drawing.chart(title, draw, note)


def _trends(runs: Rows, reviews: Rows, drift: Rows) -> Iterator[Chart]:
    def rate(measure: str) -> Series:
        return _by_day([row for row in reviews if row["measure"] == measure], "rate", "reviews")

    def moved(measure: str) -> Series:
        return _by_day([row for row in drift if row["measure"] == measure], "value", "scored")

    intake = [
        ("scored", INK, _by_day(runs, "scored")),
        ("rejected", BAD, _by_day(runs, "rejected")),
    ]
    yield from _trend("Intake", "Rows a day.", intake, shares=False)
    handed = _by_day([row for row in reviews if row["measure"] == "answered"], "reviews")
    work = [("good", GOOD, _by_day(runs, CONFIRM_GOOD)), ("bad", BAD, _by_day(runs, CONFIRM_BAD))]
    yield from _trend(
        "Queued and handed out",
        "Articles a day.",
        [*work, ("handed out", INK, handed)],
        shares=False,
    )
    confirmed = [
        ("good", GOOD, rate(CONFIRM_GOOD)),
        ("bad", BAD, rate(CONFIRM_BAD)),
        ("agreement", PLAIN, rate("agreement")),
    ]
    yield from _trend(
        "Confirmed by reviewers", "By the day that the batch went out.", confirmed, shares=True
    )
    missed = [("bad among the passed", BAD, rate("bad_among_passed"))]
    yield from _trend("What the model misses", "From each day's random audit.", missed, shares=True)
    away = [
        ("score shift", INK, moved("score_shift")),
        ("unknown words", GOOD, moved("unknown_words")),
    ]
    yield from _trend(
        "Drift", "How far the articles are from the model's validation rows.", away, shares=True
    )


def _histogram(runs: Rows, bins: Rows) -> list[Chart]:
    scoring = [run for run in runs if run["scored"] and run["model_id"]]
    if not scoring:
        return []
    last, counts = scoring[-1], np.zeros(HISTOGRAM_BINS)
    that_day = {run["run_id"] for run in scoring if run["day"] == last["day"]}
    for row in bins:
        counts[round(row["bin_low"] * HISTOGRAM_BINS)] += row["count"] * (row["run_id"] in that_day)
    return [drawing.histogram(counts, last["low"], last["high"], f"All runs of {last['day']}.")]


def _breakdowns(rows: Rows) -> dict[str, list[tuple[str | None, Counter[str]]]]:
    counts = defaultdict[str, defaultdict[str | None, Counter[str]]](lambda: defaultdict(Counter))
    for row in rows:
        counts[row["dimension"]][row["value"]][row["route"]] += row["count"]
    return {
        dimension: sorted(values.items(), key=lambda pair: -pair[1].total())[:MOST_VALUES]
        for dimension, values in counts.items()
    }


def _silence(times: list[datetime], now: datetime) -> list[str]:
    """A schedule that has stopped raises no alert of its own."""
    gaps = [later - earlier for earlier, later in pairwise(times[-30:])]
    if times and now - times[-1] > max([timedelta(days=1), *gaps]) * 2:
        return [f"No run has been made for {(now - times[-1]).days} days."]
    return []


def page(
    built: Mapping[str, pa.Table],
    wrong: list[str],
    card: Card | None,
    settings: Settings,
    now: datetime,
    labels_needed: int | None,
) -> str:
    zone, every_run = ZoneInfo(settings.schedule.timezone), built["runs"].to_pylist()

    def recent(rows: Rows, time: str) -> Rows:
        kept = (row for row in rows if now - row[time] <= timedelta(days=DAYS))
        return [row | {"day": row[time].astimezone(zone).date()} for row in kept]

    runs, reviews = (
        recent(every_run, "finished_at"),
        recent(built["reviews"].to_pylist(), "exported_at"),
    )
    by_id = {run["run_id"]: run for run in runs}

    def of_runs(name: str) -> Rows:
        return [
            by_id[row["run_id"]] | row for row in built[name].to_pylist() if row["run_id"] in by_id
        ]

    queues = built["queues"].to_pylist()
    return drawing.render(
        "report.html",
        now=now.astimezone(zone),
        days=DAYS,
        last_run=every_run[-1]["finished_at"].astimezone(zone) if every_run else None,
        wrong=wrong + _silence([run["finished_at"] for run in every_run], now),
        queues=queues,
        work=sum(queue["days_of_work"] for queue in queues),
        review=settings.review,
        funnel=_funnel(runs, reviews),
        charts=[
            *_trends(runs, reviews, of_runs("drift")),
            *_histogram(runs, of_runs("score_histogram")),
        ],
        breakdowns=_breakdowns(of_runs("breakdown")),
        rules=built["rules"].to_pylist(),
        reviewers=built["reviewers"].to_pylist(),
        grounds=built["grounds"].to_pylist(),
        labels_needed=labels_needed,
        routes=(*QUEUES, PASS),
        card=card and card.plain(),
        newest=built["models"][-1:].to_pylist(),
    )
