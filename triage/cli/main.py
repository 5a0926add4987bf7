"""The `triage` program."""

import gc
import sys

from triage.cli import frame, modelling, operations, pipeline, review, startup

app = frame.group(
    "Scores articles from 0 (bad) to 1 (good) and queues both ends for human review.\n\n"
    "Start with `triage demo`, or with `triage init YOUR_LABELLED_FILE`."
)
app.add_typer(pipeline.app)
app.add_typer(review.app)
app.add_typer(modelling.app)
app.add_typer(operations.app)


def _shared_options_last(arguments: list[str]) -> list[str]:
    """`triage --json score x` means `triage score x --json`."""
    first = 0
    while first < len(arguments) and arguments[first].startswith(("--json", "--config", "--set")):
        first += 2 if arguments[first] in ("--config", "--set") else 1
    return arguments[first:] + arguments[:first]


def main() -> None:
    arguments = _shared_options_last(sys.argv[1:])
    startup.prepare(next(iter(arguments), None))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(arguments, prog_name="triage")
    finally:
        gc.freeze()  # collecting Numba's objects on the way out takes a tenth of a second
