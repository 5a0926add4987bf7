"""A site that runs the pipeline, acts on its decisions, and does everyday housekeeping."""

import gzip
import os
import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pandas as pd

from tests.desk import Desk
from tests.state.plain import abnormal
from triage.operations import pipeline, retention
from triage.review import decisions
from triage.workspace import delivery

SETTINGS = ["input.articles=in", "review.inbox=inbox", "review.outbox=outbox", "review.format=csv"]


class Killed(BaseException):
    pass


class Site(Desk):
    """It follows both the outbox and `--since`. Its project is the current folder's workspace."""

    def __init__(self, *overrides):
        Path("project/in").mkdir(parents=True)
        Path("workspace").rename("project/workspace")
        os.chdir("project")
        self._overrides = [*SETTINGS, "review.audit_share=0", *overrides]
        super().__init__(*self._overrides)
        self.by_outbox, self.by_since, self._as_of, self._applied = {}, {}, None, ""
        self._batches, self._drops = set(), 0

    def reopen(self, *overrides):
        self.project = self.open(*self._overrides, *overrides)

    def drop(self, rows, name=None):
        self._drops += 1
        path = Path("in", name or f"day{self._drops}.csv")
        pd.DataFrame(rows, columns=["id", "text"]).to_csv(path, index=False)
        return path

    def run(self):
        return pipeline.run(self.project)

    def new_items(self):
        new = sorted({path.name for path in Path("outbox").glob("batch-*")} - self._batches)
        self._batches.update(new)
        parts = [pd.read_csv(Path("outbox", name), dtype=str) for name in new]
        return pd.concat(parts) if parts else pd.DataFrame(columns=["article_id", "review_id"])

    def answer(self, review_id, verdict):
        Path("inbox", f"{review_id}.csv").write_text(f"review_id,verdict\n{review_id},{verdict}\n")

    def judge(self, **verdicts):
        """Run, answer on these articles, and run again."""
        self.run()
        items = self.new_items().set_index("article_id")
        for article, verdict in verdicts.items():
            self.answer(items.review_id[article], verdict)
        self.run()
        return items

    def _apply_outbox(self):
        for path in sorted(Path("outbox").glob("decisions-*")):
            if path.name > self._applied:
                self.by_outbox |= dict(pd.read_parquet(path).iloc[:, :2].to_numpy())
                self._applied = path.name

    def _apply_since(self):
        self._as_of = decisions.write(self.project, "changes.parquet", self._as_of).as_of
        self.by_since |= dict(pd.read_parquet("changes.parquet").iloc[:, :2].to_numpy())

    def agreed(self):
        """The decisions other than `normal`, once it is sure that both ways have led to them."""
        self._apply_outbox()
        self._apply_since()
        truth = abnormal(self.decisions())
        assert abnormal(self.by_outbox) == truth
        assert abnormal(self.by_since) == truth
        return truth

    def _a_file(self, rng):
        return rng.choice(sorted(Path("in").glob("*.csv")))

    def gzip_a_file(self, rng):
        path = self._a_file(rng)
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()

    def rename_a_file(self, rng):
        (path := self._a_file(rng)).rename(path.with_stem(f"{path.stem}-old"))

    def copy_a_file(self, rng):
        shutil.copy(path := self._a_file(rng), path.with_stem(f"{path.stem}-copy"))

    def append_to_a_file(self, rng):
        with self._a_file(rng).open("a") as file:
            file.write("appended,\n")

    def move_project(self, rng):
        os.chdir(Path.cwd().rename(f"{Path.cwd()}-moved"))
        self.reopen()

    def copy_project(self, rng):
        os.chdir(shutil.copytree(Path.cwd(), f"{Path.cwd()}-copied", copy_function=shutil.copy))
        self.reopen()

    def _run_off_by(self, days):
        self.now += timedelta(days=days)
        self.run()
        self.agreed()
        self.now -= timedelta(days=days)

    def run_ahead(self, rng):
        self._run_off_by(30)

    def run_behind(self, rng):
        self._run_off_by(-30)

    def die_after_sending(self, rng):
        """The site takes the file away, so that it leaves no trace."""

        def deliver(place, built, real=delivery.deliver):
            real(place, built)
            self._apply_outbox()
            Path(place).unlink()
            raise Killed

        with suppress(Killed), mock.patch.object(delivery, "deliver", deliver):
            self.run()

    def prune(self, rng=None):
        retention.prune(self.project, [run.run_id for run in retention.prunable(self.project, 14)])

    def back_up(self):
        shutil.copytree("workspace", "backup")

    def restore(self, clear_outbox=False):
        shutil.rmtree("workspace")
        shutil.copytree("backup", "workspace")
        for path in Path("outbox").glob("decisions-*") if clear_outbox else ():
            path.unlink()
            self._applied = ""
