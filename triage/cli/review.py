"""The commands of the review loop."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from triage.cli.frame import Options, Outcome, command, group
from triage.cli.wording import grid, percent
from triage.errors import InputError

app = group("")
review = group("Hand out batches, take verdicts back, and see the backlog.")
app.add_typer(review, name="review")

Queue = StrEnum("Queue", ["confirm_good", "confirm_bad", "audit"])
Id = Annotated[str, Argument(metavar="ID", help="The article's id.")]
MOST_PROBLEMS = 50


@command(
    review,
    "review export today.xlsx",
    "review export today.xlsx --reviewers ann,bo,chen",
    "review export tasks.json --queue confirm_bad --size 500",
    "review export again.xlsx --batch 12",
    changes=True,
)
def export(
    options: Options,
    file: Annotated[str, Argument(help=".xlsx, .csv, .jsonl, .parquet or .json (Label Studio).")],
    size: Annotated[int | None, Option(min=1, help="Reviews in all [review.capacity].")] = None,
    queue: Annotated[Queue | None, Option(help="Take this queue alone.")] = None,
    category: Annotated[str | None, Option(help="Take this category alone.")] = None,
    reviewers: Annotated[str, Option(help="A file each: names with commas, or a number.")] = "",
    batch: Annotated[int | None, Option(help="Write this earlier batch again.")] = None,
    force: Annotated[bool, Option("--force", help="Replace any existing file.")] = False,
) -> Outcome:
    """Hand out the heads of both queues, with a random audit."""
    from triage.review import export

    if batch is not None:
        data = export.again(options.project(), file, batch, force=force)
    else:
        data = export.export(
            options.project(),
            file,
            size=size,
            queue=queue and queue.value,
            category=category,
            reviewers=reviewers.split(",") if reviewers else (),
            force=force,
        )
    if not data["rows"]:
        return Outcome(data, f"Nothing is waiting for review, so {file} has no rows.")
    counts = ", ".join(f"{data[name]:,} {name}" for name in Queue)
    lines = [f"Batch {data['batch_id']}: {data['rows']:,} reviews ({counts}).", *data["files"]]
    return Outcome(
        data, "\n  ".join(lines) + "\nWhen the verdicts are in: triage review import FILE"
    )


@command(review, "review import today.xlsx", "review import returned/", name="import", changes=True)
def import_(
    options: Options,
    files: Annotated[list[str], Argument(metavar="FILE...", help="Filled-in batches.")],
) -> Outcome:
    """Take verdicts back. Good rows are kept even if others are wrong."""
    from triage import settings, settingsfile
    from triage.ingest import sources
    from triage.progress import log
    from triage.review import verdicts

    # How the site's own files are saved says nothing about these, so only --set counts here.
    given = settingsfile.parse(
        settings.Settings, settingsfile.overridden({}, options.overrides)
    ).input
    data = verdicts.import_files(options.project(), sources.find(files), given)
    for problem in data["problems"][:MOST_PROBLEMS]:
        log.error("%s", verdicts.describe(problem))
    text = "Imported {imported:,} verdicts. Known already: {known:,}. Blank: {blank:,}.".format(
        **data
    )
    if data["problems"]:
        text += f" Problems: {len(data['problems']):,}. Correct them and import again."
    return Outcome(data, text, 2 if data["problems"] else 0)


@command(review, "review override 4711 ordinary --reason 'appeal upheld'", changes=True)
def override(
    options: Options,
    article: Id,
    verdict: Annotated[str, Argument(help="good, ordinary or bad.")],
    reason: Annotated[str | None, Option(help="Why, for the history.")] = None,
    reviewer: Annotated[str | None, Option(help="Who rules.")] = None,
) -> Outcome:
    """Rule on any article, over all votes. `good` promotes it."""
    from triage.review import verdicts

    data = verdicts.override(options.project(), article, verdict, reason, reviewer)
    before, after = data["decision_before"], data["decision"]
    return Outcome(data, f"{article} is ruled {data['verdict']}: {after} (it was {before}).")


def _rate(figures: dict[str, Any], unit: str = "reviews") -> str:
    if figures["rate"] is None:
        return "not known yet"
    rate, low, high = (percent(figures[name]) for name in ("rate", "low", "high"))
    return f"{rate} ({low} to {high}, {figures['reviews']:,} {unit})"


@command(review, "review status")
def status(options: Options) -> Outcome:
    """Show the backlog, and what the verdicts say."""
    from triage.review import decisions

    data = decisions.status(options.project())
    backlog: list[Any] = [("queue", "waiting", "days of work", "oldest", "handed out", "expired")]
    rates = []
    for name, queue in data["queues"].items():
        age = "-" if queue["oldest_days"] is None else f"{queue['oldest_days']:.1f} days"
        work = f"{queue['days_of_work']:.1f}"
        backlog.append((name, queue["backlog"], work, age, queue["handed_out"], queue["expired"]))
        rates.append((f"{name} confirmed", _rate(queue["confirmation"])))
    audit, missed = data["audit"], data["audit"]["missed_bad_articles"]
    rates.append(("reviewers agree", _rate(data["agreement"], "pairs")))
    rates.append(("bad among the passed", _rate(audit["bad_among_passed"], "audits")))
    if missed["estimate"] is not None:
        rates.append(
            ("bad articles missed", "about {estimate:,} ({low:,} to {high:,})".format(**missed))
        )
    period = f"In the last {data['period_days']:g} days, with 95% intervals:"
    return Outcome(data, f"{grid(backlog)}\n\n{period}\n{grid(rates, left=2)}")


@command(app, "decisions decisions.parquet", "decisions changes.csv --since 2027-01-31T02:00Z")
def decisions(
    options: Options,
    file: Annotated[str, Argument(help=".parquet, .csv, .jsonl or .json.")],
    since: Annotated[
        str | None, Option(help="Only changes since then (ISO 8601, UTC by default).")
    ] = None,
) -> Outcome:
    """Write what to do with each article now."""
    from triage.ingest import values
    from triage.review import decisions

    try:
        moment = values.time(since) if since else None
    except ValueError:
        raise InputError(
            f"--since takes a time such as 2027-01-31T02:00Z, not '{since}'."
        ) from None
    data = decisions.write(options.project(), file, moment)
    counts = grid([(name, data[name]) for name in decisions.DECISIONS])
    later = f"For later changes: --since {data['as_of']:%Y-%m-%dT%H:%M:%S.%fZ}"
    return Outcome(data, f"Wrote {data['rows']:,} decisions to {file}.\n{counts}\n{later}")


def _event(event: dict[str, Any], article: str) -> str:
    copy = (
        f", on the identical {other}"
        if (other := event.get("article_id", article)) != article
        else ""
    )
    match event["event"]:
        case "scored":
            return "{score:.3f}, {route}, in run {run_id}".format(**event)
        case "handed out":
            return "from {queue}, in batch {batch_id}".format(**event) + copy
        case "verdict":
            return "{verdict}, by {reviewer}".format(**event) + copy
        case "override":
            notes = (("by", "reviewer"), ("overturning", "overturned"), ("because:", "reason"))
            said = (f"{word} {event[key]}" for word, key in notes if event[key])
            return ", ".join([event["verdict"], *said]) + copy
    return ""


@command(app, "history 4711")
def history(options: Options, article: Id) -> Outcome:
    """Show all that happened to one article."""
    from triage.review import decisions

    data = decisions.history(options.project(), article)
    rows = [("time (UTC)", "version", "event", "")] + [
        (f"{e['at']:%F %T}", e.get("content_hash", "")[:8], e["event"], _event(e, article))
        for e in data["events"]
    ]
    return Outcome(data, f"{article}: {data['decision']} ({data['status']})\n{grid(rows, left=4)}")


@command(app, "explain 'Click here to win!'", "explain 'Some text' --column views=1200")
def explain(
    options: Options,
    text: Annotated[str, Argument(help="The text, or - for standard input.")] = "",
    column: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A feature column.")
    ] = None,
    top: Annotated[int, Option(min=0, help="How many features to name.")] = 15,
) -> Outcome:
    """Show why a text scores as it does."""
    import sys

    from triage.scoring import explain
    from triage.workspace import models

    project, columns = options.project(), dict(one.partition("=")[::2] for one in column or ())
    text = sys.stdin.read() if text == "-" else text
    data = explain.explain(project.settings, models.live(project.workspace), text, columns, top)
    rows = [(part["feature"][:60], f"{part['contribution']:+.3f}") for part in data["parts"]]
    table = grid([*rows, ("sum", f"{data['logit']:+.3f}")])
    heading = f"Score {data['score']:.4f} = 1 / (1 + exp(-sum)). Plus is towards good."
    return Outcome(data, f"{heading}\n{table}")
