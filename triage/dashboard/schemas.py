"""The dashboard's tables. None holds an article's text or id."""

import pyarrow as pa

from triage.tables import COUNT, FLAG, NUMBER, RUN_FIGURES, RUN_ID, TEXT, TIME, column

TABLES = {
    "runs": pa.schema(
        [*RUN_FIGURES, column("files_left_out", COUNT, "Files that it could not use")]
    ),
    "score_histogram": pa.schema(
        [
            RUN_ID,
            column(
                "bin_low",
                NUMBER,
                "The bin's lower edge; there are 100, and empty ones are left out",
            ),
            column("bin_high", NUMBER, "Its upper edge"),
            column("count", COUNT, "The run's scores in the bin"),
        ]
    ),
    "breakdown": pa.schema(
        [
            RUN_ID,
            column("dimension", TEXT, "`category`, or the column that `dashboard.by` names"),
            column("value", TEXT, "Its value, or null; past a run's 100 commonest, `(other)`"),
            column("route", TEXT, "`confirm_good`, `confirm_bad` or `pass`"),
            column("count", COUNT, "The run's rows with that value and route"),
        ]
    ),
    "queues": pa.schema(
        [
            column("queue", TEXT, "`confirm_good` or `confirm_bad`"),
            column("as_of", TIME, "When it was counted"),
            column("backlog", COUNT, "Distinct contents that wait to be handed out"),
            column("handed_out", COUNT, "Distinct contents that reviewers hold"),
            column("expired", COUNT, "Articles that expired unread, over the runs that are kept"),
            column("oldest_days", NUMBER, "The age of the oldest that waits"),
            column("days_of_work", NUMBER, "`backlog` over `review.capacity`"),
            column("exact", FLAG, "Always true: no figure is an estimate"),
        ]
    ),
    "reviews": pa.schema(
        [
            column("batch_id", COUNT, "The batch"),
            column("exported_at", TIME, "When it was handed out"),
            column(
                "measure",
                TEXT,
                "`answered`; `confirm_good` or `confirm_bad` (confirmation rates); `agreement`; "
                "`bad_among_passed` or `bad_overall` (audit estimates)",
            ),
            column("reviews", COUNT, "The items, verdicts or pairs of verdicts behind the rate"),
            column("rate", NUMBER, "From 0 to 1"),
            column("low", NUMBER, "The lower end of its 95% interval"),
            column("high", NUMBER, "The upper end"),
        ]
    ),
    "reviewers": pa.schema(
        [
            column("reviewer", TEXT, "Each who has voted in the last `review.expire_days`"),
            column("verdicts", COUNT, "Their verdicts in that time"),
            column("reviews", COUNT, "Those on articles that another reviewer read too"),
            column("rate", NUMBER, "How often the two agreed"),
            column("low", NUMBER, "The lower end of its 95% interval"),
            column("high", NUMBER, "The upper end"),
            column("others", NUMBER, "How often the others agree among themselves"),
            column("stands_out", FLAG, "Whether the gap is beyond chance"),
        ]
    ),
    "grounds": pa.schema(
        [
            column("ground", TEXT, "One of `review.grounds`, or null where none was named"),
            column("verdicts", COUNT, "The contents on which `bad` stands for it"),
            column("recent", COUNT, "Those that were judged in the last `review.expire_days`"),
        ]
    ),
    "rules": pa.schema(
        [
            column("rule", TEXT, "Each rule of the last run, in their order"),
            column("action", TEXT, "`review`, `pass` or `count`"),
            column("matched_last_run", COUNT, "The articles that it matched in the last run"),
            column("matched", COUNT, "The same, in all runs"),
            column("reviews", COUNT, "Its matches on which a verdict stands"),
            column("rate", NUMBER, "The share of them that are bad, or for `pass` are not"),
            column("low", NUMBER, "The lower end of its 95% interval"),
            column("high", NUMBER, "The upper end"),
        ]
    ),
    "models": pa.schema(
        [
            column("model_id", TEXT, "Ids sort in the order of training"),
            column("trained_at", TIME, "When it was trained"),
            column("live", FLAG, "Whether it scores now"),
            column("pinned", FLAG, "Whether a rollback holds it in place"),
            column("kept_aside", TEXT, "Why it did not go live when it was trained, or null"),
            column("labels", COUNT, "Its training rows"),
            column("log_loss", NUMBER, "On its validation rows, as are the rest"),
            column("roc_auc", NUMBER, "Good against bad"),
            column("average_precision_good", NUMBER, "Of finding the good"),
            column("average_precision_bad", NUMBER, "Of finding the bad"),
            column("calibration_error", NUMBER, "In ten bins of equal width"),
        ]
    ),
    "drift": pa.schema(
        [
            RUN_ID,
            column("measure", TEXT, "See the alerts in operations.md"),
            column("value", NUMBER, "What was measured"),
            column("limit", NUMBER, "Where it raises an alert, or null if it cannot yet"),
            column("alert", FLAG, "Whether it passed the limit"),
        ]
    ),
}
