"""Results in words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

Data = dict[str, Any]
MOST_NAMED = 10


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


def figures(data: Data) -> str:
    overall = [
        ("log loss", figure(data["log_loss"])),
        ("ROC AUC, good against bad", figure(data["roc_auc"])),
        ("average precision, good", figure(data["average_precision_good"])),
        ("average precision, bad", figure(data["average_precision_bad"])),
        ("calibration error", figure(data["calibration_error"])),
    ]
    queues = [("route", "scores", "share", "precision", "recall")]
    for route, scores in _ranges(data).items():
        shares = (percent(data[route].get(name)) for name in ("share", "precision", "recall"))
        queues.append((route, scores, *shares))  # type: ignore[arg-type]
    return f"{grid(overall)}\n\n{grid(queues, left=2)}"


def _ranges(data: Data) -> dict[str, str]:
    def short(threshold: float) -> str:
        return f"{threshold:.4g}" if threshold < 0.999 else f"{threshold:.10g}"

    high, low = short(data["high"]), short(data["low"])
    return {"confirm_good": f"above {high}", "confirm_bad": f"below {low}", "pass": "in between"}


def _compared(found: Data | None) -> str:
    if not found or not found["rows"]:
        return ""
    rows = [("", "live", "new"), ("log loss", *map(figure, found["log_loss"].values()))]
    rows += [
        (f"{queue} share", *map(percent, shares.values()))
        for queue, shares in found["queue_shares"].items()
    ]
    title = f"Against {found['against']}, on {found['rows']:,} rows that neither saw:"
    return f"{title}\n\n{grid(rows)}\n\n"


def trained(card: Data) -> str:
    labels = ", ".join(f"{count:,} {grade}" for grade, count in card["labels"].items() if count)
    if card["from_verdicts"]:
        labels += f", {card['from_verdicts']:,} of them from verdicts"
    fate = "It is now live."
    if card["kept_aside"]:
        fate = f"It is kept aside: {card['kept_aside']}. See `triage models promote`."
    how, rows = card["training"], card["validation"]["rows"]
    return (
        f"Trained model {card['model_id']} on {labels} "
        f"(solver {how['solver']}, resampling {how['resampling']}).\n"
        f"On {rows:,} validation rows:\n\n{figures(card['validation'])}\n\n"
        f"{_compared(card.get('comparison'))}{fate} Its card is in {place(card['path'])}."
    )


def evaluated(data: Data) -> str:
    seen = data["seen_in_training"]
    note = f" ({seen:,} more were in its training set, and are left out)" if seen else ""
    return f"Model {data['model_id']} on {data['rows']:,} rows{note}:\n\n{figures(data)}"


def _files(title: str, paths: Sequence[str]) -> list[str]:
    more = [f"  and {len(paths) - MOST_NAMED:,} more"] if len(paths) > MOST_NAMED else []
    return [title, *(f"  {place(path)}" for path in paths[:MOST_NAMED]), *more] if paths else []


def scored(data: Data) -> str:
    lines = _files(
        "Skipped, unchanged since they were scored (see `score --again`):", data["skipped"]
    )
    lines += _files("Left out, to be tried again:", [file["path"] for file in data["left_out"]])
    if data["run_id"] is None:
        return "\n".join([*lines, "Nothing was scored."])
    counts = [(route, scores, data[route]) for route, scores in _ranges(data).items()]
    counts += [("rejected", why, count) for why, count in data["rejected_by_reason"].items()]
    if data["unchanged"]:
        counts.append(("unchanged", "already scored", data["unchanged"]))
    rows = [(*row, percent(row[2] / max(data["rows"], 1))) for row in counts]
    queued, folder = data["confirm_good"] + data["confirm_bad"], place(data["path"])
    lines += [
        f"Run {data['run_id']} scored {data['scored']:,} of {data['rows']:,} rows with model "
        f"{data['model_id']} in {data['seconds']:.1f} s.\n",
        grid(rows, left=2),
        f"\nThe {queued:,} queued articles are {data['days_of_review']:,.1f} days of review.",
        f"Scores: {folder}/scores\nQueues: {folder}/queues",
    ]
    if data["rejected"]:
        lines.append(f"Rejected rows: {folder}/rejected")
    return "\n".join(lines)


def ran(data: Data) -> str:
    parts = [trained(data["trained"])] if data["trained"] else []
    if data["imported"]:
        parts.insert(0, f"Imported {data['imported']['imported']:,} verdicts from the inbox.")
    parts.append(scored(data))
    if outbox := data["outbox"]:
        batch, changes = outbox["batch"], outbox["decisions"]
        parts += (
            [f"Handed out {batch['rows']:,} reviews: {', '.join(map(place, batch['files']))}"]
            if batch
            else []
        )
        parts += (
            [f"{changes['rows']:,} decisions changed: {place(changes['path'])}"]
            if changes["path"]
            else []
        )
    return "\n\n".join(parts + [f"Alert: {one['message']}" for one in data["alerts"]])
