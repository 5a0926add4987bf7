"""What all commands share: their options, their output and their exit status."""

import functools
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from triage import progress
from triage.errors import WRONG_PATH, InputError, TransientError, in_full

if TYPE_CHECKING:
    from triage.project import Project
    from triage.records import Record
    from triage.settings import Settings


@dataclass(frozen=True)
class Options:
    config: Path | None
    overrides: list[str]

    def settings(self) -> "Settings":
        from triage import settingsfile

        return settingsfile.load(self.config, self.overrides)

    def project(self) -> "Project":
        from triage.project import Project

        return Project.open(self.settings())


@dataclass(frozen=True)
class Outcome:
    result: "Record"  # for --json
    text: str
    status: int = 0


def _option(name: str, kind: Any, default: Any, option: Any) -> inspect.Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option])


Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE...", help="Files, folders or globs.", show_default=False),
]
_SET = "Override a setting, such as routing.low=0.05. May be repeated."
SHARED = [
    _option("config", Path | None, None, typer.Option(help="Settings file [./triage.toml].")),
    _option("sets", list[str] | None, None, typer.Option("--set", metavar="KEY=VALUE", help=_SET)),
    _option("as_json", bool, False, typer.Option("--json", help="Print one JSON object.")),
]


def group(text: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar replaces it.
        print(printable(self.format(record)), file=sys.stderr)


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(c if c in "\n\t" or c >= "\xa0" or " " <= c < "\x7f" else "\ufffd" for c in text)


@contextmanager
def _bar(title: str) -> Iterator[progress.Report]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


def _show_progress() -> None:
    if terminal := sys.stderr.isatty():
        progress.display.set(_bar)
    progress.log_to(_Stderr(), timed=not terminal)


def quieten_prefect() -> None:
    """Call before importing Prefect. Its log still reaches its server, but the terminal shows only
    ours: Prefect prints a traceback for every error, the user's mistakes included."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


def _failure(error: BaseException) -> tuple[str, int]:
    """What to say, and the exit status."""
    if isinstance(error, OSError):
        cause = os.strerror(error.errno) if error.errno else str(error)
        message = f"{cause}: {error.filename}." if error.filename else f"{cause}."
        return message, 2 if isinstance(error, WRONG_PATH) else 1
    if isinstance(error, MemoryError):
        return "Out of memory.", 1
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Nothing was left half done.", 1
    return in_full(error), 2 if isinstance(error, InputError) else 1


def _print_json(data: dict[str, Any]) -> None:
    from triage.workspace.files import to_json

    sys.stdout.write(to_json(data, ascii_only=True))


def summary(text: str | None) -> str:
    """The first paragraph of a command's help."""
    return " ".join((text or "").partition("\n\n")[0].split())


def command(
    app: typer.Typer, *examples: str, name: str | None = None, changes: bool = False
) -> Callable[[Callable[..., Outcome]], Callable[..., Outcome]]:
    """Register a function that takes Options first and returns an Outcome. If it `changes` the
    workspace, the dashboard is rebuilt after it."""

    def register(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
        @functools.wraps(function)
        def run(config: Path | None, sets: list[str] | None, as_json: bool, **own: Any) -> None:
            _show_progress()
            options = Options(config, sets or [])
            try:
                outcome = function(options, **own)
                if changes:
                    from triage.operations import dashboard

                    dashboard.refresh(options.project())
            except (InputError, TransientError, OSError, MemoryError, KeyboardInterrupt) as error:
                message, status = _failure(error)
                print(f"Error: {printable(message)}", file=sys.stderr)
                if as_json:
                    _print_json({"error": message})
                raise typer.Exit(status) from None
            if as_json:
                _print_json(outcome.result.plain())
            else:
                print(printable(outcome.text))
            raise typer.Exit(outcome.status)

        parameters = [*list(inspect.signature(function).parameters.values())[1:], *SHARED]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        epilog = "\b\nExamples:\n" + "\n".join(f"  triage {example}" for example in examples)
        short = summary(function.__doc__)
        app.command(name or function.__name__, epilog=epilog, short_help=short)(run)
        return function

    return register
