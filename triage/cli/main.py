"""The `triage` program."""

import gc
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from triage.cli import (
    frame,
    getting_started,
    incidents,
    judging,
    operations,
    review,
    scoring,
    startup,
    training,
)

SECTIONS = {
    "Getting started": getting_started.app,
    "Training": training.app,
    "Judging": judging.app,
    "Scoring": scoring.app,
    "Review": review.app,
    "Rules and incidents": incidents.app,
    "Operations": operations.app,
}


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, part in SECTIONS.items():
            names = [one.name or "" for one in part.registered_commands]
            names += [one.name or "" for one in part.registered_groups]
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), frame.summary(self.commands[name].help)) for name in names]
                )


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"triage {version('content-triage')}")
        raise typer.Exit


app = frame.group(
    "Scores articles from 0 (bad) to 1 (good) and queues both ends for human review.\n\n"
    "Start with `triage demo`, or with `triage init YOUR_FILE`."
)
for section in SECTIONS.values():
    app.add_typer(section)


@app.callback(cls=_InSections)
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _shared_options_last(arguments: list[str]) -> list[str]:
    """`triage --json score x` means `triage score x --json`."""
    first = 0
    while first < len(arguments) and arguments[first].startswith(("--json", "--config", "--set")):
        first += 2 if arguments[first] in ("--config", "--set") else 1
    return arguments[first:] + arguments[:first]


def main() -> None:
    startup.prepare()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(_shared_options_last(sys.argv[1:]), prog_name="triage")
    finally:
        gc.freeze()  # collecting Numba's objects on the way out takes a tenth of a second
