"""Opens the runs and the verdicts in DuckDB, under the rules in rules.sql. It stores nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from triage import sequences, tables
from triage.compiled import Ints
from triage.errors import InputError
from triage.parallel import cores
from triage.records import Record
from triage.settings import Review
from triage.workspace import reviews, runs, sightings
from triage.workspace.folder import COMMITTING, Workspace

MEMORY = "400MB"  # past which DuckDB spills to the workspace's scratch space
MEMORY_THREADS = 4  # the most that share it well


Found = TypeVar("Found", bound=Record)


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def scan(paths: Sequence[Path]) -> str:
    """SQL that reads exactly these files, whatever characters their names hold."""
    escaped = (str(path).translate({ord(c): f"[{c}]" for c in "[*?"}) for path in paths)
    return f"read_parquet([{', '.join(map(literal, escaped))}], hive_partitioning = false)"


class Article(Record):
    """An article's current version, and how it stands."""

    article_id: str
    content_hash: str
    sequence: int
    decision: str
    status: str
    queue: str | None
    verdict: str | None


class State:
    """A snapshot: the runs and verdicts that were committed when it was opened."""

    def __init__(self, workspace: Workspace, review: Review, scratch: Path, articles: bool) -> None:
        self.workspace, self.review = workspace, review
        config: dict[str, Any] = {
            "memory_limit": MEMORY,
            "threads": min(cores(), MEMORY_THREADS),
            "temp_directory": str(scratch / "spill"),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        self.db = duckdb.connect(config=config)
        self.db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        with workspace.lock(COMMITTING):
            self.now, self.ledger = workspace.clock(), runs.ledger(workspace)
            self.db.execute(f"SET VARIABLE now = {literal(self.now.isoformat())}::TIMESTAMPTZ")
            self._define(self.ledger, articles)

    def _define(self, ledger: pa.Table, articles: bool) -> None:
        workspace = self.workspace
        numbers = pa.array(map(runs.number, ledger["run_id"].to_pylist()), pa.int64())
        self.table(
            "runs", ledger.select(["run_id", "finished_at"]).append_column("number", numbers)
        )
        self.table("arrivals", sightings.SCHEMA.empty_table())
        self._view(
            "sightings", sightings.paths(workspace, ledger) if articles else [], sightings.SCHEMA
        )
        self._view("items", reviews.paths(workspace, reviews.BATCHES), tables.BATCH)
        self._view("verdicts", reviews.paths(workspace, reviews.VERDICTS), tables.VERDICTS, "TABLE")
        self._view("erased", reviews.paths(workspace, reviews.ERASED), tables.ERASED, "TABLE")
        for name, days in (
            ("expiry", self.review.expire_days),
            ("patience", self.review.return_days),
        ):
            self.db.execute(f"CREATE MACRO {name}() AS to_microseconds({int(days * 86400e6)})")
        self.db.execute("CREATE MACRO present() AS getvariable('now')")
        self.db.execute(sequences.MACROS)
        self.db.execute(resources.files(__package__).joinpath("rules.sql").read_text("utf-8"))

    def _view(self, name: str, paths: list[Path], schema: pa.Schema, kind: str = "VIEW") -> None:
        if not paths:
            self.table(name, schema.empty_table())
            return
        columns = ", ".join(f'"{column}"' for column in schema.names)
        self.db.execute(f"CREATE {kind} {name} AS SELECT {columns} FROM {scan(paths)}")

    def table(self, name: str, rows: pa.Table | pa.RecordBatchReader) -> None:
        self.db.register("given", rows)
        self.db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")
        self.db.unregister("given")

    def ask(self, query: str, *parameters: Any) -> pa.Table:
        return self.db.sql(query, params=parameters or None).to_arrow_table()

    def rows(self, query: str, *parameters: Any) -> list[dict[str, Any]]:
        return self.ask(query, *parameters).to_pylist()

    def records(self, kind: type[Found], query: str, *parameters: Any) -> list[Found]:
        return [kind(**row) for row in self.rows(query, *parameters)]

    def copy(self, query: str, path: Path, form: str = "parquet") -> Path:
        self.db.execute(f"COPY ({query}) TO {literal(path)} (FORMAT {form})")
        return path

    def narrow(self, ids: str, *parameters: Any) -> None:
        """Make `chosen` the state of the articles whose ids the query `ids` selects."""
        self.db.execute(
            f"CREATE OR REPLACE TABLE theirs AS FROM sightings WHERE article_id IN ({ids})",
            parameters,
        )
        self.db.execute("CREATE OR REPLACE TABLE chosen AS FROM articles('theirs', present())")

    def article(self, article_id: str) -> Article:
        """Also narrows to it."""
        self.narrow("?", article_id)
        found = self.records(Article, f"SELECT {', '.join(Article.model_fields)} FROM chosen")
        if not found:
            raise InputError(
                f"No run in {self.workspace.root} has an article with id {article_id!r}."
            )
        return found[0]

    def once_bad(self) -> str:
        """The name of a table of the articles that have a version on which `bad` stands."""
        self.db.execute(
            """CREATE TABLE IF NOT EXISTS once_bad AS SELECT DISTINCT article_id FROM sightings
            WHERE content_hash IN (
                SELECT content_hash FROM rulings(present()) WHERE verdict = 'bad'
            )"""
        )
        return "once_bad"

    def unexpired(self, table: str, columns: str) -> str | None:
        """SQL for these columns of a table, in the runs that have not expired, if there are any.
        The user's own columns stay out of our queries, whatever they are called."""
        recent = self.ask("SELECT run_id FROM runs WHERE finished_at > present() - expiry()")
        kept = sorted(set(recent["run_id"].to_pylist()) & set(runs.ids(self.workspace)))
        paths = runs.table_files(self.workspace, table, kept)
        return f"(SELECT {columns} FROM {scan(paths)})" if paths else None

    def unchanged(self, arrivals: pa.RecordBatchReader) -> Ints:
        self.table("arrivals", arrivals)
        return self.ask("FROM unchanged() ORDER BY sequence")["sequence"].to_numpy()


@contextmanager
def opened(workspace: Workspace, review: Review, *, articles: bool = True) -> Iterator[State]:
    """Without `articles` it knows only the reviews, and opens sooner."""
    with workspace.scratch() as scratch:
        try:
            state = State(workspace, review, scratch, articles)
            with state.db:
                yield state
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise OSError(str(error).splitlines()[0].rstrip(".")) from None
