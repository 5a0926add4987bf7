"""What is measured of each run and of the reviews, and when it is an alert.

Each limit is an effect size plus an allowance for chance. A significance test alone would fire on
every large day, since validation scores are spread a little differently from the saved model's.
"""

from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import median

import numpy as np
import pyarrow as pa

from triage.compiled import Floats, Ints
from triage.model.model import Model
from triage.records import Record
from triage.settings import Review
from triage.state.reviewers import Reviewer
from triage.state.status import BatchRate
from triage.tables import HISTOGRAM_BINS, QUEUES
from triage.workspace.summary import BusyAuthor, Counts, Measure, RunSummary, Wave

RECENT_RUNS, LEAST_RUNS = 14, 3
LONGEST_NAME = 200
LEAST_REVIEWS, EARLIER_REVIEWS = 20, 5000
MESSAGES = {
    "score_shift": "The scores moved by {value:.2f} from the validation rows' (limit {limit:.2f}).",
    "unknown_words": "{value:.0%} of the words are new to the model (limit {limit:.0%}).",
    "volume": "Volume jumped to {value:,.0f} articles in one run (limit {limit:,.0f}).",
    "rejected_share": "{value:.1%} of the rows were rejected (limit {limit:.1%}).",
    "id_collisions": "{value:,.0f} of the files have another file's ids with other texts, so they "
    "hide its articles. If they are different articles, add a column to input.id.",
    "flood": "One author has {value:,.0f} articles in one run.",
    "wave": "A wave of {value:,.0f} near copies has come. A few of them join the next batch.",
    "confirm_good_rate": "Reviewers confirm only {value:.0%} of confirm_good (limit {limit:.0%}).",
    "confirm_bad_rate": "Reviewers confirm only {value:.0%} of confirm_bad (limit {limit:.0%}).",
    "reviewer_agreement": "A reviewer agrees with the others only {value:.0%} of the time, where "
    "they agree {limit:.0%} among themselves.",
    "backlog_days": "The backlog is {value:,.1f} days of work; articles expire after {limit:g}.",
}
# Not of any one run.
LASTING = ("backlog_days", "confirm_good_rate", "confirm_bad_rate", "reviewer_agreement")


class Alert(Record):
    """Something that an operator should look at. Only a measure's has figures."""

    run_id: str | None = None
    measure: str
    value: float | None = None
    limit: float | None = None
    alert: bool = True
    message: str


def raised(measure: Measure, run_id: str) -> Alert:
    message = MESSAGES[measure.measure].format(**measure.plain())
    return Alert(**measure.fields(), run_id=run_id, message=message)


def of_incidents(authors: Sequence[BusyAuthor], waves: Sequence[Wave]) -> list[Measure]:
    """Of the largest of each."""
    sizes = {
        "flood": [one.articles for one in authors if one.flooding],
        "wave": [one.articles for one in waves],
    }
    return [_above(name, max(own), 0) for name, own in sizes.items() if own]


def of_reviewers(reviewers: Sequence[Reviewer]) -> list[Measure]:
    """Of the worst who stands out, or else of the worst. The others' agreement is the limit."""
    judged = [
        (not r.stands_out, r.rate, r.others)
        for r in reviewers
        if r.rate is not None and r.others is not None
    ]
    return [
        Measure(measure="reviewer_agreement", value=rate, limit=others, alert=not is_usual)
        for is_usual, rate, others in sorted(judged)[:1]
    ]


