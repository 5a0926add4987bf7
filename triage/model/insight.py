"""What a model has learnt, in forms that people can look at."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Floats
from triage.features import markup, text
from triage.model.head import Head, Scorer, text_table

WORDS_EACH_WAY = 15
CANDIDATES_A_TEXT = 4
LEAST_TEXTS = 3  # that a word must be in, so that the card gives away no single article


def strongest_words(head: Head, texts: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """Among the tokens and pairs of `texts`. A word's weight includes its subwords'."""
    table, found, seen = text_table([head]), dict[int, tuple[float, str]](), Counter[int]()
    for one in texts:
        spelling = text.spell(markup.visible_text(one), head.subwords)
        weights = np.bincount(spelling.owners, table[spelling.buckets, 0], len(spelling))
        order = np.argsort(weights)
        for feature in {*order[:CANDIDATES_A_TEXT], *order[-CANDIDATES_A_TEXT:]}:
            seen[bucket := int(spelling.buckets[feature])] += 1
            if seen[bucket] == LEAST_TEXTS:
                found[bucket] = (float(weights[feature]), spelling.name(feature))
    ranked = [{"word": word, "weight": weight} for weight, word in sorted(found.values())]
    return {
        "good": [one for one in ranked[::-1][:WORDS_EACH_WAY] if one["weight"] > 0],  # type: ignore[operator]
        "bad": [one for one in ranked[:WORDS_EACH_WAY] if one["weight"] < 0],  # type: ignore[operator]
    }


def _articles(head: Head, numbers: dict[str, Floats]) -> pa.Table:
    count, features = len(next(iter(numbers.values()))), head.layout.features
    columns = {
        tables.parsed(name): numbers.get(name, np.full(count, np.nan)) for name in features.numeric
    }
    return pa.table(
        columns
        | dict.fromkeys(["text", *map(tables.carried, features.categorical)], pa.repeat("", count))
    )


def effect(head: Head, name: str, values: Floats) -> Floats:
    """What a numeric column adds to the logit at each value, its crosses aside."""
    own = [names == (name,) for names, _ in head.layout.terms]
    return head.column_table[head.layout.buckets(_articles(head, {name: values}))[:, own]].sum(
        axis=1
    )


def surface(head: Head, xs: Floats, ys: Floats) -> Floats:
    """The scores over a grid of the model's two numeric columns, a row for each of `ys`."""
    grid = dict(zip(head.layout.features.numeric, map(np.ravel, np.meshgrid(xs, ys)), strict=True))
    return Scorer([head]).scores(_articles(head, grid)).reshape(len(ys), len(xs))
