"""How well each reviewer agrees with the others, on the articles that two of them have read."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from triage.compiled import Floats
from triage.model.measures import surprise, wilson
from triage.records import Record

if TYPE_CHECKING:  # scoring needs the record, and DuckDB is slow to import
    from triage.state.snapshot import State

# A reviewer stands out by so much less agreement, and so large a G statistic, plus a correction for
# their number (Bonferroni). It is strict because every run asks again.
LEAST_GAP, LEAST_EVIDENCE = 0.1, 12


class Reviewer(Record):
    """Over the last `expire_days`. The rates are None where there is nothing to measure."""

    reviewer: str
    verdicts: int
    reviews: int  # of articles that another has read too
    rate: float | None
    low: float | None
    high: float | None
    others: float | None  # how often they agree among themselves
    stands_out: bool


class Pairs:
    """Of votes on one content. Together, a reviewer's pairs on one content weigh 1."""

    def __init__(
        self,
        firsts: Sequence[str],
        seconds: Sequence[str],
        agree: Sequence[bool],
        weights: Sequence[float],
    ) -> None:
        self._voters = np.array([firsts, seconds], str)
        self._agree, self._weights = np.array(agree, bool), np.array(weights, float)

    def split(self, name: str, without: Sequence[str] = ()) -> tuple[Floats, Floats]:
        """The agreeing pairs and all pairs: each with this reviewer, and among the others."""
        weights = self._weights * ~np.isin(self._voters, without).any(axis=0)
        sides = np.array([own := (self._voters == name).any(axis=0), ~own])
        return sides @ (weights * self._agree), sides @ weights

    def standing_out(self) -> list[str]:
        """The likeliest one first. The rest are then judged without that one, whose disagreements
        would count against them too."""
        names, found = np.unique(self._voters).tolist(), list[str]()

        def evidence(name: str) -> float:
            agreed, pairs = self.split(name, found)
            if not pairs.all() or np.diff(agreed / pairs)[0] < LEAST_GAP:
                return 0
            return float(surprise(agreed, pairs, agreed.sum() / pairs.sum()).sum())

        while names and evidence(worst := max(names, key=evidence)) > LEAST_EVIDENCE + 2 * math.log(
            len(names)
        ):
            found.append(worst)
        return found


def _dated_votes(state: "State") -> str:
    state.db.execute(
        """CREATE TABLE IF NOT EXISTS dated_votes AS
        SELECT content_hash, reviewer, verdict, sequence, batch_id,
            exported_at > clock() - expiry() AS is_recent
        FROM votes(present()) JOIN (SELECT review_id, batch_id, exported_at FROM items)
        USING (review_id)"""
    )
    return "dated_votes"


def _pairs(state: "State") -> Pairs:
    """A vote that breaks a tie is bound to disagree with someone, so it makes no pair."""
    found = state.ask(
        f"""WITH shared AS MATERIALIZED (
            SELECT *, row_number() OVER (PARTITION BY content_hash ORDER BY batch_id, sequence) AS n
            FROM {_dated_votes(state)} QUALIFY count(*) OVER (PARTITION BY content_hash) > 1
        ) SELECT a.reviewer, b.reviewer, a.verdict = b.verdict,
            2 / (sqrt(1 + 8 * count(*) OVER (PARTITION BY content_hash)) - 1) -- 1 / (voters - 1)
        FROM shared AS a JOIN shared AS b USING (content_hash)
        WHERE a.n < b.n AND b.is_recent AND (a.batch_id = b.batch_id OR b.n = 2)"""
    )
    return Pairs(*(column.to_pylist() for column in found.columns))


def agreement(state: "State") -> list[Reviewer]:
    pairs, found = _pairs(state), []
    odd = pairs.standing_out()
    for row in state.rows(
        f"""SELECT reviewer, count(*) FILTER (is_recent) AS verdicts FROM {_dated_votes(state)}
        GROUP BY ALL ORDER BY ALL"""
    ):
        agreed, counts = pairs.split(row["reviewer"])
        rate, others = (a / n if n else None for a, n in zip(agreed, counts, strict=True))
        low, high = (None, None) if rate is None else wilson(rate, counts[0])
        figures: dict[str, Any] = {"rate": rate, "low": low, "high": high, "others": others}
        if row["verdicts"] or rate is not None:
            found.append(
                Reviewer(
                    **row, **figures, reviews=round(counts[0]), stands_out=row["reviewer"] in odd
                )
            )
    return found


def names(state: "State") -> list[str]:
    return state.ask("SELECT DISTINCT reviewer FROM votes(present()) ORDER BY 1")[0].to_pylist()


def lone_verdicts(state: "State", reviewer: str) -> list[tuple[int, str]]:
    """The batch and the review id of each of this reviewer's verdicts that nobody else has looked
    at or holds. Those that suppress come first, then those that may promote, the newest first."""
    found = state.rows(
        """SELECT batch_id, review_id FROM (
            FROM votes(present()) QUALIFY count(*) OVER (PARTITION BY content_hash) = 1
        ) JOIN (SELECT review_id, batch_id FROM items WHERE text IS NOT NULL) USING (review_id)
        ANTI JOIN (FROM verdicts WHERE override) USING (content_hash)
        ANTI JOIN handed_out() USING (content_hash) WHERE reviewer = ?
        ORDER BY verdict != 'bad', verdict != 'good', sequence DESC""",
        reviewer,
    )
    return [(row["batch_id"], row["review_id"]) for row in found]
