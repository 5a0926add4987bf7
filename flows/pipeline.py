"""The flows. Each takes the path of a settings file, and overrides such as `routing.low=0.05`."""

from collections.abc import Callable
from typing import Any

from prefect import flow
from triage.flows import observing, tasks

from triage import settingsfile
from triage.operations import dashboard, pipeline
from triage.project import Project

Summary = dict[str, Any]


def _observed(
    step: Callable[[Project, pipeline.Stages], Summary],
    config: str | None,
    overrides: list[str] | None,
) -> Summary:
    project = Project.open(settingsfile.load(config, overrides or ()))
    with observing.observed(project.settings), tasks.stages(project.settings.cluster) as stages:
        summary = step(project, stages)
        observing.publish(project.settings, summary, dashboard.headline(project))
    return summary


@flow(name="triage", persist_result=False)
def run(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """Import verdicts, train if the labels changed, score what is new, route and publish."""
    return _observed(pipeline.run, config, overrides)


@flow(name="triage-train", persist_result=False)
def train(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """Only the training of `run`."""
    return _observed(pipeline.train_only, config, overrides)


@flow(name="triage-score", persist_result=False)
def score(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """All of `run` but the training."""
    return _observed(pipeline.score_only, config, overrides)
