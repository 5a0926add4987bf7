"""A SQL query as a source, read from a cursor column on.

Each run reads again from `lookback` before the last cursor that it saw. That catches rows which
share a timestamp or commit late; those that it has scored already are then counted as unchanged.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from triage.errors import FileError, InputError, TransientError, missing_extra
from triage.ingest import rows
from triage.ingest.cells import Cells
from triage.ingest.formats import cursors, postgres
from triage.ingest.headers import ColumnRequest
from triage.ingest.sources import Source
from triage.records import FileRecord
from triage.settings import Database, Files

ROWS_AT_ONCE = 2048
DRIVER = "postgresql+psycopg"


def _url(options: Database) -> Any:
    from sqlalchemy import exc, make_url

    try:
        url = make_url(options.url)
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "input.database.url is no URL such as postgresql://user@host/name."
        ) from None
    return url.set(drivername=DRIVER) if url.drivername in ("postgres", "postgresql") else url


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
        if url.drivername == DRIVER:
            url = url.update_query_dict({"client_encoding": "utf8"})
        with create_engine(url, poolclass=NullPool, hide_parameters=True).connect() as connection:
            yield connection
    except ImportError as error:
        if "psycopg" in url.drivername:
            raise missing_extra("PostgreSQL", "sql") from None
        raise InputError(f"The database's driver is not installed: {error}.") from None
    except exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0].rstrip(".")
        lost = isinstance(error, exc.OperationalError) and "password" not in cause and url.host
        hint = f" The password comes from ${options.password_env}." * ("password" in cause)
        message = f"{name(options)} failed: {cause}.{hint}"
        raise (TransientError if lost else FileError)(message) from None


@dataclass(frozen=True)
class Query(Source):
    """Its `stamp` is the last cursor of the run before, and its record's the last of this one."""

    options: Database = field(kw_only=True)
    reached: list[Any] = field(default_factory=list, compare=False)

    @property
    def format(self) -> str:
        return "database"

    def record(self) -> FileRecord:
        stamp = cursors.encoded(self.reached[-1]) if self.reached else self.stamp
        return FileRecord(path=self.path, stamp=stamp, digest="")

    def check_unchanged(self) -> None:
        """A query reads one snapshot."""


def find(options: Database, record: FileRecord | None) -> Query:
    with _connected(options):  # fail in this step, which a flow retries
        return Query(name(options), "", 1, record.stamp if record else "", 0, options=options)


def read(source: Any, request: ColumnRequest, options: Files) -> Iterator[pa.Table]:
    from sqlalchemy import column, false, func, literal_column, or_, select, text

    given: Database = source.options
    sql = given.query.strip().removesuffix(";").replace(":", r"\:") + "\n"
    advice = {given.cursor: "Select it in input.database.query, or correct input.database.cursor."}
    with _connected(given) as connection:
        is_raw = connection.engine.url.drivername == DRIVER and postgres.prepare(connection)
        encoding = options.encoding or "utf-8"
        sql = sql.encode(encoding).decode(postgres.RAW) if is_raw else sql
        inner = text(sql).columns().subquery("q")
        now = connection.scalar(select(func.current_timestamp()))
        now = now if now.tzinfo else datetime.now(UTC)
        no_rows: Any = select(literal_column("*")).select_from(inner).where(false())
        header = list(connection.execute(no_rows).keys())
        names = (
            [n.encode(postgres.RAW).decode(encoding, "replace") for n in header]
            if is_raw
            else header
        )
        places = request.locate(names, source.path)
        [at] = ColumnRequest(advice).locate(names, source.path).values()
        # Only the columns that are needed: another may be large, or hold what Python cannot.
        columns: dict[int, Any] = {n: column(header[n]) for n in (at, *places.values())}
        cursor, first = columns[at], 1
        query = select(*columns.values()).select_from(inner).order_by(cursor)
        if source.stamp:
            start = cursors.before(source.stamp, given.lookback)
            query = query.where(or_(cursor >= start, cursor.is_(None)))
        result = connection.execution_options(yield_per=ROWS_AT_ONCE).execute(query)
        for block in result.partitions():
            cells = dict(zip(columns, zip(*block, strict=True), strict=True))
            try:
                source.reached.extend(cursors.reached(cells[at], now))
            except ValueError:
                raise FileError(
                    f"input.database.cursor, '{given.cursor}', must hold times or numbers."
                ) from None
            found: dict[str, Cells] = {name: cells[place] for name, place in places.items()}
            if is_raw:
                found = {name: postgres.recoded(one, encoding) for name, one in found.items()}
            yield rows.table(request, found, source.path, range(first, first + len(block)))
            first += len(block)
