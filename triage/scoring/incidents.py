"""Notices a run's floods, of one author's articles, and its waves, of near copies."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage import tables
from triage.compiled import Bytes, Flags, Ints
from triage.features import signatures, strings
from triage.project import Project
from triage.routing import waves
from triage.routing.quotas import NO_AUTHOR
from triage.routing.rules import DECIDING
from triage.scoring.first_pass import AUTHOR, SIGNATURE
from triage.scoring.open_run import OpenRun
from triage.workspace import runs
from triage.workspace.summary import BusyAuthor, Wave

# A flood is so many articles, so many times the usual author's, and so many times its author's own.
LEAST_FLOOD, OTHERS_TIMES, OWN_TIMES = 50, 10, 3
BUSIEST, RECENT_RUNS = 30, 200  # authors whose counts a run records; and runs that are looked at
ROWS_TOGETHER = 1_250_000  # among which waves are looked for
MOST_WAVES, MEMBERS = 10, 3  # of a run, and of each wave for the next batch
Parked = Callable[[], Iterable[tuple[pa.Table, Flags]]]  # a run's tables, and the rows that count


@dataclass(frozen=True)
class Incidents:
    authors: Sequence[BusyAuthor] = ()
    waves: Sequence[Wave] = ()


def _earlier(project: Project, name: str, run_count: int | None = None) -> list[dict[str, Any]]:
    column = runs.ledger(project.workspace)[name]
    return pc.list_flatten(column[-run_count:] if run_count else column).to_pylist()


def _busy_authors(project: Project, parked: Parked, column: str) -> list[BusyAuthor]:
    parts = [table[AUTHOR].to_numpy()[rows] for table, rows in parked()]
    keys, counts = np.unique(np.concatenate([np.empty(0, np.uint64), *parts]), return_counts=True)
    keys, counts = keys[keys != NO_AUTHOR], counts[keys != NO_AUTHOR]
    order = np.argsort(-counts, kind="stable")
    if not len(order) or counts[order[0]] < LEAST_FLOOD / OWN_TIMES:
        return []
    usual, before = np.median(counts[order[1:]]) if len(order) > 1 else 1, Counter[int]()
    for one in _earlier(project, "authors", RECENT_RUNS):
        before[one["key"]] = max(before[one["key"]], one["articles"])
    busiest = dict(zip(keys[order[:BUSIEST]].tolist(), counts[order].tolist(), strict=False))
    flooding = {
        key
        for key, count in busiest.items()
        if count >= max(LEAST_FLOOD, OTHERS_TIMES * usual, OWN_TIMES * before[key])
    }
    names: dict[int, str] = {}
    for table, _ in parked() if flooding else ():
        theirs = table[AUTHOR].to_numpy()
        for key in flooding - names.keys():
            if (is_theirs := theirs == key).any():
                names[key] = table[column][int(is_theirs.argmax())].as_py().strip()
    return [BusyAuthor(key=k, articles=n, flooding=names.get(k)) for k, n in busiest.items()]


def _signed(parked: Parked) -> Iterator[tuple[Bytes, Ints]]:
    """The signatures with their sequence numbers, in parts that fit in memory."""
    signed, numbers = list[Bytes](), list[Ints]()
    for table, rows in parked():
        column = strings.whole(table[SIGNATURE])
        own = np.frombuffer(column.buffers()[1], np.uint8, len(column) * signatures.SIZE)
        own, sequence = own.reshape(-1, signatures.SIZE), table["sequence"].to_numpy()
        signed.append(own if rows.all() else own[rows])
        numbers.append(sequence[rows])
        if sum(map(len, numbers)) >= ROWS_TOGETHER:
            yield np.concatenate(signed), np.concatenate(numbers)
            signed, numbers = [], []
    if numbers:
        yield np.concatenate(signed), np.concatenate(numbers)


def _is_cleared(project: Project, earlier: Sequence[dict[str, Any]], signature: Bytes) -> bool:
    """Whether reviewers have read members of this family, and found none bad."""
    contents = [
        content
        for wave in earlier
        if waves.are_alike(np.frombuffer(bytes.fromhex(wave["signature"]), np.uint8), signature)
        for content in wave["contents"]
    ]
    if not contents:
        return False
    from triage.state import snapshot, votes  # DuckDB is slow to import

    with snapshot.opened(project.workspace, project.settings.review, articles=False) as state:
        standing = votes.standing_on(state, contents)
    return bool(standing) and "bad" not in standing


def _waves(project: Project, parked: Parked, usual: Bytes) -> list[Wave]:
    found = list[waves.Family]()
    for signed, numbers in _signed(parked):
        for family in waves.find(signed):
            if not waves.is_usual(family, len(signed), usual):
                found = waves.joined(found, family._replace(members=numbers[family.members]))
    found.sort(key=lambda family: -len(family.members))
    earlier = _earlier(project, "waves") if found else []
    found = [one for one in found if not _is_cleared(project, earlier, one.signature)][:MOST_WAVES]
    drawn, rows = [family.members[:MEMBERS].tolist() for family in found], {}
    for table, _ in parked() if found else ():
        places = np.flatnonzero(strings.among(table["sequence"].to_numpy(), np.unique(drawn)))
        for row in (
            table.select(["sequence", "article_id", "content_hash"]).take(places).to_pylist()
        ):
            rows[row["sequence"]] = row
    return [
        Wave(
            signature=family.signature.tobytes().hex(),
            articles=len(family.members),
            ids=[rows[sequence]["article_id"] for sequence in own],
            contents=[rows[sequence]["content_hash"] for sequence in own],
        )
        for family, own in zip(found, drawn, strict=True)
    ]


def find(project: Project, run: OpenRun, staying: Parked) -> Incidents:
    """What a rule passes is part of no incident."""

    def parked() -> Iterator[tuple[pa.Table, Flags]]:
        for table, stays in staying():
            yield table, stays & ~run.rulebook.have_action(table[DECIDING].to_numpy(), "pass")

    author = run.settings.input.author
    busy = _busy_authors(project, parked, tables.carried(author)) if author else []
    model = run.models().main
    return Incidents(
        busy, _waves(project, parked, model.signatures if model else signatures.blank(0))
    )
