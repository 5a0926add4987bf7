from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

from triage import settings, settingsfile
from triage.ingest import listing
from triage.project import Project
from triage.review import decisions, export, verdicts
from triage.scoring import score

START = datetime(2020, 1, 1, tzinfo=UTC)


class Desk:
    """The steps of the review loop, on a clock that the test moves."""

    def __init__(self, *overrides):
        self.now, self._files = START, 0
        self.project = self.open(*overrides)

    def open(self, *overrides):
        return Project.open(settingsfile.load(None, overrides), self._tick)

    def _tick(self):
        self.now += timedelta(seconds=1)
        return self.now

    def wait(self, days):
        self.now += timedelta(days=days)

    def _file(self):
        self._files += 1
        return f"file-{self._files}.parquet"

    def score(self, frame, **options):
        pd.DataFrame(frame).to_parquet(path := self._file())
        return score.score(self.project, [path], **options).plain()

    def export(self, **options):
        export.export(self.project, path := self._file(), **options)
        return pd.read_parquet(path)

    def answer(self, batch, verdict, reviewer=None):
        batch.assign(verdict=verdict, reviewer=reviewer).to_parquet(path := self._file())
        return verdicts.import_files(self.project, listing.find([path]), settings.Files()).plain()

    def decisions(self, since=None):
        decisions.write(self.project, path := self._file(), since)
        table = pd.read_parquet(Path(path))
        assert table.article_id.is_unique
        return dict(zip(table.article_id, table.decision, strict=True))

    def status(self):
        return decisions.status(self.project).plain()
