"""The backlog, and what the verdicts say about the model and the reviewers."""

from typing import Any

from triage.model.metrics import wilson
from triage.state.snapshot import State
from triage.tables import AUDIT, CONFIRM_BAD, CONFIRM_GOOD, PASS, QUEUES

Figures = dict[str, Any]


def queues(state: State) -> dict[str, Figures]:
    """Identical copies count once in the backlog, since one review settles them all."""
    found = state.rows(
        """SELECT queue, status, contents, articles, finished_at AS since FROM (
            SELECT queue, status, count(*) AS articles, min(first) >> 40 AS number,
                count(DISTINCT hash(content_hash)) FILTER (status != 'expired') AS contents
            FROM articles('sightings', present())
            WHERE status IN ('waiting', 'handed out', 'expired') GROUP BY ALL
        ) LEFT JOIN runs USING (number)"""
    )
    result = {}
    for queue in QUEUES:
        by_status = {row["status"]: row for row in found if row["queue"] == queue}
        waiting, out, expired = (by_status.get(s, {}) for s in ("waiting", "handed out", "expired"))
        age = (state.now - waiting["since"]).total_seconds() / 86400 if waiting else None
        result[queue] = {
            "backlog": waiting.get("contents", 0),
            "handed_out": out.get("contents", 0),
            "expired": expired.get("articles", 0),
            "oldest_days": age,
            "days_of_work": waiting.get("contents", 0) / state.review.capacity,
        }
    return result


def _rate(part: float, whole: float, rows: float) -> Figures:
    low, high = wilson(part / whole, rows) if whole else (None, None)
    return {"rate": part / whole if whole else None, "low": low, "high": high}


def measures(state: State, by_batch: bool = False) -> list[Figures]:
    """Rates with 95% intervals, for each batch or over the last `expire_days`.

    Audit rows count by the inverse of their chance of being drawn.
    """
    batch = "batch_id" if by_batch else "0"
    period = "true" if by_batch else "exported_at > present() - expiry()"
    found = state.rows(
        f"""WITH read AS MATERIALIZED (
            SELECT content_hash, queue, route, {batch} AS batch, 1 / coalesce(chance, 1) AS weight
            FROM items SEMI JOIN verdicts USING (review_id) WHERE {period}
            QUALIFY row_number() OVER (PARTITION BY content_hash ORDER BY batch_id) = 1
        ), ruled AS MATERIALIZED (
            FROM read JOIN rulings(present()) USING (content_hash)
        ), trials AS (
            SELECT batch, queue AS measure, 'confirm_' || verdict = queue AS hit, weight FROM ruled
            WHERE queue != '{AUDIT}'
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
    return [
        {"batch_id": row["batch"], "exported_at": times.get(row["batch"])}
        | {"measure": row["measure"], "reviews": row["reviews"]}
        | _rate(row["part"], row["whole"], row["effective"])
        for row in found
    ]


def _passed(state: State) -> int:
    [row] = state.rows(
        f"""SELECT count(DISTINCT hash(content_hash)) AS n FROM sightings
        WHERE route = '{PASS}' AND sequence >= horizon(present() - expiry())"""
    )
    return row["n"]


def status(state: State) -> Figures:
    nothing = {"reviews": 0} | _rate(0, 0, 0)
    found = {row["measure"]: {name: row[name] for name in nothing} for row in measures(state)}
    by_queue, missed = queues(state), found.get("bad_among_passed", nothing)
    for queue in (CONFIRM_GOOD, CONFIRM_BAD):
        by_queue[queue]["confirmation"] = found.get(queue, nothing)
    passed = _passed(state)
    estimate = {
        name: None if missed[key] is None else round(missed[key] * passed)
        for name, key in (("estimate", "rate"), ("low", "low"), ("high", "high"))
    }
    return {
        "as_of": state.now,
        "period_days": state.review.expire_days,
        "backlog": sum(figures["backlog"] for figures in by_queue.values()),
        "queues": by_queue,
        "agreement": found.get("agreement", nothing),
        "audit": {
            "passed": passed,
            "bad_among_passed": missed,
            "missed_bad_articles": estimate,
            "bad_overall": found.get("bad_overall", nothing),
        },
    }
