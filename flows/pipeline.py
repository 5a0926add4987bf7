"""The flows. Each takes the path of a settings file, and overrides such as `routing.low=0.05`."""

from typing import Any

from prefect import flow
from prefect.task_runners import ThreadPoolTaskRunner
from triage.flows.tasks import SCORING, TRAINING

from triage import settings
from triage.parallel import cores
from triage.steps import pipeline
from triage.steps.site import Site


@flow(name="triage", task_runner=ThreadPoolTaskRunner(max_workers=cores()), persist_result=False)
def run(config: str | None = None, overrides: list[str] | None = None) -> dict[str, Any]:
    """Train if the labels changed, score what is new or changed, route and publish."""
    return pipeline.run(Site.open(settings.load(config, overrides or ())), TRAINING, SCORING)
