"""Reads the sources of some runs again, as those runs read them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from triage import tables
from triage.errors import InputError, TransientError
from triage.ingest import articles, listing, remote, sources
from triage.ingest.articles import ArticleSpec
from triage.ingest.formats import database
from triage.ingest.shards import Planner, RowGroups, Shard
from triage.ingest.sources import Source
from triage.parallel import in_threads
from triage.progress import Report
from triage.project import Project
from triage.settings import Input
from triage.workspace import files, models, runs
from triage.workspace.summary import ReadFile

Result = TypeVar("Result")
Places = Collection[tuple[str, int]]  # of rows: the source, and the number there


def _may_hold(shard: Shard, places: Places) -> bool:
    """Only Parquet's rows can be found by their numbers."""
    return any(
        not isinstance(piece, RowGroups)
        or any(
            path == piece.source.path and 0 <= row - piece.first_row < shard.rows
            for path, row in places
        )
        for piece in shard.pieces
    )


class Scan:
    """A source may have rows that were never scored, or are outdated: the state tells which.

    Where one is gone or has changed, the texts that its runs kept are read too.
    """

    def __init__(
        self,
        project: Project,
        run_ids: Collection[str],
        required: Mapping[str, str] | None = None,
        numeric: Sequence[str] = (),
    ) -> None:
        self._project, self._required, self._numeric = project, required or {}, numeric
        self._ledger = runs.ledger(project.workspace)
        wanted = self._ledger.select(
            ["run_id", "model_id", "input", "files", "is_revision"]
        ).to_pylist()
        self._runs = [run for run in wanted if run["run_id"] in run_ids]
        self.out_of_reach: dict[str, str] = {}  # why, by source
        self.gone: list[str] = []  # those of them that may come back
        self.unreadable: dict[str, str] = {}

    def _spec(self, stored: str | None, model_id: str | None) -> ArticleSpec:
        """Runs of format 1 did not record their settings."""
        project = self._project
        options = Input.model_validate_json(stored) if stored else project.settings.input
        head = models.card(project.workspace, model_id).head if model_id else None
        features = (head or project.settings).features
        return ArticleSpec(
            options,
            needs_text=head.has_text if head else bool(options.text),
            features=features.columns,
            numeric=tuple(dict.fromkeys([*features.numeric, *self._numeric])),
            required={n: why for n, why in self._required.items() if n not in features.columns},
            optional=options.kept,
            erased=project.erased(),
        )

    @cached_property
    def _in_the_input(self) -> list[Source]:
        with suppress(InputError, TransientError):
            places, root = self._project.settings.input.articles, self._project.workspace.root
            return listing.find(places, root, missing_ok=True)
        return []

    @cached_property
    def _paths_by_fingerprint(self) -> dict[int | None, list[str]]:
        found = defaultdict[int | None, list[str]](list)
        for record in runs.read_files(self._ledger):
            found[record.fingerprint].append(record.path)
        return found

    def _elsewhere(self, record: ReadFile) -> Iterator[Source]:
        """The file, if it was packed or moved."""
        paths = [record.path + suffix for suffix in (*sources.COMPRESSIONS, ".zip")]
        paths += self._paths_by_fingerprint[record.fingerprint] if record.fingerprint else ()
        yield from (sources.local(path, "") for path in paths if Path(path).is_file())
        yield from (one for one in self._in_the_input if one.matches(record))
        packed = (one for one in self._in_the_input if one.compression)
        name = Path(record.path).name
        yield from (
            one for one in packed if one.is_as_old_as(record) or Path(one.path).stem == name
        )

    def _located(self, records: Sequence[ReadFile], options: Input) -> Source | None:
        """`records` are of one path, oldest first."""
        path, found = records[0].path, None
        if options.database and path == database.name(options.database):
            return database.find(options.database, None)
        if remote.is_url(path) or Path(path).is_file():
            with suppress(InputError, TransientError):
                [found] = listing.find([path])
        if found and not all(
            found.matches(one) or found.extends(one) for one in (records[0], records[-1])
        ):
            self.out_of_reach[path] = f"{path} has changed since it was scored."
        if not (found := found or next(self._elsewhere(records[-1]), None)):
            self.out_of_reach[path] = f"{path} is gone."
            self.gone.append(path)
        return found and replace(found, name=records[-1].name or found.name)

    def _groups(self) -> Iterator[tuple[ArticleSpec, list[Source]]]:
        """Each source once, with the way to read it."""
        by_path, specs = defaultdict[str, list[ReadFile]](list), dict[str, tuple[Any, str]]()
        for run in self._runs:
            for record in (ReadFile(**file) for file in run["files"]):
                by_path[record.path].append(record)
                specs[record.path] = run["input"], run["model_id"]
        met = set[str]()
        for key in dict.fromkeys(reversed(specs.values())):
            spec, found = self._spec(*key), []
            for path in (path for path, own in specs.items() if own == key):
                source = self._located(by_path[path], spec.options)
                if source and source.path not in met:
                    met.add(source.path)
                    found.append(source)
            yield spec, found

    def _kept_texts(self) -> Iterator[pa.Table]:
        missed = self.out_of_reach.keys() | self.unreadable.keys()
        run_ids = [
            run["run_id"]
            for run in (self._runs if missed else ())
            if run["is_revision"] or any(file["path"] in missed for file in run["files"])
        ]
        for name in tables.TEXT_TABLES:
            for path in runs.table_files(self._project.workspace, name, run_ids):
                table = tables.upgraded(files.read_table(path))
                ours = ["article_id", "content_hash", "text", "source", "row"]
                table = table.select([*ours, *filter(tables.is_users, table.column_names)])
                if len(table := table.filter(table["text"].is_valid())):
                    yield table

    def each(
        self,
        work: Callable[[pa.Table], Result],
        report: Report = lambda _: None,
        places: Places | None = None,
    ) -> Generator[Result, None, None]:
        """`work` on each table of articles, side by side. `places` say where to look, as long as
        the sources are as they were. With them, only the sources are read."""
        with self._project.workspace.scratch() as scratch:
            groups = list(self._groups())
            total = sum(source.size for _, found in groups for source in found) or 1
            done = 0.0
            for number, (spec, found) in enumerate(groups):

                def read(shard: Shard, spec: ArticleSpec = spec) -> tuple[Shard, list[Result]]:
                    batches = shard.batches(spec, self.unreadable)
                    usable = (articles.convert(batch, spec)[0] for batch in batches)
                    return shard, [work(table) for table in usable if len(table)]

                (folder := scratch / str(number)).mkdir()
                wanted = {path for path, _ in places or ()}
                is_intact = not self.out_of_reach and wanted <= {one.path for one in found}
                if places and is_intact:
                    found = [one for one in found if one.path in wanted]
                planner = Planner(found, spec, folder)
                shards = (s for s in planner if not (places and is_intact) or _may_hold(s, places))
                for shard, results in in_threads(read, shards):
                    shard.delete_spools()
                    report(done := done + shard.share * sum(one.size for one in found) / total)
                    yield from results
                self.unreadable |= planner.failed
            if places is None:
                yield from in_threads(work, self._kept_texts())
