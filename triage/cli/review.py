"""The commands of the review loop."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from triage.cli import wording
from triage.cli.frame import Options, Outcome, command, group
from triage.cli.wording import figure, grid, percent
from triage.errors import InputError

if TYPE_CHECKING:
    from triage.state.history import Event
    from triage.state.reviewers import Reviewer
    from triage.state.status import Rate

app = group()
review = group("Hand out batches, take verdicts back, and see the backlog.")
app.add_typer(review, name="review")

Queue = StrEnum("Queue", ["confirm_good", "confirm_bad", "audit"])
Id = Annotated[str, Argument(metavar="ID", help="The article's id.")]
MOST_PROBLEMS = 50


@command(
    review,
    "review export today.html",
    "review export today.xlsx --reviewers ann,bo,chen",
    "review export tasks.json --queue confirm_bad --size 500",
    "review export second.xlsx --recheck ann",
    "review export again.xlsx --batch 12",
    changes=True,
)
def export(
    options: Options,
    file: Annotated[
        str, Argument(help=".html, .xlsx, .csv, .jsonl, .parquet or .json (Label Studio).")
    ],
    size: Annotated[int | None, Option(min=1, help="Reviews in all [review.capacity].")] = None,
    queue: Annotated[Queue | None, Option(help="Take this queue alone.")] = None,
    category: Annotated[str | None, Option(help="Take this category alone.")] = None,
    reviewers: Annotated[str, Option(help="A file each: names with commas, or a number.")] = "",
    recheck: Annotated[
        str | None, Option(metavar="NAME", help="Only this reviewer's lone verdicts.")
    ] = None,
    batch: Annotated[int | None, Option(help="Write this earlier batch again.")] = None,
    force: Annotated[bool, Option("--force", help="Replace any existing file.")] = False,
) -> Outcome:
    """Hand out the heads of both queues, with a random audit."""
    from triage.review import export

    if batch is not None:
        result = export.again(options.project(), file, batch, force=force)
    else:
        result = export.export(
            options.project(),
            file,
            size=size,
            queue=queue and queue.value,
            category=category,
            reviewers=reviewers.split(",") if reviewers else (),
            recheck=recheck,
            force=force,
        )
    return Outcome(result, wording.exported(result, file))


@command(review, "review import today.xlsx", "review import returned/", name="import", changes=True)
def import_(
    options: Options,
    files: Annotated[list[str], Argument(metavar="FILE...", help="Filled-in batches.")],
) -> Outcome:
    """Take verdicts back. Good rows are kept even if others are wrong."""
    from triage import settings, settingsfile
    from triage.ingest import listing
    from triage.progress import log
    from triage.review import verdicts

    # How the site's own files are saved says nothing about these, so only --set counts here.
    given = settingsfile.parse(
        settings.Settings, settingsfile.overridden({}, options.overrides)
    ).input
    result = verdicts.import_files(options.project(), listing.find(files), given)
    for problem in result.problems[:MOST_PROBLEMS]:
        log.error("%s", problem)
    text = f"Imported {result.imported:,} verdicts. Known already: {result.known:,}. "
    text += f"Blank: {result.blank:,}."
    if result.problems:
        text += f" Problems: {len(result.problems):,}. Correct them and import again."
    return Outcome(result, text, 2 if result.problems else 0)


@command(review, "review override 4711 ordinary --reason 'appeal upheld'", changes=True)
def override(
    options: Options,
    article: Id,
    verdict: Annotated[str, Argument(help="good, ordinary or bad.")],
    reason: Annotated[str | None, Option(help="Why, for the history.")] = None,
    reviewer: Annotated[str | None, Option(help="Who rules.")] = None,
    ground: Annotated[str | None, Option(help="With bad, one of review.grounds.")] = None,
    text: Annotated[
        str | None, Option(help="Its text, if its source is gone; - for standard input.")
    ] = None,
) -> Outcome:
    """Rule on any article, over all votes. `good` promotes it."""
    from triage.review import verdicts

    text = sys.stdin.buffer.read().decode(errors="replace") if text == "-" else text
    result = verdicts.override(options.project(), article, verdict, reason, reviewer, text, ground)
    before, after = result.decision_before, result.decision
    return Outcome(result, f"{article} is ruled {result.verdict}: {after} (it was {before}).")


def _rate(figures: "Rate | Reviewer", unit: str = "reviews") -> str:
    if figures.rate is None:
        return "not known yet"
    rate, low, high = map(percent, (figures.rate, figures.low, figures.high))
    return f"{rate} ({low} to {high}, {figures.reviews:,} {unit})"


@command(review, "review status")
def status(options: Options) -> Outcome:
    """Show the backlog, and what the verdicts say."""
    from triage.review import decisions

    result = decisions.status(options.project())
    backlog: list[Any] = [("queue", "waiting", "days of work", "oldest", "handed out", "expired")]
    rates = []
    for name, queue in result.queues.items():
        age = "-" if queue.oldest_days is None else f"{queue.oldest_days:.1f} days"
        work = f"{queue.days_of_work:.1f}"
        backlog.append((name, queue.backlog, work, age, queue.handed_out, queue.expired))
        rates.append((f"{name} confirmed", _rate(queue.confirmation)))
    audit, missed = result.audit, result.audit.missed_bad_articles
    rates.append(("reviewers agree", _rate(result.agreement, "pairs")))
    if result.tied:
        rates.append(("ties to break", f"{result.tied:,}"))
    rates.append(("bad among the passed", _rate(audit.bad_among_passed, "audits")))
    if missed.estimate is not None:
        rates.append(
            (
                "bad articles that passed",
                "about {estimate:,} ({low:,} to {high:,})".format(**missed.plain()),
            )
        )
    period = f"In the last {result.period_days:g} days, with 95% intervals:"
    people: list[Any] = [("reviewer", "verdicts", "agrees with others", "they agree", "")]
    for one in result.reviewers:
        odd = "stands out; see `review export --recheck`" * one.stands_out
        people.append((one.reviewer, one.verdicts, _rate(one, "shared"), percent(one.others), odd))
    parts = [
        grid(backlog) + "\nIdentical copies count once, except among the expired.",
        f"{period}\n{grid(rates, left=2)}",
        *[grid(people, left=5)] * bool(result.reviewers),
    ]
    return Outcome(result, "\n\n".join(parts))


@command(app, "decisions decisions.parquet", "decisions changes.csv --since 2027-01-31T02:00Z")
def decisions(
    options: Options,
    file: Annotated[str, Argument(help=".parquet, .csv, .jsonl or .json.")],
    since: Annotated[
        str | None, Option(help="Only changes since then (ISO 8601, UTC by default).")
    ] = None,
) -> Outcome:
    """Write what to do with each article now."""
    from triage.ingest import dates
    from triage.review import decisions
    from triage.state.decisions import DECISIONS

    try:
        moment = dates.time(since) if since else None
    except ValueError:
        raise InputError(
            f"--since takes a time such as 2027-01-31T02:00Z, not '{since}'."
        ) from None
    result = decisions.write(options.project(), file, moment)
    counts = grid([(name, getattr(result, name)) for name in DECISIONS])
    later = f"For later changes: --since {result.as_of:%Y-%m-%dT%H:%M:%S.%fZ}"
    return Outcome(result, f"Wrote {result.rows:,} decisions to {file}.\n{counts}\n{later}")


def _event(event: "Event", article: str) -> str:
    copy = "" if event.article_id in (None, article) else f", on the identical {event.article_id}"
    match event.event:
        case "scored":
            if event.route not in ("confirm_good", "confirm_bad", "pass"):
                return f"in run {event.run_id}, since pruned"
            rules = f", matching {', '.join(event.rules or ())}" * bool(event.rules)
            score = "no model yet" if event.score is None else figure(event.score)
            return f"{score}, {event.route}{rules}, in run {event.run_id}"
        case "rejected":
            return f"in run {event.run_id}"
        case "handed out":
            return f"from {event.queue}, in batch {event.batch_id}{copy}"
        case "verdict" | "override":
            notes = {
                "on the ground": event.ground,
                "by": event.reviewer,
                "overturning": event.overturned,
                "because:": event.reason,
                "noting:": event.note and " ".join(event.note.split()),
            }
            said = (f", {word} {note}" for word, note in notes.items() if note)
            return f"{event.verdict}{''.join(said)}{copy}"
    return ""


@command(app, "history 4711")
def history(options: Options, article: Id) -> Outcome:
    """Show all that happened to one article."""
    from triage.review import decisions

    result = decisions.history(options.project(), article)
    decision = " for ".join(filter(None, (result.decision, result.ground)))
    rows = [("time (UTC)", "version", "event", "")] + [
        (f"{e.at:%F %T}", e.content_hash[:8], e.event, _event(e, article)) for e in result.events
    ]
    return Outcome(result, f"{article}: {decision} ({result.status})\n{grid(rows, left=4)}")
