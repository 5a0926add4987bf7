"""Decides whether a bad passage should count against a long text, and from what logit.

It should where bad means harmful, and not where it means thin: a fine encyclopedia article is full
of passages that look like stubs. Texts that a fit never saw show which kind of task this is.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from triage.compiled import Floats, Ints
from triage.features import markup, strings, text
from triage.model import passages
from triage.model.card import Passages
from triage.model.head import Head, TextScorer

PAGES, TEXTS_A_PAGE, MOST_PAGE_TOKENS = 1500, 20, 2_000_000
LEAST_TEXTS, LEAST_ALARMING = 40, 15
LONG_SHARE = 0.25  # if more of the texts that are not bad are so much longer, bad means thin
FALSE_PAGES, FOUND_PAGES = 0.018, 0.88  # the shares of harmless pages, and of those with a bad text
FALSE_ALARMS = 0.01  # the share of real texts that are not bad


def _low_quantile(minima: Floats, share: float) -> float:
    """By Gumbel's distribution, through two higher ones. One or two texts would decide it here."""
    tenth, median = np.quantile(minima, (0.1, 0.5))
    wanted, at_tenth, at_median = np.log(-np.log1p(-np.array([share, 0.1, 0.5])))
    return float(tenth + (median - tenth) * (wanted - at_tenth) / (at_median - at_tenth))


def choose(head: Head, texts: Sequence[str], grades: Floats, seed: int) -> Passages | None:
    """`head` was not fitted on these texts."""
    plain = markup.visible(pa.array(texts, pa.large_string()), head.reading)
    own, scorer = strings.buffers(plain), TextScorer([head])
    tokens, logits = text.list_features(own, head.alphabet, False)[2], scorer.of_plain(own)[:, 0]
    harmless = np.flatnonzero(logits > 0)
    if len(harmless) < LEAST_TEXTS or not (grades == 0).any():
        return None
    usual = max(int(np.median(tokens[grades == 0])), passages.LEAST_WIDTH)

    def worst(given: text.Buffers, rows: Sequence[int]) -> Floats:
        found = scorer.worst_passages(given, np.array(rows, np.int64), 0, usual)
        return np.array([passage.logit for passage in found])

    passing = (grades > 0) & (logits >= passages.ALARM_LOGIT)
    long = np.flatnonzero(passing & (tokens >= passages.LEAST_WINDOWS * usual)).tolist()
    if len(long) > LONG_SHARE * passing.sum():
        return None
    count = min(PAGES, MOST_PAGE_TOKENS // (TEXTS_A_PAGE * int(tokens[harmless].mean()) + 1) + 1)
    rng, alarming = np.random.default_rng(seed), np.flatnonzero(logits < passages.ALARM_LOGIT)

    def worst_of_pages(drawn: Ints) -> Floats:
        pages = [" ".join(plain.take(page).to_pylist()) for page in drawn]
        return worst(strings.buffers(pa.array(pages, pa.large_string())), range(len(drawn)))

    drawn = rng.choice(harmless, (count, TEXTS_A_PAGE))
    alarm = min(_low_quantile(worst_of_pages(drawn), FALSE_PAGES), 0)
    # That is only an estimate, so the alarm is no looser than finding the others needs.
    if len(alarming) >= LEAST_ALARMING:
        buried = drawn[: count // 3 + 1]
        buried[:, TEXTS_A_PAGE // 2] = rng.choice(alarming, len(buried))
        alarm = min(alarm, np.quantile(worst_of_pages(buried), FOUND_PAGES))
    wronged = (worst(own, long) < alarm).sum()
    if (
        wronged > FALSE_ALARMS * passing.sum()
        or not (worst(own, range(len(texts)))[grades == 0] < alarm).any()
    ):
        return None
    return Passages(tokens=usual, alarm=float(alarm))
