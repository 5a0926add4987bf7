"""The thresholds' trade-off, at the site's own volume."""

from collections import Counter
from typing import Any

from triage.project import Project
from triage.routing.tradeoff import tradeoff
from triage.workspace import models, runs

ASSUMED_PER_DAY = 1_000_000
RECENT_DAYS = 7


def thresholds(project: Project, per_day: int | None) -> dict[str, Any]:
    model, by_day = models.live(project.workspace), Counter[Any]()
    seen = set[str]()
    for run in (
        runs.ledger(project.workspace).select(["finished_at", "scored", "files"]).to_pylist()
    ):
        digests = {file["digest"] for file in run["files"]}
        if "" in digests or digests - seen:  # files scored again are no new articles
            by_day[run["finished_at"].date()] += run["scored"]
        seen |= digests
    recent = [count for _, count in sorted(by_day.items()) if count][-RECENT_DAYS:]
    origin = "given" if per_day else "recent runs" if recent else "assumed"
    volume = per_day or (round(sum(recent) / len(recent)) if recent else ASSUMED_PER_DAY)
    return tradeoff(model, project.settings.review, volume) | {"volume_from": origin}
