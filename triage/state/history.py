"""All that happened to one article."""

from typing import Any

from triage.state.snapshot import State


def history(state: State, article_id: str) -> dict[str, Any]:
    current = state.article(article_id)
    ours = "content_hash IN (SELECT content_hash FROM theirs)"
    queries = [
        """SELECT 'scored' AS event, finished_at AS at, content_hash, run_id, model_id, score, route
        FROM theirs JOIN runs ON number = sequence >> 40 ORDER BY sequence""",
        f"""SELECT 'handed out' AS event, exported_at AS at, content_hash, article_id, batch_id,
            review_id, queue, assigned
        FROM items WHERE {ours} AND queue != 'override' ORDER BY batch_id, review_id""",
        f"""SELECT if(override, 'override', 'verdict') AS event, received_at AS at, content_hash,
            article_id, review_id, verdict, reviewer, reason, overturned
        FROM verdicts WHERE {ours} ORDER BY sequence""",
        """SELECT 'expired' AS event, finished_at + expiry() AS at, content_hash
        FROM chosen JOIN runs ON number = first >> 40 WHERE status = 'expired'""",
        """SELECT DISTINCT 'erased' AS event, erased_at AS at
        FROM erased SEMI JOIN chosen USING (article_id)""",
    ]
    events = sorted(
        (row for query in queries for row in state.rows(query)), key=lambda row: row["at"]
    )
    shown = ("article_id", "content_hash", "decision", "status", "queue", "verdict")
    return {name: current[name] for name in shown} | {"events": events}
