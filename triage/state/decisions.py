"""Writes articles' decisions to a file, without holding them in memory."""

from datetime import datetime
from pathlib import Path

from triage.records import Record
from triage.state.snapshot import State, literal, scan

FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".json": "json, ARRAY true"}
DECISIONS = ("promote", "suppress", "pending", "normal")
_CURRENT = """SELECT article_id, decision, content_hash, verdict, status
    FROM articles('sightings', present())"""


class Counts(Record):
    rows: int
    promote: int
    suppress: int
    pending: int
    normal: int


def counts(state: State, path: Path) -> Counts:
    found = state.rows(f"SELECT decision, count(*) AS n FROM {scan([path])} GROUP BY ALL")
    each = dict.fromkeys(DECISIONS, 0) | {row["decision"]: row["n"] for row in found}
    return Counts(rows=sum(each.values()), **each)


def write(state: State, path: Path, since: datetime | None) -> Path:
    """Every article's decision, or those that differ from what they were at `since`."""
    if since is None:
        return state.copy(_CURRENT, path)
    return state.copy(
        f"""SELECT now.* FROM ({_CURRENT}) AS now LEFT JOIN (
            SELECT article_id, decision
            FROM articles('sightings', {literal(since.isoformat())}::TIMESTAMPTZ)
            WHERE decision != 'normal'
        ) AS before USING (article_id)
        WHERE now.decision != coalesce(before.decision, 'normal')""",
        path,
    )


def converted(state: State, path: Path, suffix: str) -> Path:
    if suffix == ".parquet":
        return path
    return state.copy(f"FROM {scan([path])}", path.with_suffix(suffix), FORMATS[suffix])


def write_changes(state: State, sent: Path, scratch: Path) -> tuple[Path, Path]:
    """Two files: the decisions other than `normal`, and how they differ from those in `sent`."""
    now = state.copy(f"FROM ({_CURRENT}) WHERE decision != 'normal'", scratch / "now")
    before = scan([sent]) if sent.exists() else f"(FROM {scan([now])} LIMIT 0)"
    return now, state.copy(
        f"""SELECT article_id, coalesce(now.decision, 'normal') AS decision
        FROM {scan([now])} AS now FULL JOIN {before} AS sent USING (article_id)
        WHERE now.decision IS DISTINCT FROM sent.decision""",
        scratch / "changes",
    )
