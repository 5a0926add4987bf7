"""The record of what the site has been told, for `decisions --since` and the outbox alike.

The workspace only grows, so four numbers give every decision as it once was. Each time that
decisions are written, those numbers are stored under the time that the site gets as `as_of`.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import xxhash

from triage.records import Record
from triage.workspace import files
from triage.workspace.folder import Workspace

FOLDER = "checkpoints"
MOST_KEPT = 5000  # a site that asks from an older one is told everything
STAMP = "%Y%m%dT%H%M%S%fZ"
MILLISECOND = timedelta(milliseconds=1)


class Point(Record):
    """A state of the workspace: the number of the last of each kind of record that counts."""

    run: int
    verdicts: int
    erasures: int
    expired: int  # the last run that has


START = Point(run=0, verdicts=0, erasures=0, expired=0)


class Checkpoint(Record):
    point: Point
    # After a restore, the site may know of articles that the workspace has yet to meet again. Until
    # this time it is told of every new article, even a normal one.
    unsure_until: datetime | None = None


def _signed(time: datetime) -> datetime:
    """The last three digits of the microseconds become a check on the rest."""
    time = time.astimezone(UTC).replace(microsecond=time.microsecond // 1000 * 1000)
    return time + timedelta(microseconds=xxhash.xxh32_intdigest(f"{time}".encode()) % 999 + 1)


def is_ours(time: datetime) -> bool:
    """Whether it was given out as `as_of`, even if its checkpoint was lost in a restore."""
    return time == _signed(time)


def _path(workspace: Workspace, time: datetime) -> Path:
    return workspace / FOLDER / f"{time.astimezone(UTC):{STAMP}}.json"


def find(workspace: Workspace, time: datetime) -> Checkpoint | None:
    path = _path(workspace, time)
    return files.read_record(Checkpoint, path) if path.exists() else None


def add(workspace: Workspace, checkpoint: Checkpoint, after: datetime) -> datetime:
    """Returns its time, which is a little later than `after`."""
    with workspace.lock("adding a checkpoint"):
        time = _signed(after + MILLISECOND)
        while _path(workspace, time).exists():
            time = _signed(time + MILLISECOND)
        for name in workspace.names(FOLDER)[:-MOST_KEPT]:
            (workspace / FOLDER / name).unlink()
        with workspace.replacing(str(_path(workspace, time))) as draft:
            files.write_json(checkpoint.plain(), draft)
    return time
