"""All of `triage run`, in order."""

from datetime import timedelta
from typing import Any

from triage.errors import InputError
from triage.ingest import sources
from triage.steps import score, train
from triage.steps.site import Site
from triage.workspace import models, reviews

# For verdicts alone. Short of a day, so that a daily schedule does not miss it by seconds.
BETWEEN_TRAININGS = timedelta(hours=23, minutes=30)


def check(site: Site) -> None:
    places = site.settings.input
    if not places.articles:
        raise InputError("There is nothing to run on: set input.articles in triage.toml.")
    if not places.labelled and not models.ids(site.workspace):
        raise InputError(
            "There is no model: set input.labelled in triage.toml, or run `triage train`."
        )


def train_if_needed(site: Site, stages: train.Stages = train.DIRECT) -> dict[str, Any] | None:
    labelled = sources.find(site.settings.input.labelled, site.workspace.root, missing_ok=True)
    if not labelled:
        return None
    if known := models.ids(site.workspace):
        card = models.card(site.workspace, known[-1])
        records = {record["path"]: record for record in card["files"]}
        same = len(records) == len(labelled) and all(
            s.matches(records.get(s.path)) for s in labelled
        )
        verdicts = reviews.upcoming(site.workspace, reviews.VERDICTS) - 1 > card["last_verdicts"]
        due = verdicts and site.workspace.clock() - card["trained_at"] >= BETWEEN_TRAININGS
        if same and card["settings"] == train.settings_digest(site.settings) and not due:
            return None
    return train.train(site, labelled, stages)


def run(
    site: Site, training: train.Stages = train.DIRECT, scoring: score.Stages = score.DIRECT
) -> dict[str, Any]:
    check(site)
    with site.workspace.lock("running"):
        trained = train_if_needed(site, training)
        summary = score.score(site, site.settings.input.articles, scheduled=True, stages=scoring)
    return summary | {"trained": trained}
