"""The commands for thresholds and categories."""

from typing import Annotated, Any

from typer import Argument, Option

from triage.cli.frame import Options, Outcome, command, group
from triage.cli.pipeline import Files
from triage.cli.wording import grid, percent, place

app = group("")
category = group("Add, remove and list categories, one yes/no model each.")
app.add_typer(category, name="category")
Name = Annotated[str, Argument(help="The category, as the category column spells it.")]


def _with_interval(row: dict[str, Any], name: str) -> str:
    if row[name] is None:
        return "-"
    low, high = row[f"{name}_interval"]
    return f"{row[name]:.1%} ({low:.0%} to {high:.0%})"


@command(app, "thresholds", "thresholds --per-day 250000")
def thresholds(
    options: Options,
    per_day: Annotated[int | None, Option(min=1, help="Articles a day [recent runs'].")] = None,
) -> Outcome:
    """Show what each threshold costs and finds."""
    from triage.training import thresholds

    data = thresholds.thresholds(options.project(), per_day)
    volume = f"{data['articles_a_day']:,} articles a day ({data['volume_from']}; see --per-day)"
    parts = [f"Model {data['model_id']} at {volume}, with 95% intervals."]
    for end, title in (("low", "confirm_bad, below"), ("high", "confirm_good, above")):
        rows: list[Any] = [(title, "articles a day", "precision", "recall")]
        for row in data[end]:
            figures = (_with_interval(row, name) for name in ("precision", "recall"))
            rows.append((f"{row['threshold']:g}", row["articles_a_day"], *figures))
        parts.append(grid(rows))
    fits = "".join(
        f"\n  {end} = {{ share = {x:.3g} }}" for end, x in data["share_that_fits"].items()
    )
    parts.append(
        f"To fit {data['capacity']:,} reviews a day, audit included, set in [routing]:{fits}"
    )
    return Outcome(data, "\n\n".join(parts))


def _categories(found: list[dict[str, Any]]) -> str:
    rows: list[Any] = [("category", "examples", "threshold", "precision", "recall")]
    for one in found:
        figures = (percent(one[name]) for name in ("precision", "recall"))
        rows.append((one["name"], one["examples"], f"{one['threshold']:.3f}", *figures))
    return grid(rows)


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
    from triage.training import categories, train

    project = options.project()
    data = categories.add(
        project, name, train.find(project, files or project.settings.input.labelled), threshold
    )
    return Outcome(data, f"{_categories([data])}\nIts card is in {place(data['path'])}.")


@command(category, "category remove sport")
def remove(options: Options, name: Name) -> Outcome:
    """Drop a category. Nothing is trained."""
    from triage.workspace import categories

    categories.remove(options.project().workspace, name)
    return Outcome({"removed": name}, f"Removed the category {name}.")


@command(category, "category list", name="list")
def list_categories(options: Options) -> Outcome:
    """List the categories, with their figures on validation rows."""
    from triage.training import categories

    found = categories.listing(options.project())
    return Outcome(
        {"categories": found}, _categories(found) if found else "There are no categories."
    )
