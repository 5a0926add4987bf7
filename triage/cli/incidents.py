"""The commands for rules and for finding articles."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from triage.cli.frame import Files, Options, Outcome, command, group
from triage.cli.wording import figure, grid, percent, start
from triage.errors import InputError

if TYPE_CHECKING:
    from triage.scoring.trying_rules import Trial

app = group()
rules = group("Try the rules in the settings.")
app.add_typer(rules, name="rules")
MOST_SHOWN = 20


@command(
    app,
    "find --like 4711",
    "find --words 'free phone' --where author_id=42",
    "find --text 'Your parcel is held. Pay here' --limit 200 --export wave.xlsx",
)
def find(
    options: Options,
    like: Annotated[str | None, Option(metavar="ID", help="Like this article.")] = None,
    text: Annotated[str | None, Option(help="Like this text; - for standard input.")] = None,
    words: Annotated[
        list[str] | None, Option(help="With this word or phrase. May be repeated.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="May be repeated.")
    ] = None,
    days: Annotated[float | None, Option(min=0, help="Only in runs of the last days.")] = None,
    limit: Annotated[int | None, Option(help="At most so many [1,000 close ones].")] = None,
    export: Annotated[str | None, Option(metavar="FILE", help="Hand them out as a batch.")] = None,
    force: Annotated[bool, Option("--force", help="Replace any existing file.")] = False,
) -> Outcome:
    """Search the scored articles, passed ones too."""
    from triage.operations import dashboard
    from triage.review import finding

    columns: dict[str, list[str]] = {}
    for name, equals, value in (one.partition("=") for one in where or ()):
        if not (name and equals and value.strip()):
            raise InputError("--where takes COLUMN=VALUE, such as author_id=42.")
        columns.setdefault(name, []).append(value)
    text = sys.stdin.read() if text == "-" else text
    search, project = (
        finding.Search(like, text, words or (), columns, limit, days),
        options.project(),
    )
    result = finding.find(project, search, export, force=force)
    shown = result.matches[: limit or MOST_SHOWN]
    rows: list[Any] = [("article", "alike", "score", "decision", "text")]
    rows += [
        (m.article_id, percent(m.likeness), figure(m.score), m.decision, start(m.text))
        for m in shown
    ]
    lines = [
        f"Articles found: {len(result.matches):,}{', and --limit gives more' * result.is_cut}."
    ]
    lines += [grid(rows, left=5)] * bool(shown)
    if hidden := len(result.matches) - len(shown):
        lines.append(f"  and {hidden:,} more, which --json lists")
    if result.batch and result.batch.rows:
        dashboard.refresh(project)
        lines.append(f"Batch {result.batch.batch_id}: {result.batch.rows:,} reviews in {export}.")
        lines.append("When the verdicts are in: triage review import FILE")
    return Outcome(result, "\n".join(lines))


def _tried(rule: "Trial", articles: int) -> str:
    share = percent(rule.matches / max(articles, 1))
    lines = [f"{rule.name} ({rule.action}): {rule.matches:,} matches, {share}"]
    for title, counts in (("By score alone", rule.routes), ("Shared with", rule.overlap)):
        if counts and rule.matches:
            lines.append(f"  {title}: " + ", ".join(f"{name} {n:,}" for name, n in counts.items()))
    if rule.labelled:
        kind = "not bad" if rule.action == "pass" else "bad"
        lines.append(
            f"  Precision: {percent(rule.precision)} of {rule.labelled:,} labelled are {kind}"
        )
    examples = [
        (one.article_id, start(one.match or "", 24), start(one.text)) for one in rule.examples
    ]
    return "\n".join(lines + [grid(examples, left=3)] * bool(examples))


@command(rules, "rules test labelled.csv", "rules test incoming/")
def test(options: Options, files: Files = None) -> Outcome:
    """Show what each rule would match. Nothing is changed.

    Without FILE it reads input.articles.
    """
    from triage.scoring import trying_rules

    result = trying_rules.on_files(options.project(), files)
    parts = (_tried(rule, result.articles) for rule in result.rules)
    return Outcome(result, "\n\n".join([f"On {result.articles:,} articles:", *parts]))
