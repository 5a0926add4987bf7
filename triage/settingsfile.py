"""Reads the settings from triage.toml and from overrides, and says what is wrong with them."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from triage.errors import InputError
from triage.settings import Section, Settings

FILE_NAME = "triage.toml"
S = TypeVar("S", bound=Section)


def _named(place: Sequence[str | int], values: Mapping[str, Any]) -> str:
    """A rule goes by its name, not its number."""
    parts = list(map(str, place))
    if parts[:1] == ["rules"]:
        with suppress(LookupError, TypeError):
            parts[1] = repr(values["rules"][place[1]]["name"])
    return ".".join(parts)


def parse(
    kind: type[S], values: Mapping[str, Any], file: Path | None = None, *, overridden: bool = False
) -> S:
    """Check `values`. Relative paths start at `file`, or else at the current folder."""
    try:
        return kind.model_validate(dict(values), context=file and file.absolute().parent)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = _named(problem["loc"], values)
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "missing":
                message = "it must be set."
            elif problem["type"] != "value_error" and "database" not in name:
                message += f", not {problem['input']!r}."
            problems.append(f"{name}: {message}" if name else message)
        raise InputError(
            f"In {file or 'the settings'}{' or --set' * overridden}, " + " ".join(problems)
        ) from None


def _override(values: dict[str, Any], assignment: str) -> None:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, such as routing.low=0.05, not '{assignment}'.")
    # The shell eats quotes, so a bare word is a string, alone or in a list.
    value: Any = text
    for attempt in (
        re.sub(
            r"[^][,\s][^][,]*", lambda word: json.dumps(word[0].strip(), ensure_ascii=False), text
        ),
        text,
    ):
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {attempt}")["value"]
    *sections, name = key.strip().split(".")
    for section in sections:
        if not isinstance(values.get(section), dict):
            values[section] = {}
        values = values[section]
    values[name] = value


def overridden(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    for assignment in overrides:
        _override(values, assignment)
    return values


def find(file: str | Path | None = None) -> Path | None:
    """The settings file in force: the one named, or else ./triage.toml if there is one."""
    if file is None and not Path(FILE_NAME).exists():
        return None
    return Path(file or FILE_NAME)


def load(file: str | Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    """Read the settings file, then apply overrides such as `routing.low=0.05`."""
    path = find(file)
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return parse(Settings, overridden(values, overrides), path, overridden=bool(overrides))
