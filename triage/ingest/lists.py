"""Reads the lists that the settings name, and makes the rulebook from them."""

from collections.abc import Sequence
from pathlib import Path

from triage.errors import InputError
from triage.ingest import listing, reader, streams
from triage.progress import warn_once
from triage.routing.rules import Rule, Rulebook
from triage.settings import ListFile, Settings

COMMENT = "# "  # with the space, since a hashtag may be an entry
TRUTHS = {"true": ("True", "TRUE"), "false": ("False", "FALSE")}  # as other programs save them


def _lines(place: str) -> list[str]:
    if Path(place).is_dir() or len(found := listing.find([place])) != 1:
        raise InputError(f"{place} is not one file.")
    [source] = found
    with reader.blaming(source), source.at_hand() as near:
        content = streams.whole(near, streams.utf8_chunks(near, None))
    return [line for line in content.decode().splitlines() if not line.lstrip().startswith(COMMENT)]


def entries(given: Sequence[str] | ListFile, owner: str) -> list[str]:
    """`owner` names what the list is for, in a message."""
    try:
        lines = _lines(given.file) if isinstance(given, ListFile) else given
    except (InputError, ValueError) as error:
        cause = str(error).partition(" Set input.encoding")[0]
        raise InputError(
            f"The list of {owner} cannot be read: {cause} It should be a text file in UTF-8."
        ) from None
    if not (found := set(filter(None, (line.strip().strip("\ufeff") for line in lines)))):
        warn_once(f"The list of {owner} is empty, so it matches nothing.")
    return sorted(found)


def values(given: Sequence[str] | ListFile, owner: str) -> list[str]:
    """That a column may have."""
    return [one for value in entries(given, owner) for one in (value, *TRUTHS.get(value, ()))]


def rulebook(settings: Settings) -> Rulebook:
    rules = []
    for rule in settings.rules:
        owner = f"the rule '{rule.name}'"
        words = None if rule.words is None else entries(rule.words, owner)
        where = {name: values(given, owner) for name, given in rule.where.items()}
        rules.append(Rule(rule.name, rule.action, words, rule.pattern, where))
    return Rulebook(rules)


def with_ignored(settings: Settings) -> Settings:
    """With the very words in `features.ignore`, which a model keeps."""
    if not (given := settings.features.ignore):
        return settings
    words = tuple(entries(given, "features.ignore"))
    features = settings.features.model_copy(update={"ignore": words})
    return settings.model_copy(update={"features": features})
