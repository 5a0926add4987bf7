"""Turns rows into articles, and sets aside the rows that cannot be used.

An articles table has `article_id`, `content_hash`, `text`, `source`, `row` and `updated`, the
user's columns as received (see `tables.carried`), and numeric ones as numbers (`tables.parsed`).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Flags, Hashes
from triage.errors import quoted
from triage.features import strings
from triage.ingest import limits, rows, values
from triage.ingest.rows import ColumnRequest
from triage.progress import warn_once
from triage.settings import Input

NO_TEXT, NO_ID, TOO_LARGE = "no text", "no id", "too large"
ERASED = "erased"
ROUNDED_ID, BAD_NUMBER, BAD_TIME = "rounded id", "unreadable number", "unreadable time"
# A file in which most rows have one of these problems is broken, not merely sparse.
BROKEN = (rows.MALFORMED, rows.UNDECODABLE, ROUNDED_ID, BAD_NUMBER, BAD_TIME)
REJECTS = pa.schema([field for field in tables.REJECTED if field.name != "run_id"])


@dataclass(frozen=True, eq=False)
class Erased:
    """Sorted keys."""

    ids: Hashes
    contents: Hashes


@dataclass(frozen=True)
class ArticleSpec:
    """What to take from each row."""

    options: Input
    needs_text: bool = True
    features: tuple[str, ...] = ()  # the main model's columns
    numeric: tuple[str, ...] = ()
    required: Mapping[str, str] = field(default_factory=dict)  # with advice if one is missing
    optional: tuple[str, ...] = ()
    needs_id: bool = True
    erased: Erased | None = None

    @property
    def carried(self) -> list[str]:
        return list(dict.fromkeys([*self.optional, *self.features, *self.required]))

    @property
    def request(self) -> ColumnRequest:
        options = self.options
        required = dict.fromkeys(self.features, "It is one of the model's features.")
        if self.needs_text:
            required = dict.fromkeys(options.text, "Set input.text in triage.toml.") | required
        if options.updated:
            required[options.updated] = "Correct input.updated in triage.toml."
        return ColumnRequest(
            required | dict(self.required), (options.id, *options.text, *self.optional)
        )


def _blank(column: pa.Array) -> Flags:
    empty = np.diff(strings.buffers(column)[1]) == 0
    return empty | pc.utf8_is_space(column).to_numpy(zero_copy_only=False)


def _filled(column: strings.Strings) -> pa.Array:
    return strings.whole(column.fill_null("") if column.null_count else column)


def _join(first: pa.Array, second: pa.Array) -> pa.Array:
    gap = pa.array(np.where(_blank(first) | _blank(second), "", "\n\n"))
    return pc.binary_join_element_wise(first, second, gap)


def _content(batch: pa.Table, text: pa.Array, no_text: Flags, spec: ArticleSpec) -> pa.Array:
    if not spec.features or not no_text.any():
        return text
    cells = [_filled(batch[name]) for name in spec.features]
    return pc.if_else(pa.array(no_text), pc.binary_join_element_wise(*cells, "\x1f"), text)


def _id_problems(ids: pa.Array) -> dict[int, str]:
    problems = dict.fromkeys(np.flatnonzero(_blank(ids)).tolist(), f"{NO_ID}: the id is empty")
    if (strings.buffers(ids)[0] == ord("+")).any():
        rounded = pc.match_substring_regex(ids, r"^\d([.,]\d+)?[eE]\+\d\d$")
        for place in pc.indices_nonzero(rounded).to_pylist():
            problems[place] = (
                f"{ROUNDED_ID}: {quoted(ids[place].as_py())} has lost digits; store ids as text"
            )
    return problems


def _rejects(batch: pa.Table, ids: pa.Array | None, problems: Mapping[int, str]) -> pa.Table:
    if not problems:
        return REJECTS.empty_table()
    places = sorted(problems)
    reasons, details = zip(*(problems[place].split(": ", 1) for place in places), strict=True)
    known = [one or None for one in ids.take(places).to_pylist()] if ids else [None] * len(places)
    where = batch.select([rows.SOURCE, rows.ROW]).take(places)
    return pa.table([where[0].cast(pa.string()), where[1], reasons, details, known], schema=REJECTS)


def convert(batch: pa.Table, spec: ArticleSpec) -> tuple[pa.Table, pa.Table]:
    """The batch's articles and its rejected rows. Each row is in exactly one of them."""
    options, count, present = spec.options, len(batch), batch.column_names
    parts = [_filled(batch[name]) for name in options.text if name in present]
    text = reduce(_join, parts) if parts else pa.repeat("", count)
    no_text = _blank(text)
    hashes = strings.content_hashes(_content(batch, text, no_text, spec))
    ids = _filled(batch[options.id]) if options.id in present else None
    columns = {
        "article_id": hashes if ids is None else ids,
        "content_hash": hashes,
        "text": text,
        "source": batch[rows.SOURCE],
        "row": batch[rows.ROW],
        "updated": pa.nulls(count, tables.TIME),
    }
    if ids is None and spec.needs_id and options.id != rows.NO_COLUMN:
        warn_once(f"There is no column '{options.id}' (input.id), so content hashes are the ids.")
    for name in spec.carried:
        if name not in present:
            warn_once(f"There is no column '{name}' (input.keep), so it is left empty.")
        received = batch[name] if name in present else pa.nulls(count, pa.string())
        columns[tables.carried(name)] = received

    # Later problems replace earlier ones: the most basic comes last.
    problems = {} if ids is None or not spec.needs_id else _id_problems(ids)
    for name in spec.numeric:
        numbers, wrong = values.numbers(strings.whole(batch[name]), name, options.decimal)
        columns[tables.parsed(name)] = numbers
        problems |= {place: f"{BAD_NUMBER}: in '{name}', {why}" for place, why in wrong.items()}
    if name := options.updated or "":
        columns["updated"], wrong = values.times(strings.whole(batch[name]))
        problems |= {place: f"{BAD_TIME}: in '{name}', {why}" for place, why in wrong.items()}
    if not spec.features:
        problems |= dict.fromkeys(np.flatnonzero(no_text).tolist(), f"{NO_TEXT}: the text is empty")
    for place in np.flatnonzero(np.diff(strings.buffers(text)[1]) > limits.ARTICLE_BYTES).tolist():
        problems[place] = f"{TOO_LARGE}: the limit is {limits.ARTICLE_BYTES // limits.MB} MB"
    if erased := spec.erased:
        gone = strings.among(strings.keys(columns["article_id"]), erased.ids)
        gone |= strings.among(strings.keys_of_hashes(hashes), erased.contents)
        problems |= dict.fromkeys(np.flatnonzero(gone).tolist(), f"{ERASED}: by `triage erase`")
    if batch[rows.PROBLEM].null_count < count:
        problems |= {n: note for n, note in enumerate(batch[rows.PROBLEM].to_pylist()) if note}

    articles = pa.table(columns)
    if problems:
        articles = articles.filter(~np.isin(np.arange(count), list(problems)))
    return articles, _rejects(batch, ids, problems)
