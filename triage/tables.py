"""Every table that the product writes, declared once. docs/tables.md is generated from here."""

from collections.abc import Iterable

import pyarrow as pa

CONFIRM_GOOD, CONFIRM_BAD, PASS = ROUTES = ("confirm_good", "confirm_bad", "pass")
QUEUES = (CONFIRM_GOOD, CONFIRM_BAD)
# With the queues, where a batch's row may be from. A search or a wave makes it `found`.
AUDIT, OVERRIDE, FOUND, LABEL = "audit", "override", "found", "label"
SUSPECT_ROWS = "held"  # the table of a run that keeps the text of suspects; see state/suspects.py

UNSCORED = "unscored"  # the table of a run with the sightings that have no score
REJECTED_ROUTE = "rejected"  # in place of a route, as is "recalled" in state/retention.py
TEXT, COUNT, NUMBER, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
NAMES = pa.list_(TEXT)
TIME = pa.timestamp("us", "UTC")


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"meaning": meaning})


ARTICLE_ID = column("article_id", TEXT, "The id as received, or else the content hash")
CONTENT_HASH = column(
    "content_hash", TEXT, "BLAKE2b-128 of the text, or of the feature columns if there is none"
)
SCORE = column(
    "score", NUMBER, "The expected grade, from 0 (bad) to 1 (good); null without a model"
)
RUN_ID = column("run_id", TEXT, "The run; ids sort in the order of the runs")
MODEL_ID = column("model_id", TEXT, "The model that gave the score, or null")
CATEGORY = column("category", TEXT, "The strongest category that passes its threshold, or null")
SOURCE = column("source", TEXT, "The file that the row came from")
ROW = column("row", COUNT, "Its number there, from 1, as a spreadsheet or an editor would show it")
RECEIVED = column("text", TEXT, "The text as received; several columns are joined by a blank line")

SCORES = pa.schema(
    [
        ARTICLE_ID,
        CONTENT_HASH,
        SCORE,
        column("route", TEXT, "`confirm_good`, `confirm_bad` or `pass`"),
        RUN_ID,
        MODEL_ID,
        CATEGORY,
        column("category_scores", pa.map_(TEXT, NUMBER), "Each category's chance"),
        SOURCE,
        ROW,
        column("updated", TIME, "The `input.updated` column, if one is set"),
        column("sequence", COUNT, "Orders all rows of the workspace by run, file and row"),
        column("rules", NAMES, "The rules that matched"),
    ]
)
# What the state needs to know of a row.
SIGHTINGS = pa.schema(
    SCORES.field(name)
    for name in ("article_id", "content_hash", "score", "route", "model_id", "updated", "sequence")
)
QUEUE = pa.schema(
    [
        *SCORES,
        column(
            "priority", NUMBER, "Highest first: the chance of being right, or more for a rule's"
        ),
        column("sent_by_rule", TEXT, "The rule that sent it here, or null if its score did"),
        RECEIVED,
    ]
)
SAMPLE = pa.schema(
    [
        *SCORES,
        column("draw", NUMBER, "A seeded random number from 0 to 1, the same for identical copies"),
        column("chance", NUMBER, "The sample holds every content of the run with a draw below it"),
        RECEIVED,
    ]
)
REJECTED = pa.schema(
    [
        SOURCE,
        ROW,
        column("reason", TEXT, "One of a few fixed phrases, for counting"),
        column("detail", TEXT, "What exactly is wrong; never the article's text"),
        column("article_id", TEXT, "The id, if it could be read"),
        RUN_ID,
    ]
)
QUEUE_TABLES = {queue: f"queues/{queue}" for queue in QUEUES}
RUN_TABLES = {
    "scores": SCORES,
    **dict.fromkeys(QUEUE_TABLES.values(), QUEUE),
    AUDIT: SAMPLE,
    SUSPECT_ROWS: pa.schema([*SCORES, RECEIVED]),
    "rejected": REJECTED,
}

TEXT_TABLES = (SUSPECT_ROWS, *QUEUE_TABLES.values(), AUDIT)

HISTOGRAM_BINS = 100
RUN_FIGURES = [
    RUN_ID,
    column("started_at", TIME, "When the run began"),
    column("finished_at", TIME, "When it was committed"),
    column("seconds", NUMBER, "How long it took"),
    MODEL_ID,
    column("low", NUMBER, "The lower threshold that it used"),
    column("high", NUMBER, "The upper threshold that it used"),
    column("rows", COUNT, "Rows that came in: `scored` + `rejected` + `unchanged`"),
    column("scored", COUNT, "Rows in `scores`"),
    column(CONFIRM_GOOD, COUNT, "Of those, queued as good"),
    column(CONFIRM_BAD, COUNT, "Queued as bad"),
    column(PASS, COUNT, "Passed"),
    column("rejected", COUNT, "Rows in `rejected`"),
    column("unchanged", COUNT, "Rows skipped because their id and content were current"),
    column("rejected_by_reason", pa.map_(TEXT, COUNT), "The rejected rows, by reason"),
]
_KEY = pa.uint64()
READ_FILE = pa.struct(
    dict.fromkeys(["path", "stamp", "digest", "name"], TEXT)
    | {"rows": COUNT, "fingerprint": _KEY, "id_fingerprint": _KEY, "sample": TEXT}
    | {"open_row": COUNT, "open_id": _KEY, "is_unfinished": FLAG, "trail": pa.list_(COUNT)}
)
# A run's permanent summary, run.json.
SUMMARY = pa.schema(
    [
        *RUN_FIGURES,
        ("files", pa.list_(READ_FILE)),
        ("reread", pa.list_(pa.list_(COUNT))),
        ("retracted", pa.list_(COUNT)),
        ("places", pa.list_(COUNT)),
        (UNSCORED, COUNT),
        ("input", TEXT),
        ("author", TEXT),
        ("is_revision", FLAG),
        ("is_catching_up", FLAG),
        (
            "rules",
            pa.list_(
                pa.struct(dict.fromkeys(["name", "action", "digest"], TEXT) | {"matched": COUNT})
            ),
        ),
        ("authors", pa.list_(pa.struct({"key": _KEY, "articles": COUNT, "flooding": TEXT}))),
        (
            "waves",
            pa.list_(
                pa.struct({"signature": TEXT, "articles": COUNT, "ids": NAMES, "contents": NAMES})
            ),
        ),
        ("left_out", pa.list_(pa.struct(dict.fromkeys(["path", "reason"], TEXT)))),
        ("histogram", pa.list_(COUNT)),
        (SUSPECT_ROWS, COUNT),
        (
            "breakdown",
            pa.list_(
                pa.struct(dict.fromkeys(["dimension", "value", "route"], TEXT) | {"count": COUNT})
            ),
        ),
        (
            "drift",
            pa.list_(pa.struct({"measure": TEXT, "value": NUMBER, "limit": NUMBER, "alert": FLAG})),
        ),
    ]
)