def with_culprits(alert: Alert, run: RunSummary, reviewers: Sequence[str]) -> Alert:
    """The dashboard's tables name no author and no article, so the run's summary does.
    `reviewers` are those who stand out."""
    floods = [
        f"{one.flooding[:LONGEST_NAME]!r} ({one.articles:,})" for one in run.authors if one.flooding
    ]
    waves = [f"{one.ids[0][:LONGEST_NAME]!r} ({one.articles:,})" for one in run.waves]
    advice = {
        "flood": floods
        and f"Flooding: {', '.join(floods)}. See `triage find --where {run.author}=NAME`.",
        "wave": waves and f"See `triage find --like ID`, with {', '.join(waves)}.",
        "reviewer_agreement": f"For {', '.join(map(repr, reviewers))}, see "
        "`triage review export FILE --recheck` with that name.",
    }.get(alert.measure)
    return alert.changed(message=f"{alert.message} {advice}") if advice else alert


def _above(name: str, value: float, limit: float | None) -> Measure:
    return Measure(
        measure=name, value=value, limit=limit, alert=limit is not None and value > limit
    )


def _drift(histogram: Ints, unknown: Floats, model: Model) -> Iterator[Measure]:
    (scores, _, weights), scored = model.validation(), histogram.sum()
    expected = np.histogram(scores, HISTOGRAM_BINS, (0, 1), weights=weights)[0] / weights.sum()
    # The Kolmogorov-Smirnov distance, and its critical value at 1%.
    distance = abs(np.cumsum(histogram / scored - expected)).max()
    chance = 1.63 * sqrt(1 / scored + (weights**2).sum() / weights.sum() ** 2)
    yield _above("score_shift", float(distance), 0.2 + chance)
    usual, (total, texts) = model.card.unknown_words, unknown.tolist()
    if usual is not None and texts:
        yield _above(
            "unknown_words", total / texts, usual + (1 - usual) * (0.25 + 0.7 / sqrt(texts))
        )


def of_run(
    run: Counts, histogram: Ints, unknown: Floats, model: Model | None, ledger: pa.Table
) -> list[Measure]:
    """`unknown` is the sum of the sampled texts' shares of unknown words, and their number."""
    measures = list(_drift(histogram, unknown, model)) if run.scored and model else []
    earlier = ledger.select(["rows", "scored", "rejected", "is_revision"])[-200:].to_pylist()
    recent = [one for one in earlier if one["scored"] and not one["is_revision"]][-RECENT_RUNS:]
    volumes = [one["scored"] for one in recent]
    most = max(3 * median(volumes), 1.5 * max(volumes), 100) if len(volumes) >= LEAST_RUNS else None
    measures.append(_above("volume", run.scored, most))
    if run.rows:
        usual = median([one["rejected"] / one["rows"] for one in recent] or [0])
        limit = usual + 0.05 + 3 * sqrt(max(usual, 0.02) / run.rows)
        measures.append(_above("rejected_share", run.rejected / run.rows, limit))
    return measures


def of_collisions(files: int) -> list[Measure]:
    return [_above("id_collisions", files, 0)] if files else []


def _pooled(batches: list[BatchRate], enough: int) -> tuple[float, int]:
    """Take batches off the end until they hold `enough` reviews. Their rate, and that number."""
    confirmed, count = 0.0, 0
    while batches and count < enough:
        batch = batches.pop()
        confirmed, count = confirmed + (batch.rate or 0) * batch.reviews, count + batch.reviews
    return confirmed / max(count, 1), count


def of_reviews(
    days_of_work: float | None, rates: Sequence[BatchRate], review: Review
) -> list[Measure]:
    """`days_of_work` is None if the backlog has not been counted."""
    measures = (
        [] if days_of_work is None else [_above("backlog_days", days_of_work, review.expire_days)]
    )
    for queue in QUEUES:
        batches = [row for row in rates if row.measure == queue]
        rate, count = _pooled(batches, LEAST_REVIEWS)
        before, earlier = _pooled(batches, EARLIER_REVIEWS)
        if earlier >= LEAST_REVIEWS:
            error = sqrt(max(before * (1 - before), 0.05) * (1 / count + 1 / earlier))
            limit = before - 0.1 - 2 * error
            measures.append(
                Measure(measure=f"{queue}_rate", value=rate, limit=limit, alert=rate < limit)
            )
    return measures
