"""Writes articles' decisions to a file, without holding them in memory."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from triage import tables
from triage.records import Record
from triage.sequences import last_of_run
from triage.state.checkpoints import START, Point
from triage.state.snapshot import State
from triage.state.sql import scan
from triage.workspace import reviews, runs, sightings

FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".json": "json, ARRAY true"}
DECISIONS = ("promote", "suppress", "pending", "normal")
_COLUMNS = "article_id, decision, content_hash, standing AS verdict, status, ground"
_TOLD = "concat(coalesce(decision, 'normal'), ground)"  # all that a site acts on
# A row that was rejected does not make an article, unless a verdict is on its content.
_IS_LISTED = "route IS NOT NULL OR is_edited OR decision != 'normal'"
NARROW_SHARE = 0.25  # of the rows, up to which it pays to pick the touched articles out first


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


def write_all(state: State, path: Path, told: Sequence[Path] = ()) -> Path:
    """Every article's decision. One that only the files of decisions `told` have is `normal`."""
    every = f"SELECT {_COLUMNS} FROM {state.articles()} WHERE {_IS_LISTED}"
    if not told:
        return state.copy(every, path)
    now = scan([state.copy(every, state.scratch / "now")])
    known = f"SELECT DISTINCT article_id FROM {scan(told, by_name=True)} WHERE decision != 'normal'"
    before = scan([state.copy(known, state.scratch / "told")])
    return state.copy(
        f"""SELECT * REPLACE (coalesce(decision, 'normal') AS decision)
        FROM {now} AS now FULL JOIN {before} AS before USING (article_id)""",
        path,
    )


def point_at(state: State, time: datetime) -> Point:
    """How the workspace was at a time, by its records' own times and today's settings."""
    [found] = state.rows(
        """SELECT (SELECT max(number) FROM runs WHERE finished_at <= time) AS run,
            (SELECT max(verdict_file_of(sequence)) FROM verdicts WHERE received_at <= time)
                AS verdicts,
            (SELECT max(number) FROM erased WHERE erased_at <= time) AS erasures,
            (SELECT max(number) FROM runs WHERE finished_at <= time - expiry()) AS expired
        FROM (SELECT ?::TIMESTAMPTZ AS time)""",
        time.isoformat(),
    )
    return Point(**{name: number or 0 for name, number in found.items()})


def _touched(state: State, points: Sequence[Point]) -> str:
    """The name of a table of sightings that has every article whose decision may have changed."""
    run, verdicts, erasures = (
        min(getattr(point, name) for point in points) for name in ("run", "verdicts", "erasures")
    )
    expiries = [point.expired for point in (*points, state.point)]
    sizes = zip(state.ledger["run_id"].to_pylist(), state.ledger["scored"].to_pylist(), strict=True)
    rows = {runs.number(run_id): size for run_id, size in sizes}
    touched = sum(n for r, n in rows.items() if r > run or min(expiries) < r <= max(expiries))
    if touched > NARROW_SHARE * sum(rows.values()):
        return "sightings"
    state.index.update()
    numbers = {r for r in rows if r > run or min(expiries) < r <= max(expiries)}
    groups = (
        g for g in state.index.groups if not g.run_ids or numbers & {*map(runs.number, g.run_ids)}
    )
    state.view("of_those_runs", [path for one in groups for path in one.paths], tables.SIGHTINGS)
    judged = state.with_contents(
        f"""SELECT content_hash FROM verdicts WHERE verdict_file_of(sequence) > {verdicts}
        UNION ALL SELECT content_hash FROM erased
        WHERE number > {erasures} AND content_hash IS NOT NULL"""
    )
    state.gather(
        "touched",
        "article_id",
        f"""SELECT article_id FROM of_those_runs WHERE sequence > {last_of_run(run)}
            OR sequence > {last_of_run(min(expiries))} AND sequence <= {last_of_run(max(expiries))}
        UNION ALL SELECT article_id FROM erased WHERE number > {erasures}
        UNION ALL {state.retracted_articles(run)} UNION ALL {judged}""",
    )
    return "touched"


def _uncertain(state: State, source: str, point: Point, *, unsure: bool) -> list[str]:
    """Queries for articles of which the state at the point does not say what the site was told,
    each with the decision that needs no telling, or null."""
    later = f"FROM {source} WHERE sequence > {last_of_run(point.run)}"
    found = [f"SELECT article_id, NULL {later}"] if unsure else []
    if forgotten := reviews.paths(state.workspace, sightings.FORGOTTEN):
        found += [
            # Its rows are as old as if it had been in the state then, but it had been pruned.
            f"""SELECT article_id, 'normal' {later}
            AND article_id IN (SELECT article_id FROM {source} WHERE route = 'recalled')""",
            # It may have been pending, and has been pruned since.
            f"""SELECT article_id, NULL FROM {scan(forgotten)}
            WHERE flagged > {last_of_run(point.expired)} AND {point.run > point.expired}""",
        ]
    return found


def write_changes(state: State, path: Path, points: Sequence[Point], *, unsure: bool) -> Path:
    """The decisions that differ from what they were at any of the `points`. If the site may know
    more than the workspace did then, it is `unsure`, and gets those of all new rows too."""
    points = [point for point in points if point != state.point]
    source = _touched(state, points or [state.point])
    current = f"SELECT {_COLUMNS} FROM {state.articles(source)}"
    if not points or (points == [START] and not unsure):
        return state.copy(f"{current} WHERE decision != 'normal' AND {bool(points)}", path)
    # Step by step through files, since DuckDB runs out of memory with several large joins at once.
    now, parts = scan([state.copy(current, state.scratch / "now")]), list[Path]()

    def add(join: str, told: str, differs: str) -> None:
        given = scan([state.copy(f"FROM ({told}) AS _(article_id, told)", state.scratch / "told")])
        if join == "FULL" or state.rows(f"FROM {given} LIMIT 1"):
            query = f"""SELECT * EXCLUDE told REPLACE (coalesce(decision, 'normal') AS decision)
                FROM {now} AS now {join} JOIN {given} AS given USING (article_id)
                WHERE {_TOLD} {differs}"""
            parts.append(state.copy(query, state.scratch / f"changes-{len(parts)}"))

    for point in points:
        then = f"{state.articles(source, point)} WHERE decision != 'normal'"
        add("FULL", f"SELECT article_id, {_TOLD} FROM {then}", "!= coalesce(told, 'normal')")
        for query in _uncertain(state, source, point, unsure=unsure):
            add("RIGHT", query, "IS DISTINCT FROM told::TEXT")
    if len(parts) == 1:
        return parts[0].rename(path)
    return state.copy(f"SELECT DISTINCT * FROM {scan(parts)}", path)


def write_brief(state: State, decisions: Path, path: Path) -> None:
    state.copy(f"SELECT article_id, decision, ground FROM {scan([decisions])}", path)


def converted(state: State, path: Path, suffix: str) -> Path:
    if suffix == ".parquet":
        return path
    return state.copy(f"FROM {scan([path])}", path.with_suffix(suffix), FORMATS[suffix])
