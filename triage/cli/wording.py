"""Results in words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from triage.dashboard.alerts import Alert
    from triage.model.card import Comparison, Figures
    from triage.operations.pipeline import RunResult
    from triage.review.export import ExportResult
    from triage.scoring.score import ScoreResult
    from triage.training.categories import Category
    from triage.training.train import TrainResult
    from triage.workspace.summary import UsedRule

MOST_NAMED = 10
ON_A_PAGE = "Open it in a browser. “Save verdicts” there gives the file for `triage review import`."
TITLES = {
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "average_precision_good": "average precision, good",
    "average_precision_bad": "average precision, bad",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "calibration_error": "calibration error",
}


def place(path: Path | str) -> str:
    return (
        str(Path(path).relative_to(Path.cwd()))
        if Path(path).is_relative_to(Path.cwd())
        else str(path)
    )


def percent(share: float | None) -> str:
    return (
        "-" if share is None else f"{share:.1%}" if share >= 0.001 or not share else f"{share:.3%}"
    )


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def grid(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, the others to the right."""
    from rich.cells import cell_len

    cells = [[f"{c:,}" if type(c) is int else str(c) for c in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    lines = ("  " + "  ".join(padded(cell, n) for n, cell in enumerate(row)) for row in cells)
    return "\n".join(line.rstrip() for line in lines)


def _ranges(low: float, high: float) -> tuple[str, str, str]:
    """The scores that confirm_good, confirm_bad and pass take."""

    def short(threshold: float) -> str:
        return f"{threshold:.4g}" if threshold < 0.999 else f"{threshold:.10g}"

    return (
        f"above {short(high)}" if high < 1 else "off",
        f"below {short(low)}" if low else "off",
        "in between",
    )


def with_interval(rate: float | None, interval: tuple[float, float] | None) -> str:
    return f"{rate:.1%} ({interval[0]:.0%} to {interval[1]:.0%})" if interval else "-"


def change(interval: tuple[float, float] | None) -> str:
    """A difference, from its 95% interval."""
    return (
        f"{sum(interval) / 2:+.3f} ({interval[0]:+.3f} to {interval[1]:+.3f})" if interval else ""
    )


def figures(found: Figures, intervals: Mapping[str, tuple[float, float]] | None = None) -> str:
    overall = []
    for name, title in TITLES.items():
        if (value := getattr(found, name)) is not None:
            interval = (intervals or {}).get(name)
            overall.append(
                (title, figure(value), "({:.3f} to {:.3f})".format(*interval) if interval else "")
            )
    above, below, between = _ranges(found.low, found.high)
    good, bad = found.confirm_good, found.confirm_bad
    queues = [
        ("route", "scores", "share", "precision", "recall"),
        ("confirm_good", above, *map(percent, (good.share, good.precision, good.recall))),
        ("confirm_bad", below, *map(percent, (bad.share, bad.precision, bad.recall))),
        ("pass", between, percent(found.passed.share), "-", "-"),
    ]
    return f"{grid(overall)}\n\n{grid(queues, left=2)}"


def _compared(found: Comparison | None) -> str:
    if not found or not found.rows:
        return ""
    rows = [("", "before", "new", "difference, at 95%")]
    for name, title in TITLES.items():
        if pair := getattr(found, name, None):
            rows.append((title, figure(pair.live), figure(pair.new), change(pair.interval)))
    rows += [
        (f"{queue} share", percent(shares.live), percent(shares.new), "")
        for queue, shares in found.queue_shares.items()
    ]
    title = f"Against {found.against}, on {found.rows:,} rows that neither saw:"
    return f"{title}\n\n{grid(rows)}\n\n"


def trained(card: TrainResult) -> str:
    labels = ", ".join(f"{count:,} {grade}" for grade, count in card.labels.items() if count)
    if card.from_verdicts:
        labels += f", {card.from_verdicts:,} of them from verdicts"
    if card.corrected:
        labels += f", {card.corrected:,} of them checked"
    fate = "It is now live."
    if card.comparison and card.comparison.worse:
        fate = (
            f"It is now live, though {card.comparison.worse}. `triage models rollback` goes back."
        )
    if card.kept_aside:
        fate = f"It is kept aside: {card.kept_aside}. See `triage models promote`."
    return (
        f"Trained model {card.model_id} on {labels} "
        f"(solver {card.training.solver}, resampling {card.training.resampling}).\n"
        f"On {card.validation.rows:,} validation rows:\n\n{figures(card.validation)}\n\n"
        f"{_compared(card.comparison)}{fate} Its card is in {place(card.path)}."
    )


def exported(result: ExportResult, file: str) -> str:
    if not result.rows:
        return f"Nothing can be handed out, so {file} has no rows."
    counts = ", ".join(
        f"{getattr(result, n):,} {n}" for n in ("confirm_good", "confirm_bad", "audit")
    )
    counts += f", {result.found:,} found" * bool(result.found)
    kinds = "doubtful labels" if result.label else f"review{'s' * (result.rows > 1)} ({counts})"
    lines = [f"Batch {result.batch_id}: {result.rows:,} {kinds}.", *result.files]
    if file.lower().endswith(".html"):
        return "\n  ".join(lines) + f"\n{ON_A_PAGE}"
    return "\n  ".join(lines) + "\nWhen the verdicts are in: triage review import FILE"


def categories(found: Sequence[Category]) -> str:
    rows = [
        (one.name, one.examples, figure(one.threshold), percent(one.precision), percent(one.recall))
        for one in found
    ]
    return grid([("category", "examples", "threshold", "precision", "recall"), *rows])


def alerts(found: Sequence[Alert]) -> list[str]:
    return [f"Alert: {alert.message}" for alert in found]


def _files(title: str, paths: Sequence[str]) -> list[str]:
    more = [f"  and {len(paths) - MOST_NAMED:,} more"] if len(paths) > MOST_NAMED else []
    return [title, *(f"  {place(path)}" for path in paths[:MOST_NAMED]), *more] if paths else []


def _matched(rules: Sequence[UsedRule]) -> str:
    return "Rules matched: " + ", ".join(f"{rule.name} {rule.matched:,}" for rule in rules)


def start(text: str, width: int = 60) -> str:
    """Of an article, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def scored(run: ScoreResult, nothing: str = "Nothing was scored.") -> str:
    lines = _files("Skipped, unchanged since they were scored (see `score --again`):", run.skipped)
    lines += _files("Left out, to be tried again:", [file.path for file in run.left_out])
    if run.path is None:
        return "\n".join([*lines, nothing])
    if not run.rows:
        return "\n".join([*lines, f"Run {run.run_id} found no new rows."])
    above, below, between = _ranges(run.low, run.high)
    counts = [
        ("confirm_good", above, run.confirm_good),
        ("confirm_bad", below, run.confirm_bad),
        ("pass", between, run.passed),
        *(("rejected", why, count) for why, count in run.rejected_by_reason.items()),
    ]
    if run.unchanged:
        counts.append(("unchanged", "already scored", run.unchanged))
    rows = [(*row, percent(row[2] / max(run.rows, 1))) for row in counts]
    opening = f"scored {run.scored:,} of {run.rows:,} rows with model {run.model_id}"
    if not run.model_id:
        opening = f"took in {run.scored:,} of {run.rows:,} rows, which only rules can route so far,"
    queued, folder = run.confirm_good + run.confirm_bad, place(run.path)
    lines += [
        f"Run {run.run_id} {opening} in {run.seconds:.1f} s.\n",
        grid(rows, left=2),
        f"\nThe {queued:,} queued articles are {run.days_of_review:,.1f} days of review.",
        f"Scores: {folder}/scores\nQueues: {folder}/queues",
    ]
    if run.rules:
        lines.append(_matched(run.rules))
    if run.title_rows:
        lines.append(f"Title rows above headers, not counted: {run.title_rows:,}")
    if run.rejected:
        lines.append(f"Rejected rows: {folder}/rejected")
    return "\n".join(lines)


def ran(run: RunResult) -> str:
    parts = [f"Imported {run.imported.imported:,} verdicts from the inbox."] if run.imported else []
    if run.trained:
        parts.append(trained(run.trained))
    if revised := run.revised:
        changed = f"The changed rules made a difference to {revised.articles:,} earlier articles."
        parts.append("\n".join([changed, *[_matched(revised.rules)] * bool(revised.rules)]))
    if run.caught_up and run.caught_up.articles:
        parts.append(f"Scored the {run.caught_up.articles:,} articles that came before the model.")
    parts.append(scored(run, "There were no new articles.") if run.caught_up else scored(run))
    if run.labels_needed is not None:
        where = "" if run.outbox else " `triage review export FILE` hands one out."
        parts.append(
            f"There is no model yet. It needs at least {run.labels_needed:,} more labels, from "
            f"verdicts on a random sample.{where}"
        )
    if run.outbox and (batch := run.outbox.batch):
        parts.append(f"Handed out {batch.rows:,} reviews: {', '.join(map(place, batch.files))}")
    if run.outbox and (path := run.outbox.decisions.path):
        parts.append(f"Changed decisions ({run.outbox.decisions.rows:,}): {place(path)}")
    return "\n\n".join(parts + alerts(run.alerts))
