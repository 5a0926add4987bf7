"""The flows. Each takes the path of a settings file, and overrides such as `routing.low=0.05`.

Their steps are listed, in order, in triage/operations/pipeline.py.
"""

from collections.abc import Callable
from typing import Any

from prefect import flow
from triage.flows import observing, tasks

from triage import settingsfile
from triage.errors import hiding_cells
from triage.operations import pipeline
from triage.project import Project
from triage.runner import Runner

Summary = dict[str, Any]  # a flow's result is plain data, as `triage run --json` prints it


def _as_tasks(
    job: Callable[[Project, Runner], pipeline.Chores],
    config: str | None,
    overrides: list[str] | None,
) -> Summary:
    with hiding_cells(), observing.logging_to_stderr():
        project = Project.open(settingsfile.load(config, overrides or ()))
        with observing.observed(project.settings), tasks.runner(project.settings.cluster) as runner:
            result = job(project, runner)
            observing.publish(project, result)
    return result.plain()


@flow(name="triage", persist_result=False, on_crashed=[observing.say_it_crashed])
def run(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """Import verdicts, train if the labels changed, score what is new, route and publish."""
    return _as_tasks(pipeline.run, config, overrides)


@flow(name="triage-train", persist_result=False)
def train(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """Only the training of `run`."""
    return _as_tasks(pipeline.train_only, config, overrides)


@flow(name="triage-score", persist_result=False)
def score(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """All of `run` but the training."""
    return _as_tasks(pipeline.score_only, config, overrides)
