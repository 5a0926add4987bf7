"""Turns rows into articles, which are what a model takes, and sets the unusable rows aside.

A table of articles has `article_id`, `content_hash`, `text`, `source`, `row` and `updated`, the
user's columns as received (see `tables.carried`), and numeric ones as numbers (`tables.parsed`).
`convert` alone makes one, whether the rows are from a file, a DataFrame or the workspace.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Flags, Hashes
from triage.errors import InputError, quoted
from triage.features import strings
from triage.ingest import limits, rows, values
from triage.ingest.headers import ColumnRequest, name_key
from triage.progress import warn_once
from triage.settings import DecimalMark, Features, Input

NO_TEXT, NO_ID, TOO_LARGE = "no text", "no id", "too large"
ERASED = "erased"
ROUNDED_ID, BAD_NUMBER, BAD_TIME = "rounded id", "unreadable number", "unreadable time"
ID, TEXT = "\0id", "\0text"  # no user's column is called so
# A rejected row has a content hash if it is a version of an article, though one without a score.
VERSION = ("content_hash", "updated", "sequence")
REJECTS = pa.schema(
    [*(f for f in tables.REJECTED if f.name != "run_id"), *map(tables.SCORES.field, VERSION)]
)


@dataclass(frozen=True, eq=False)
class Erased:
    """What `triage erase` has named, as sorted keys."""

    ids: Hashes
    contents: Hashes


@dataclass(frozen=True)
class ArticleSpec:
    """Which columns make an article, and how to read them."""

    options: Input
    needs_text: bool = True
    features: tuple[str, ...] = ()  # the main model's columns
    numeric: tuple[str, ...] = ()
    required: Mapping[str, str] = field(default_factory=dict)  # with advice if one is missing
    optional: tuple[str, ...] = ()
    needs_id: bool = True
    erased: Erased | None = None

    def __post_init__(self) -> None:
        if self.needs_text and not self.options.text:
            raise InputError("The model reads text, but input.text names no column.")
        for name in self.carried:
            if (ours := tables.carried(name)) != name and ours in self.carried:
                raise InputError(
                    f"The column '{name}' is stored as '{ours}', which is another of your "
                    "columns. Rename one of them."
                )

    @classmethod
    def for_features(cls, features: Features, decimal: DecimalMark | None) -> Self:
        """For rows that we lay out ourselves: with the columns TEXT, perhaps ID, and these."""
        options = Input(id=(ID,), text=(TEXT,), decimal=decimal)
        return cls(options, True, features.columns, features.numeric, needs_id=False)

    def limited_to(self, header: Sequence[object]) -> Self:
        """For scoring a frame with the columns `header`. The id, the time, and the columns that
        only routing or a category needs may then be absent. If present, they are still checked."""
        present = {name_key(cell) for cell in header}
        required = {n: advice for n, advice in self.required.items() if name_key(n) in present}
        updated = self.options.updated if name_key(self.options.updated) in present else None
        return replace(
            self,
            options=self.options.model_copy(update={"updated": updated}),
            numeric=tuple(name for name in self.numeric if name in (*self.features, *required)),
            required=required,
            optional=(),
            needs_id={*map(name_key, self.options.id)} <= present,
        )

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
        if len(options.id) > 1 and self.needs_id:
            required |= dict.fromkeys(options.id, "Correct input.id in triage.toml.")
        optional = (*options.id, *options.text, *self.optional)
        return ColumnRequest(required | dict(self.required), optional, self.numeric, options.id)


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


def _joined_ids(parts: Sequence[pa.Array]) -> pa.Array:
    """Colons part them. One within a part gets a backslash, so that no two ids can meet."""
    if len(parts) == 1:
        return parts[0]
    escaped = (pc.replace_substring_regex(part, r"[:\\]", r"\\\0") for part in parts)
    return pc.binary_join_element_wise(*escaped, ":")


def _id_problems(ids: pa.Array) -> dict[int, str]:
    problems = dict.fromkeys(np.flatnonzero(_blank(ids)).tolist(), f"{NO_ID}: the id is empty")
    if (strings.buffers(ids)[0] == ord("+")).any():
        rounded = pc.match_substring_regex(ids, r"^\d([.,]\d+)?[eE]\+\d\d$")
        for place in pc.indices_nonzero(rounded).to_pylist():
            problems[place] = (
                f"{ROUNDED_ID}: {quoted(ids[place].as_py())} has lost digits; store ids as text"
            )
    return problems


def _rejects(
    rejected: pa.Table, problems: Sequence[str], has_id: bool, is_version: Flags
) -> pa.Table:
    """`rejected` is laid out as articles are."""
    reasons, details = zip(*(problem.split(": ", 1) for problem in problems), strict=True)
    ids, hashes = (strings.whole(rejected[name]) for name in ("article_id", "content_hash"))
    # Empty texts are no copies of each other, so each article's has a hash of its own.
    own = strings.content_hashes(pc.binary_join_element_wise("\0no text", ids, " "))
    hashes = pc.if_else(_blank(strings.whole(rejected["content"])), own, hashes)
    found = {
        "source": rejected["source"].cast(pa.string()),
        "reason": reasons,
        "detail": details,
        "article_id": pc.if_else(has_id & ~_blank(ids), ids, None),
        "content_hash": pc.if_else(is_version, hashes, None),
    }
    return pa.table(
        [found[n] if n in found else rejected[n] for n in REJECTS.names], schema=REJECTS
    )


def convert(batch: pa.Table, spec: ArticleSpec, first: int = 0) -> tuple[pa.Table, pa.Table]:
    """The batch's articles and its rejected rows. Each row is in exactly one of them, with a
    `sequence` that counts from `first`."""
    options, count, present = spec.options, len(batch), batch.column_names
    parts = [_filled(batch[name]) for name in options.text if name in present]
    text = reduce(_join, parts) if parts else pa.repeat("", count)
    no_text = _blank(text)
    content = _content(batch, text, no_text, spec)
    hashes = strings.content_hashes(content)
    id_parts = [_filled(batch[name]) for name in options.id if name in present]
    ids = _joined_ids(id_parts) if len(id_parts) == len(options.id) else None
    columns = {
        "article_id": hashes if ids is None else ids,
        "content_hash": hashes,
        "text": text,
        "source": batch[rows.SOURCE],
        "row": batch[rows.ROW],
        "updated": pa.nulls(count, tables.TIME),
        "sequence": np.arange(first, first + count),
    }
    if ids is None and spec.needs_id:
        warn_once(f"There is no column '{options.id[0]}' (input.id), so content hashes are ids.")
    for name in spec.carried:
        if name not in present:
            warn_once(f"There is no column '{name}' (input.keep), so it is left empty.")
        received = batch[name] if name in present else pa.nulls(count, pa.string())
        columns[tables.carried(name)] = received

    # A row is rejected for one reason. Each check overrides those before it.
    unnamed = dict[int, str]()
    for part in id_parts if spec.needs_id else ():
        unnamed |= _id_problems(part)
    problems = dict(unnamed)
    for name in spec.numeric:
        cells, typed = strings.whole(batch[name]), strings.whole(batch[rows.typed(name)])
        numbers, wrong = values.numbers(cells, typed, name, options.decimal)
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
    if not problems:
        return articles, REJECTS.empty_table()
    places = sorted(problems)
    why, has_id = [problems[place] for place in places], ids is not None
    is_whole = np.array([not one.startswith((rows.MALFORMED, rows.UNFINISHED)) for one in why])
    is_version = is_whole & ~np.isin(places, list(unnamed)) & (has_id | ~no_text[places])
    rejected = articles.select(["article_id", "source", "row", *VERSION])
    rejected = rejected.append_column("content", content).take(places)
    rejects = _rejects(rejected, why, has_id, is_version)
    return articles.filter(~np.isin(np.arange(count), places)), rejects


def is_surely_usable(text: object) -> bool:
    """Whether `convert` would take this text as it is. If not, only `convert` can tell."""
    if type(text) is not str or 4 * len(text) > limits.ARTICLE_BYTES or not text.strip():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def from_stored(
    stored: pa.Table, features: Features, decimal: DecimalMark | None, erased: Erased | None = None
) -> tuple[pa.Table, pa.Table]:
    """`convert` for rows laid out as in a queue or a batch. `row` becomes the place in `stored`.

    A column that they lack is empty. Numbers keep the value that they were first read as. A
    column that was stored as text alone is parsed now.
    """

    def column(name: str, kind: pa.DataType = tables.TEXT) -> pa.Array:
        found = name in stored.column_names
        return strings.whole(stored[name]) if found else pa.nulls(len(stored), kind)

    spec = replace(ArticleSpec.for_features(features, decimal), erased=erased)
    cells = {name: column(tables.carried(name)) for name in features.columns}
    cells |= {ID: column("article_id"), TEXT: column("text")}
    typed, problems = {}, dict[int, str]()
    for name in features.numeric:
        typed[name] = column(tables.parsed(name), tables.NUMBER)
        if decimal == "," and tables.parsed(name) not in stored.column_names:
            typed[name], unsure = values.floats_in_text(cells[name])
            why = f"{BAD_NUMBER}: '{name}' was kept as text, and may hold thousands or a fraction"
            problems |= dict.fromkeys(unsure, why)
    batch = rows.table(ColumnRequest(), cells, "", np.arange(len(stored)), problems)
    for name, numbers in typed.items():
        batch = batch.append_column(rows.typed(name), numbers)
    return convert(batch, spec)