REVIEW_ID = column("review_id", TEXT, "One article, handed to one reviewer once")
SEEN_THROUGH = column(
    "seen_through", COUNT, "The workspace's last `sequence` when it was handed out or overridden"
)
HANDED_FROM = column("queue", TEXT, "`confirm_good`, `confirm_bad`, `audit`, `found` or `label`")
BATCH = pa.schema(
    [
        REVIEW_ID,
        column("batch_id", COUNT, "The batch's number"),
        column("exported_at", TIME, "When it was handed out"),
        column("export_file", TEXT, "The file that the export was asked to write"),
        column("assigned", TEXT, "The reviewer whose file it went into, if the batch was split"),
        ARTICLE_ID,
        CONTENT_HASH,
        column(
            "queue",
            TEXT,
            "A queue, `audit`, `found`, `label`, or `override` for a text filed by an override",
        ),
        SCORES.field("route"),
        SCORE,
        RUN_ID,
        MODEL_ID,
        CATEGORY,
        column("chance", NUMBER, "For an audit row, the chance that it had of being drawn"),
        column("reasons", TEXT, "What pushed the score most"),
        RECEIVED,
        SEEN_THROUGH,
        column(
            "highlights",
            pa.list_(pa.struct({"start": COUNT, "end": COUNT})),
            "Where the reasons' phrases are in the text, in characters",
        ),
        column("matched_rules", NAMES, "The rules that it matched"),
        column("identical_copies", COUNT, "The articles that have had this content, itself too"),
        column("earlier_hash", TEXT, "For an edit, the content that the article had before"),
        column("earlier_sequence", COUNT, "A row of that content"),
    ]
)
VERDICTS = pa.schema(
    [
        column("sequence", COUNT, "Orders all verdicts"),
        column("received_at", TIME, "When it was imported or given"),
        column("saved_at", TIME, "When its file was last saved, or the review page took it"),
        REVIEW_ID,
        ARTICLE_ID,
        CONTENT_HASH,
        HANDED_FROM,
        column("verdict", TEXT, "`good`, `ordinary` or `bad`"),
        column("reviewer", TEXT, "Who gave it"),
        column("override", FLAG, "Whether it came from `triage review override`"),
        column("reason", TEXT, "An override's reason"),
        column("overturned", TEXT, "The verdict that stood before an override"),
        column("route", TEXT, "Where its score had sent the article"),
        column("unsigned", FLAG, "Whether the row named no reviewer"),
        SEEN_THROUGH,
        column("ground", TEXT, "With `bad`, one of `review.grounds`, or null"),
        column("note", TEXT, "The reviewer's own words, or null"),
    ]
)
# All that each returned file said, news or not.
RETURNS = pa.schema({"reading": COUNT, "file": TEXT, "review_id": TEXT, "verdict": TEXT})
ERASED = pa.schema([column("erased_at", TIME, "When it was erased"), ARTICLE_ID, CONTENT_HASH])

# A queue's order. The id comes last so that a rerun gives reviewers the same one.
HEAD_FIRST = [("priority", "descending"), ("article_id", "ascending")]

_OUR_NAMES = frozenset(
    {*QUEUE.names, *SAMPLE.names, *BATCH.names, "verdict", "reviewer", SUSPECT_ROWS}
)
_PARSED = "number:"


def carried(name: str) -> str:
    """What a column of the user's is called in our tables, where it holds the cells as text."""
    taken = name.casefold() in _OUR_NAMES or is_parsed(name.casefold())
    return f"input_{name}" if taken else name


def parsed(name: str) -> str:
    """The column that holds the numbers which a numeric column's cells were read as."""
    return _PARSED + name


def is_parsed(name: str) -> bool:
    return name.startswith(_PARSED)


def is_users(name: str) -> bool:
    """Whether a column of one of our tables is a `carried` or a `parsed` one."""
    return name not in _OUR_NAMES


def with_users(schema: pa.Schema, names: Iterable[str]) -> pa.Schema:
    """Add `carried` and `parsed` columns. Their types do not depend on the input's format."""
    added = ((name, NUMBER if is_parsed(name) else TEXT) for name in dict.fromkeys(names))
    return pa.schema([*schema, *added])


def upgraded(table: pa.Table) -> pa.Table:
    """In format 1, a column of the user's could be called `rules`."""
    is_theirs = "rules" in table.column_names and table["rules"].type == TEXT
    return table.rename_columns({"rules": carried("rules")}) if is_theirs else table
