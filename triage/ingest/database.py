"""A SQL query as a source, read from a cursor column on.

Each run reads again from `lookback` before the last cursor that it saw. That catches rows which
share a timestamp or commit late; those that it has scored already are then counted as unchanged.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from triage.errors import FileError, InputError, TransientError, missing_extra
from triage.ingest import rows, values
from triage.ingest.rows import Wanted
from triage.ingest.sources import Source
from triage.settings import Database, Files

ROWS_AT_ONCE = 2048


def _url(options: Database) -> Any:
    from sqlalchemy import exc, make_url

    try:
        url = make_url(options.url)
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "input.database.url is no URL such as postgresql://user@host/name."
        ) from None
    if url.password or any("pass" in key.lower() or "pwd" in key.lower() for key in url.query):
        raise InputError(f"input.database.url holds a password. Put it in ${options.password_env}.")
    return (
        url.set(drivername="postgresql+psycopg")
        if url.drivername in ("postgres", "postgresql")
        else url
    )


def name(options: Database) -> str:
    """Another query or cursor is another source, which is read from its start."""
    url, what = _url(options), xxhash.xxh32_hexdigest(f"{options.cursor} {options.query}".encode())
    return f"sql:{url.host or ''}/{url.database}#{what}"


@contextmanager
def _connected(options: Database) -> Iterator[Any]:
    from sqlalchemy import NullPool, create_engine, exc

    url, password = _url(options), os.environ.get(options.password_env)
    # SQLite would make an empty database of a mistyped path.
    if url.drivername == "sqlite" and not url.query and not Path(url.database or "").is_file():
        raise InputError(f"There is no database at {url.database}. Correct input.database.url.")
    try:
        url = url.set(password=password) if password and url.username else url
        with create_engine(url, poolclass=NullPool, hide_parameters=True).connect() as connection:
            yield connection
    except ImportError as error:
        if "psycopg" in url.drivername:
            raise missing_extra("PostgreSQL", "sql") from None
        raise InputError(f"The database's driver is not installed: {error}.") from None
    except exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0].rstrip(".")
        lost = isinstance(error, exc.OperationalError) and "password" not in cause and url.host
        raise (TransientError if lost else FileError)(f"{name(options)} failed: {cause}.") from None


def _encoded(cursor: Any) -> str:
    kind = next((k.__name__ for k in (datetime, date, str) if isinstance(cursor, k)), "number")
    return json.dumps([kind, str(cursor)])


def _before(encoded: str, lookback: float) -> Any:
    kind, text = json.loads(encoded)
    if kind == "number":
        return int(int(text.partition(".")[0]) - lookback)
    moment = datetime.fromisoformat(text) - timedelta(seconds=lookback)
    return {"datetime": moment, "date": moment.date(), "str": str(moment)}[kind]


@dataclass(frozen=True)
class Query(Source):
    """Its `stamp` is the last cursor of the run before, and its record's the last of this one."""

    options: Database = field(kw_only=True)
    reached: list[Any] = field(default_factory=list, compare=False)

    @property
    def format(self) -> str:
        return "database"

    def record(self) -> dict[str, str]:
        stamp = _encoded(max(self.reached)) if self.reached else self.stamp
        return {"path": self.path, "stamp": stamp, "digest": ""}

    def check_unchanged(self) -> None:
        """A query reads one snapshot."""


def find(options: Database, record: Mapping[str, str] | None) -> Query:
    with _connected(options):  # here, a flow tries again if the server is away
        return Query(name(options), "", 1, record["stamp"] if record else "", 0, options=options)


def _at_most(cursor: Any, now: Any) -> Any:
    """A row dated in the future must not carry the cursor past rows that are yet to come."""
    if isinstance(cursor, datetime) and isinstance(now, datetime):
        return min(
            cursor, now.astimezone(cursor.tzinfo) if cursor.tzinfo else now.replace(tzinfo=None)
        )
    if isinstance(cursor, str):
        values.time(cursor)
    return cursor


def read(source: Any, wanted: Wanted, options: Files) -> Iterator[pa.Table]:
    from sqlalchemy import column, func, literal_column, or_, select, text

    given: Database = source.options
    inner = (
        text(given.query.strip().removesuffix(";").replace(":", r"\:") + "\n")
        .columns()
        .subquery("q")
    )
    query: Any = select(literal_column("*")).select_from(inner)
    cursor: Any = column(given.cursor)
    if source.stamp:
        query = query.where(or_(cursor >= _before(source.stamp, given.lookback), cursor.is_(None)))
    advice = {given.cursor: "Select it in input.database.query."}
    with _connected(given) as connection:
        now, first = connection.scalar(select(func.current_timestamp())), 1
        result = connection.execution_options(yield_per=ROWS_AT_ONCE).execute(
            query.order_by(cursor)
        )
        header = list(result.keys())
        places, [at] = (
            wanted.locate(header, source.path),
            Wanted(advice).locate(header, source.path).values(),
        )
        for block in result.partitions():
            cells = list(zip(*block, strict=True))
            try:
                source.reached.extend(
                    _at_most(one, now) for one in [c for c in cells[at] if c is not None][-1:]
                )
            except ValueError:
                raise FileError(
                    f"The cursor '{given.cursor}' must hold times or numbers."
                ) from None
            columns = {name: rows.strings(cells[place]) for name, place in places.items()}
            yield rows.table(columns, source.path, range(first, first + len(block)), {})
            first += len(block)
