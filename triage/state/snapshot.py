"""The state of every article, derived from the runs and the verdicts by the rules in rules.sql.

Export, status, decisions, history and the dashboard all ask this module. It stores nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from triage import tables
from triage.compiled import Ints
from triage.errors import InputError
from triage.parallel import cores
from triage.settings import Review
from triage.workspace import reviews, runs, sightings
from triage.workspace.folder import COMMITTING, Workspace

MEMORY = "400MB"  # past which DuckDB spills to the workspace's scratch space
MEMORY_THREADS = 4  # the most that share it well


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def scan(paths: Sequence[Path], options: str = "") -> str:
    """SQL that reads exactly these files, whatever characters their names hold."""
    escaped = (str(path).translate({ord(c): f"[{c}]" for c in "[*?"}) for path in paths)
    return f"read_parquet([{', '.join(map(literal, escaped))}], hive_partitioning = false{options})"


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

    def article(self, article_id: str) -> dict[str, Any]:
        self.narrow("?", article_id)
        found = self.rows("FROM chosen")
        if not found:
            raise InputError(
                f"No run in {self.workspace.root} has an article with id {article_id!r}."
            )
        return found[0]

    def tainted(self) -> str:
        """The name of a table of the articles of which some version stands as bad."""
        self.db.execute(
            """CREATE TABLE IF NOT EXISTS tainted AS SELECT DISTINCT article_id FROM sightings
            WHERE content_hash IN (
                SELECT content_hash FROM rulings(present()) WHERE verdict = 'bad'
            )"""
        )
        return "tainted"

    def unexpired_runs(self) -> list[str]:
        recent = self.ask("SELECT run_id FROM runs WHERE finished_at > present() - expiry()")
        return sorted(set(recent["run_id"].to_pylist()) & set(runs.ids(self.workspace)))

    def unchanged(self, arrivals: pa.RecordBatchReader) -> Ints:
        self.table("arrivals", arrivals)
        return self.ask("FROM unchanged() ORDER BY sequence")["sequence"].to_numpy()

    def decisions(self, since: datetime | None) -> str:
        """A query for every article's decision, or for those that differ from what they were."""
        current = """SELECT article_id, decision, content_hash, verdict, status
            FROM articles('sightings', present())"""
        if since is None:
            return current
        return f"""SELECT now.* FROM ({current}) AS now LEFT JOIN (
                SELECT article_id, decision
                FROM articles('sightings', {literal(since.isoformat())}::TIMESTAMPTZ)
                WHERE decision != 'normal'
            ) AS before USING (article_id)
            WHERE now.decision != coalesce(before.decision, 'normal')"""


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
