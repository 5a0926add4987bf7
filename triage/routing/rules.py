"""Rules: which of them match each article, and which one decides its route."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from triage import tables
from triage.compiled import Flags, Ints
from triage.errors import InputError, first_line
from triage.features import markup, phrases, strings, text
from triage.features.alphabet import NEWEST
from triage.settings import Action

NO_RULE = -1
DECIDING = "\0deciding rule"  # a column that is in no stored table


@dataclass(frozen=True)
class Rule:
    """With its lists read. All of its conditions must hold."""

    name: str
    action: Action
    words: Sequence[str] | None
    pattern: str | None
    where: Mapping[str, Sequence[str]]

    def __post_init__(self) -> None:
        try:
            pc.match_substring_regex(pa.array([""]), self.pattern or "")
        except pa.ArrowInvalid as error:
            raise InputError(
                f"The pattern of the rule '{self.name}' is wrong. {first_line(error)}. Patterns "
                "are RE2's, which has no back-references and no look-arounds."
            ) from None

    @cached_property
    def digest(self) -> str:
        return xxhash.xxh3_64_hexdigest(repr(self).encode())


def _has_value(cells: strings.Strings, values: Sequence[str]) -> Flags:
    trimmed = pc.utf8_trim_whitespace(strings.whole(cells))
    return pc.is_in(trimmed, pa.array(values, pa.string())).to_numpy(zero_copy_only=False)


def _first_match(one: str, pattern: str) -> str | None:
    start = pc.find_substring_regex(pa.array([one]), pattern)[0].as_py()
    rest = pc.replace_substring_regex(pa.array([one]), pattern, "", max_replacements=1)[0]
    size = len(data := one.encode()) - rest.as_buffer().size
    return data[start : start + size].decode(errors="ignore") if start >= 0 else None


class Rulebook:
    """The rules in their order. Threads may share one."""

    def __init__(self, rules: Sequence[Rule] = ()) -> None:
        self.rules = rules
        self.names = pa.array([rule.name for rule in rules], pa.string())
        worded = [place for place, rule in enumerate(rules) if rule.words is not None]
        step = phrases.MOST_LISTS
        groups = (worded[start : start + step] for start in range(0, len(worded), step))
        self._indexes = [(ns, phrases.index([rules[n].words or () for n in ns])) for ns in groups]

    @property
    def digest(self) -> str:
        """Empty if there are no rules."""
        return "".join(rule.digest for rule in self.rules)

    def matches(self, articles: pa.Table) -> Flags:
        """A row for each article and a column for each rule. An absent column matches nothing."""
        found = np.ones((len(articles), len(self.rules)), bool)
        if any(rule.words is not None or rule.pattern for rule in self.rules):
            seen = markup.visible(articles["text"], NEWEST)
        for places, index in self._indexes:
            found[:, places] = phrases.find(strings.buffers(seen), index, len(places))[:, :, 1] > 0
        for place, rule in enumerate(self.rules):
            for name, values in rule.where.items():
                is_there = (column := tables.carried(name)) in articles.column_names
                found[:, place] &= is_there and _has_value(articles[column], values)
            if rule.pattern:
                rows = np.flatnonzero(found[:, place])
                texts = seen if len(rows) == len(seen) else seen.take(rows)
                found[rows, place] = pc.match_substring_regex(texts, rule.pattern)
        return found

    def quotes(self, received: str, names: Sequence[str]) -> dict[str, str]:
        """What each of these rules matches first in a text, as a reader sees it."""
        seen, found = markup.visible_text(received, NEWEST), {}
        for rule in self.rules:
            if rule.name in names and rule.pattern and (own := _first_match(seen, rule.pattern)):
                found[rule.name] = own
        for places, index in self._indexes:
            [spans] = phrases.find(text.of_one(seen), index, len(places))
            for place, span in zip(places, spans, strict=True):
                if span[1] and self.rules[place].name in names:
                    found[self.rules[place].name] = phrases.quote(seen, span)
        return found

    def columns_for(self, matches: Flags) -> dict[str, pa.Array]:
        """`rules`, with the names that matched, and DECIDING, with the place of the first one that
        routes, or NO_RULE."""
        starts = np.zeros(len(matches) + 1, np.int32)
        deciding = np.full(len(matches), NO_RULE, np.int16)
        if self.rules:
            np.cumsum(matches.sum(axis=1), out=starts[1:])
            routing = matches & np.array([rule.action != "count" for rule in self.rules])
            deciding[:] = np.where(routing.any(axis=1), routing.argmax(axis=1), NO_RULE)
        names = self.names.take(np.nonzero(matches)[1])
        return {"rules": pa.ListArray.from_arrays(starts, names), DECIDING: pa.array(deciding)}

    def have_action(self, deciding: Ints, action: Action) -> Flags:
        return np.array([*(rule.action == action for rule in self.rules), False])[deciding]
