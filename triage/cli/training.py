"""The commands that make and choose models."""

from typing import Annotated, Any

from typer import Argument, Option

from triage.cli import wording
from triage.cli.frame import Files, Options, Outcome, command, group
from triage.cli.wording import change, figure, grid, place

app = group()
models = group("List the model versions, and choose the live one.")
category = group("Add, remove and list categories, one yes/no model each.")
app.add_typer(models, name="models")
app.add_typer(category, name="category")
Name = Annotated[str, Argument(help="The category, as the category column spells it.")]


@command(
    app, "train labelled.parquet", "train 'labels/*.csv' --set training.resampling=up", changes=True
)
def train(options: Options, files: Files = None) -> Outcome:
    """Train and calibrate a model, and make it the live one.

    Without FILE it reads input.labelled, if that is set. Verdicts are labels too.
    """
    from triage.training import labelled, train

    project = options.project()
    places = files or project.settings.input.labelled
    card = train.train(project, labelled.find(project, places) if places else [])
    return Outcome(card, wording.trained(card))


@command(models, "models list", name="list")
def list_models(options: Options) -> Outcome:
    """List the models, each against the one that was live before it."""
    from triage.workspace import models

    found = models.listing(options.project().workspace)
    rows: list[Any] = [
        ("model", "trained (UTC)", "labels", "AP, own rows", "against", "AP on the same rows", "")
    ]
    for one in found.models:
        aside = one.kept_aside and f"kept aside: {one.kept_aside}"
        note = "live, pinned" if one.pinned else "live" if one.live else aside or ""
        trained = f"{one.trained_at:%F %H:%M}" if one.trained_at else "-"
        own, rival = one.average_precision_bad or one.average_precision_good, one.comparison
        pair = rival and (rival.average_precision_bad or rival.average_precision_good)
        same = (
            f"{figure(pair.live)} to {figure(pair.new)}, {change(pair.interval)}" if pair else "-"
        )
        against = rival.against.partition("-")[0] if rival else "-"
        rows.append((one.model_id, trained, one.labels or "-", figure(own), against, same, note))
    key = "AP is average precision for bad, or else for good. Own rows differ from model to model."
    return Outcome(
        found, f"{grid(rows, left=7)}\n{key}" if found.models else "There are no models."
    )


@command(models, "models promote 3", changes=True)
def promote(
    options: Options, model: Annotated[str, Argument(metavar="ID", help="Or its number.")]
) -> Outcome:
    """Make a model the live one, and lift any pin."""
    from triage.workspace import models

    live = models.promote(options.project().workspace, model)
    return Outcome(live, f"{live.model_id} is live.")


@command(models, "models rollback", changes=True)
def rollback(options: Options) -> Outcome:
    """Go back to the previous live model, and pin it."""
    from triage.workspace import models

    live = models.rollback(options.project().workspace)
    text = f"{live.model_id} is live, and stays so until the next `triage models promote`."
    return Outcome(live, text)


@command(category, "category add sport topics.csv", "category add spam abuse.csv --threshold 0.8")
def add(
    options: Options,
    name: Name,
    files: Files = None,
    threshold: Annotated[float | None, Option(min=0, max=1, help="To claim [best F2].")] = None,
) -> Outcome:
    """Learn one category against the rest, or learn it again.

    Without FILE it reads input.labelled.
    """
    from triage.training import categories, labelled

    project = options.project()
    result = categories.add(
        project, name, labelled.find(project, files or project.settings.input.labelled), threshold
    )
    return Outcome(
        result, f"{wording.categories([result])}\nIts card is in {place(result.path or '')}."
    )


@command(category, "category remove sport")
def remove(options: Options, name: Name) -> Outcome:
    """Drop a category. Nothing is trained."""
    from triage.training import categories

    return Outcome(categories.remove(options.project(), name), f"Removed the category {name}.")


@command(category, "category list", name="list")
def list_categories(options: Options) -> Outcome:
    """List the categories, with their figures on validation rows."""
    from triage.training import categories

    found = categories.listing(options.project())
    return Outcome(
        found,
        wording.categories(found.categories) if found.categories else "There are no categories.",
    )
