"""The backlog, and what the verdicts say about the model and the reviewers."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from triage.model.measures import wilson
from triage.records import Record
from triage.state import reviewers
from triage.state.reviewers import Reviewer
from triage.tables import AUDIT, PASS, QUEUES
from triage.workspace import reviews

if TYPE_CHECKING:  # scoring needs the records, and DuckDB is slow to import
    from triage.state.snapshot import State


class Rate(Record):
    """With its 95% interval. None if there is nothing to measure it by."""

    reviews: int
    rate: float | None
    low: float | None
    high: float | None


class BatchRate(Rate):
    batch_id: int
    exported_at: datetime | None
    measure: str


class Backlog(Record):
    backlog: int
    handed_out: int
    expired: int
    oldest_days: float | None
    days_of_work: float


class QueueStatus(Backlog):
    confirmation: Rate


class Estimate(Record):
    estimate: int | None
    low: int | None
    high: int | None


class Audit(Record):
    passed: int
    bad_among_passed: Rate
    missed_bad_articles: Estimate
    bad_overall: Rate


class Status(Record):
    as_of: datetime
    period_days: float
    backlog: int
    queues: dict[str, QueueStatus]
    agreement: Rate
    reviewers: list[Reviewer]
    audit: Audit
    tied: int  # contents whose votes are split evenly
    last_batch: int | None


def backlogs(state: "State") -> dict[str, Backlog]:
    """Identical copies count once in the backlog, since one review settles them all."""
    from triage.state.census import Census

    counts, runs = Census(state).standings(), state.rows("SELECT number, finished_at FROM runs")
    times = {row["number"]: row["finished_at"] for row in runs}

    def backlog(queue: str) -> Backlog:
        _, waiting, oldest = counts[queue, "waiting"]
        age = max(state.now - times[oldest], timedelta()) if waiting else None
        return Backlog(
            backlog=waiting,
            handed_out=counts[queue, "handed out"].contents,
            expired=counts[queue, "expired"].articles,
            oldest_days=None if age is None else age / timedelta(days=1),
            days_of_work=waiting / state.review.capacity,
        )

    return {queue: backlog(queue) for queue in QUEUES}


def rates(state: "State", by_batch: bool = False) -> list[BatchRate]:
    """Rates with 95% intervals, for each batch or over the last `expire_days`.

    Audit rows count by the inverse of their chance of being drawn.
    """
    batch = "batch_id" if by_batch else "0"
    period = "true" if by_batch else "exported_at > clock() - expiry()"
    found = state.rows(
        f"""WITH read AS MATERIALIZED (
            SELECT content_hash, queue, route, {batch} AS batch, 1 / coalesce(chance, 1) AS weight
            FROM items SEMI JOIN verdicts USING (review_id) WHERE {period}
            AND (queue != '{AUDIT}' OR chance IS NOT NULL)
            QUALIFY row_number() OVER (PARTITION BY content_hash ORDER BY batch_id) = 1
        ), ruled AS MATERIALIZED (
            FROM read JOIN rulings(present()) USING (content_hash)
        ), trials AS (
            SELECT batch, queue AS measure, 'confirm_' || verdict = queue AS hit, weight FROM ruled
            WHERE queue IN {QUEUES}
            UNION ALL SELECT batch, 'bad_among_passed', verdict = 'bad', weight FROM ruled
            WHERE queue = '{AUDIT}' AND route = '{PASS}'
            UNION ALL SELECT batch, 'bad_overall', verdict = 'bad', weight FROM ruled
            WHERE queue = '{AUDIT}'
            UNION ALL SELECT {batch}, 'answered', answered IS NOT NULL, 1 FROM items
            LEFT JOIN (SELECT DISTINCT review_id, true AS answered FROM verdicts) USING (review_id)
            WHERE queue != 'override' AND {period}
            UNION ALL SELECT batch, 'agreement', a.verdict = b.verdict, 1
            FROM read JOIN votes(present()) AS a USING (content_hash)
            JOIN votes(present()) AS b
                ON a.content_hash = b.content_hash AND a.reviewer < b.reviewer
        )
        SELECT batch, measure, count(*) AS reviews, sum(weight * hit::INT) AS part,
            sum(weight) AS whole, whole ^ 2 / sum(weight ^ 2) AS effective
        FROM trials GROUP BY batch, measure ORDER BY batch, measure"""
    )
    exports = state.rows("SELECT DISTINCT batch_id, exported_at FROM items")
    times = {row["batch_id"]: row["exported_at"] for row in exports}
    result = []
    for row in found:
        low, high = wilson(rate := row["part"] / row["whole"], row["effective"])
        result.append(
            BatchRate(
                batch_id=row["batch"],
                exported_at=times.get(row["batch"]),
                measure=row["measure"],
                reviews=row["reviews"],
                rate=rate,
                low=low,
                high=high,
            )
        )
    return result


def verdicts_by_rule(state: "State") -> dict[str, tuple[int, int]]:
    """Each rule's matches on which a verdict stands, and how many of them are bad."""
    found = state.rows(
        """SELECT name, count(*) AS n, count(*) FILTER (verdict = 'bad') AS bad
        FROM (SELECT DISTINCT content_hash, unnest(matched_rules) AS name FROM items)
        JOIN rulings(present()) USING (content_hash) GROUP BY name"""
    )
    return {row["name"]: (row["n"], row["bad"]) for row in found}


def grounds(state: "State") -> list[dict[str, Any]]:
    """As the dashboard's table."""
    return state.rows(
        """SELECT ground, count(*) AS verdicts,
            count(*) FILTER (latest > clock() - expiry()) AS recent
        FROM rulings(present())
        JOIN (SELECT content_hash, max(received_at) AS latest FROM verdicts GROUP BY ALL)
        USING (content_hash) WHERE verdict = 'bad' GROUP BY ALL ORDER BY verdicts DESC, ground"""
    )


def status(state: "State") -> Status:
    from triage.state import census, votes

    found = {row.measure: row.fields("batch_id", "exported_at", "measure") for row in rates(state)}

    def rate(measure: str) -> Rate:
        nothing = Rate(reviews=0, rate=None, low=None, high=None)
        return Rate(**found[measure]) if measure in found else nothing

    queues = {
        queue: QueueStatus(**backlog.fields(), confirmation=rate(queue))
        for queue, backlog in backlogs(state).items()
    }
    missed, passed = rate("bad_among_passed"), census.Census(state).passed()
    estimate, low, high = (
        None if share is None else round(share * passed)
        for share in (missed.rate, missed.low, missed.high)
    )
    return Status(
        as_of=state.now,
        period_days=state.review.expire_days,
        backlog=sum(queue.backlog for queue in queues.values()),
        queues=queues,
        agreement=rate("agreement"),
        reviewers=reviewers.agreement(state),
        audit=Audit(
            passed=passed,
            bad_among_passed=missed,
            missed_bad_articles=Estimate(estimate=estimate, low=low, high=high),
            bad_overall=rate("bad_overall"),
        ),
        tied=len(votes.ties(state)),
        last_batch=reviews.last(state.workspace, reviews.BATCHES) or None,
    )
