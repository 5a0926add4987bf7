"""Opens the runs and the verdicts in DuckDB, under the rules in rules.sql."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from triage import sequences, tables
from triage.compiled import Flags, Hashes
from triage.errors import InputError
from triage.parallel import cores
from triage.records import Record
from triage.settings import Review
from triage.state.checkpoints import Point
from triage.state.index import Index, distinct
from triage.state.sql import literal, scan, struct
from triage.workspace import reviews, runs, sightings, timeline
from triage.workspace.folder import COMMITTING, Workspace

MEMORY = "400MB"  # past which DuckDB spills to the workspace's scratch space
MEMORY_THREADS = 4  # the most that share it well


Found = TypeVar("Found", bound=Record)


class Article(Record):
    """An article's current version, and how it stands."""

    article_id: str
    content_hash: str
    sequence: int | None
    decision: str
    status: str
    queue: str | None
    verdict: str | None
    ground: str | None
    is_erased: bool


class State:
    """A snapshot: the runs and verdicts that were committed when it was opened."""

    def __init__(
        self, workspace: Workspace, review: Review, scratch: Path, articles: bool, of_labels: bool
    ) -> None:
        self.workspace, self.review, self.scratch = workspace, review, scratch
        config: dict[str, Any] = {
            "memory_limit": MEMORY,
            "threads": min(cores(), MEMORY_THREADS),
            "temp_directory": str(scratch / "spill"),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        self.db = duckdb.connect(config=config)
        self.db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        # Every join here has its smaller side on the right. DuckDB's estimates cannot know that.
        self.db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        with workspace.lock(COMMITTING):
            self.time, self.ledger = timeline.read(workspace), runs.ledger(workspace)
            self.now, days = self.time.now, review.expire_days
            self.point = Point(
                run=runs.last(workspace),
                verdicts=reviews.last(workspace, reviews.VERDICTS),
                erasures=reviews.last(workspace, reviews.ERASED),
                expired=timeline.expired_through(workspace, self.time, self.ledger, days),
            )
            self._define_macros()
            self._define_runs(articles)
            self._define_reviews(of_labels)
        self.run("rules.sql")

    def _define_macros(self) -> None:
        review = self.review
        for name, value in {
            "clock": f"{literal(self.now.isoformat())}::TIMESTAMPTZ",
            "expiry": f"to_microseconds({int(review.expire_days * 86400e6)})",
            "patience": f"to_microseconds({int(review.return_days * 86400e6)})",
            "present": struct(self.point),
        }.items():
            self.db.execute(f"CREATE MACRO {name}() AS {value}")
        self.db.execute(sequences.MACROS)

    def _define_runs(self, articles: bool) -> None:
        times = self.time.of_runs(self.ledger)
        numbers = pa.array(map(runs.number, times), pa.int64())
        table = self.ledger.select(["run_id", "retracted"])
        table = table.append_column("finished_at", pa.array(times.values(), tables.TIME))
        self.table("runs", table.append_column("number", numbers))
        self.db.execute(
            """CREATE TABLE retracted AS
            SELECT unnest(retracted) AS sequence, number AS run FROM runs;
            CREATE TABLE rereads (since BIGINT, through BIGINT, shard BIGINT)"""
        )
        self.add_rereads(pc.list_flatten(self.ledger["reread"]).to_pylist())
        self.index = Index(self, sightings.groups(self.workspace, self.ledger) if articles else [])
        self.view(
            "sightings", [p for one in self.index.groups for p in one.paths], tables.SIGHTINGS
        )

    def add_rereads(self, spans: Sequence[Sequence[int]]) -> None:
        """With a row for each shard that a span touches, they can be joined by a hash."""
        if spans:
            self.table("spans", pa.table({"span": spans}))
            self.db.execute(
                """INSERT INTO rereads SELECT span[1], span[2],
                unnest(generate_series(shard_of(span[1]), shard_of(span[2]))) FROM spans"""
            )

    def _define_reviews(self, of_labels: bool) -> None:
        workspace = self.workspace
        for name, kind, schema in (
            ("stored_items", reviews.BATCHES, tables.BATCH),
            ("stored_verdicts", reviews.VERDICTS, tables.VERDICTS),
        ):
            self.view(name, reviews.paths(workspace, kind), schema, may_lack_columns=True)
        stamps = "SELECT DISTINCT batch_id, exported_at FROM stored_items"
        corrected = [
            row | {"exported_at": self.time.corrected("batch", *row.values())}
            for row in (self.rows(stamps) if self.time.steps else ())
        ]
        schema = pa.schema(map(tables.BATCH.field, ("batch_id", "exported_at")))
        self.table("corrected", pa.Table.from_pylist(corrected, schema))
        self.table("erased", reviews.erasures(workspace))
        # Format 1 has a verdict's time in place of `seen_through`, and no `unsigned`.
        self.db.execute(
            """CREATE VIEW every_item AS SELECT stored_items.* REPLACE (
                coalesce(corrected.exported_at, stored_items.exported_at) AS exported_at
            ) FROM stored_items LEFT JOIN corrected USING (batch_id);
            CREATE TABLE every_verdict AS SELECT stored_verdicts.* REPLACE (
                coalesce(seen_through, last_of_run(number), 0) AS seen_through,
                coalesce(unsigned, reviewer = 'anonymous') AS unsigned
            ) FROM stored_verdicts ASOF LEFT JOIN runs ON received_at >= finished_at"""
        )
        is_wanted = f"(queue IS NOT DISTINCT FROM '{tables.LABEL}') = {of_labels}"
        self.db.execute(
            f"""CREATE VIEW items AS FROM every_item WHERE {is_wanted};
            CREATE VIEW verdicts AS FROM every_verdict WHERE {is_wanted}"""
        )

    def view(
        self, name: str, paths: list[Path], schema: pa.Schema, *, may_lack_columns: bool = False
    ) -> None:
        self.table(f"no_{name}", schema.empty_table())
        rows = scan(paths, by_name=may_lack_columns) if paths else f"no_{name}"
        if may_lack_columns:
            rows = f"(FROM no_{name} UNION ALL BY NAME FROM {rows})"
        columns = ", ".join(f'"{column}"' for column in schema.names)
        self.db.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT {columns} FROM {rows}")

    def table(self, name: str, rows: pa.Table | pa.RecordBatchReader) -> None:
        self.db.register("given", rows)
        self.db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")
        self.db.unregister("given")

    def run(self, script: str) -> None:
        self.db.execute(resources.files(__package__).joinpath(script).read_text("utf-8"))

    def has(self, table: str) -> bool:
        return bool(self.rows("SELECT 1 FROM duckdb_tables() WHERE table_name = ?", table))

    def ask(self, query: str, *parameters: Any) -> pa.Table:
        return self.db.sql(query, params=parameters or None).to_arrow_table()

    def rows(self, query: str, *parameters: Any) -> list[dict[str, Any]]:
        return self.ask(query, *parameters).to_pylist()

    def records(self, kind: type[Found], query: str, *parameters: Any) -> list[Found]:
        return [kind(**row) for row in self.rows(query, *parameters)]

    def copy(self, query: str, path: Path, form: str = "parquet") -> Path:
        self.db.execute(f"COPY ({query}) TO {literal(path)} (FORMAT {form})")
        return path

    def articles(self, source: str = "sightings", point: Point | None = None) -> str:
        """SQL for the `articles` of rules.sql, which holds until the next call."""
        asked = struct(point or self.point)
        self.db.execute(
            f"CREATE OR REPLACE TABLE repeated AS FROM repeated_keys('{source}', {asked})"
        )
        if self.rows("FROM repeated LIMIT 1"):
            self.db.execute(
                f"""CREATE OR REPLACE MACRO asked() AS {asked};
                CREATE OR REPLACE VIEW repeated_rows AS FROM seen('{source}', {asked})
                SEMI JOIN repeated ON hash(article_id) = key"""
            )
            self.run("repeats.sql")
        else:
            self.db.execute("TRUNCATE repeats")
        return f"articles('{source}', {asked})"

    def keys(self, query: str) -> Hashes:
        """The distinct ones that a query gives, in order."""
        return distinct(self.ask(query)[0].to_numpy().copy())

    def gather(self, name: str, column: str, values: str, *parameters: Any) -> None:
        """Make a table of the sightings whose id or content is among those that a query gives."""
        self.db.execute(
            f"CREATE OR REPLACE TABLE wanted AS FROM ({values}) AS _({column})", parameters
        )
        self.db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM no_sightings")
        lacking = f"SELECT hash({column}) FROM wanted"
        if column == "article_id" and self.has("prefetched"):
            self.db.execute(
                f"INSERT INTO {name} FROM prefetched SEMI JOIN wanted USING (article_id)"
            )
            lacking += " ANTI JOIN prefetched USING (article_id)"
        if len(keys := self.keys(lacking)):
            self.index.insert(name, column, keys)
        # Two values may share a key.
        self.db.execute(f"DELETE FROM {name} WHERE {column} NOT IN (FROM wanted)")

    def prefetch(self, ids: str) -> None:
        """Gather these articles together, since each look into the index has a fixed cost."""
        self.gather("fetched", "article_id", ids)
        self.db.execute("DROP TABLE IF EXISTS prefetched; ALTER TABLE fetched RENAME TO prefetched")

    def with_contents(self, contents: str) -> str:
        """A query for the articles that have had these contents, which holds until the next."""
        self.gather("having_them", "content_hash", contents)
        return "SELECT article_id FROM having_them"

    def narrow(self, ids: str, *parameters: Any) -> None:
        """Make `chosen` the state of the articles whose ids the query `ids` selects, and `theirs`
        their sightings."""
        self.gather("theirs", "article_id", ids, *parameters)
        self.db.execute(f"CREATE OR REPLACE TABLE chosen AS FROM {self.articles('theirs')}")

    def retracted_articles(self, since_run: int = 0) -> str:
        """A query for those that had a row which was half written."""
        numbers = self.ask("SELECT sequence FROM retracted WHERE run > ?", since_run)[0].to_pylist()
        is_theirs = f"sequence IN {tuple(numbers)}" if numbers else "false"
        return f"SELECT article_id FROM sightings WHERE {is_theirs}"

    def article(self, article_id: str) -> Article:
        """Also narrows to it."""
        self.narrow("SELECT ?::TEXT", article_id)
        found = self.records(
            Article,
            """SELECT article_id, content_hash, sequence, decision, status, queue,
                standing AS verdict, ground, gone AS is_erased FROM chosen""",
        )
        if not found:
            raise InputError(
                f"No run in {self.workspace.root} has an article with id {article_id!r}."
            )
        return found[0]

    def once_bad(self) -> str:
        """The name of a table of the articles that have a version on which `bad` stands."""
        if not self.has("once_bad"):
            ids = self.with_contents(
                "SELECT content_hash FROM rulings(present()) WHERE verdict = 'bad'"
            )
            self.db.execute(f"CREATE TABLE once_bad AS SELECT DISTINCT * FROM ({ids})")
        return "once_bad"

    def unexpired_runs(self) -> list[str]:
        recent = self.ask("SELECT run_id FROM runs WHERE number > ?", self.point.expired)
        return sorted(set(recent["run_id"].to_pylist()) & set(runs.ids(self.workspace)))

    def unexpired(self, table: str, columns: str, among: Flags | None = None) -> str | None:
        """SQL for these columns of a table, in the runs that have not expired, if there are any.
        `among` chooses from the ledger's runs.
        The user's own columns stay out of our queries, whatever they are called."""
        chosen = self.ledger["run_id"] if among is None else self.ledger["run_id"].filter(among)
        kept = sorted({*self.unexpired_runs()} & {*chosen.to_pylist()})
        paths = runs.table_files(self.workspace, table, kept)
        return f"(SELECT {columns} FROM {scan(paths)})" if paths else None


@contextmanager
def opened(
    workspace: Workspace, review: Review, *, articles: bool = True, of_labels: bool = False
) -> Iterator[State]:
    """Without `articles` it knows only the reviews, and opens sooner. Its items and verdicts are
    those of articles, or else `of_labels`: the two never meet."""
    pa.default_memory_pool().release_unused()  # DuckDB cannot use what Arrow has freed
    with workspace.reading() as scratch:
        try:
            state = State(workspace, review, scratch, articles, of_labels)
            with state.db:
                yield state
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise OSError(str(error).splitlines()[0].rstrip(".")) from None
