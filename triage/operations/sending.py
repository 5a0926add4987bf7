"""Sends the decisions that have changed to the outbox, so that the site ends up with them all."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from triage.project import Project
from triage.records import Record
from triage.review.decisions import changes_since
from triage.state import checkpoints, decisions, snapshot
from triage.state.checkpoints import STAMP, Checkpoint
from triage.workspace import delivery
from triage.workspace.folder import Workspace

NAME = re.compile(r"decisions-(\d{8}T\d{12}Z)\.parquet")
NOTE, SEAL = "sent", "sent-seal"
FORMAT_1_NOTE = "notes/decisions-sent.parquet"  # the decisions themselves
MOST_DOUBTS = 20


class Sent(decisions.Counts):
    path: str | None  # None if nothing had changed


class _Told(Record):
    """The site has the decisions of one of the checkpoints. There are several while it is not known
    whether a file reached it."""

    checkpoints: list[Checkpoint] = [Checkpoint(point=checkpoints.START)]
    last_file: str = ""


def _change_time(workspace: Workspace) -> int:
    """No copy of a file has the same."""
    return (workspace / "notes" / f"{NOTE}.json").stat().st_ctime_ns


def _note(workspace: Workspace, told: _Told) -> None:
    workspace.remember(NOTE, told.model_dump())
    workspace.remember(SEAL, {"changed": _change_time(workspace)})


def _strangers(workspace: Workspace, outbox: str) -> list[str] | None:
    """None if the workspace knows all that it has sent. Otherwise it was restored from a backup,
    and these are the later files that are still in the outbox."""
    told, names = _Told(**workspace.recall(NOTE)), [*filter(NAME.fullmatch, delivery.names(outbox))]
    if later := [name for name in names if name > told.last_file]:
        return later
    is_a_copy = workspace.recall(NOTE) and workspace.recall(SEAL) != {
        "changed": _change_time(workspace)
    }
    return [] if is_a_copy and told.last_file and told.last_file not in names else None


def is_in_doubt(workspace: Workspace, outbox: str) -> bool:
    return _strangers(workspace, outbox) is not None


def _next_name(now: datetime, last: str) -> str:
    """It sorts after the last one, whatever the clock says."""
    if found := NAME.fullmatch(last):
        now = max(
            now, datetime.strptime(found[1], STAMP).replace(tzinfo=UTC) + timedelta(seconds=1e-6)
        )
    return f"decisions-{now.astimezone(UTC):{STAMP}}.parquet"


def send_changes(project: Project, outbox: str) -> Sent:
    """Write a file, if the site lacks anything."""
    workspace = project.workspace
    told, strangers = _Told(**workspace.recall(NOTE)), _strangers(workspace, outbox)
    with snapshot.opened(workspace, project.settings.review) as state:
        changes, built = state.scratch / "changes", state.scratch / "decisions"
        heard = _heard(workspace, outbox, strangers or [], state.scratch)
        is_known = strangers is None and not heard and len(told.checkpoints) < MOST_DOUBTS
        now = changes_since(state, changes, told.checkpoints if is_known else None, heard)
        counts, place = decisions.counts(state, changes), None
        last = max([told.last_file, *(strangers or ())])
        if counts.rows:
            last = _next_name(state.now, last)
            if is_known:
                _note(workspace, _Told(checkpoints=[*told.checkpoints, now], last_file=last))
            decisions.write_brief(state, changes, built)
            delivery.deliver(place := delivery.within(outbox, last), built)
    _note(workspace, _Told(checkpoints=[now], last_file=last))
    (workspace / FORMAT_1_NOTE).unlink(missing_ok=True)
    return Sent(**counts.fields(), path=place)


def _heard(workspace: Workspace, outbox: str, strangers: list[str], scratch: Path) -> list[Path]:
    """Files of decisions that the site has had, and that no checkpoint covers."""
    if (workspace / FORMAT_1_NOTE).exists():
        return [workspace / FORMAT_1_NOTE]
    return [delivery.fetch(delivery.within(outbox, name), scratch / name) for name in strangers]
