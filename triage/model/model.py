"""A model as it is kept: the weights, the card, and what it was trained and judged on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triage.compiled import Bytes, Codes, Hashes
from triage.model.card import Card
from triage.model.head import Head
from triage.routing.goals import Validation

# One row for each training row, with hashes in place of its text and id.
LABELS = pa.schema(
    [
        ("key", pa.uint64()),  # of the content
        ("id_key", pa.uint64()),
        ("grade", pa.float64()),
        ("weight", pa.float64()),  # at the live shares; 0 if the row only fitted weights
        ("score", pa.float64()),  # by a fit that never saw the row; NaN if there was none
    ]
)


@dataclass(frozen=True, eq=False)
class Model:
    head: Head
    card: Card
    labels: pa.Table
    vocabulary: Codes  # the tokens of a sample of its training texts
    signatures: Bytes  # of those texts, which show the families of near copies that are usual

    @property
    def id(self) -> str:
        return self.card.model_id

    @property
    def trained_on(self) -> Hashes:
        return self.labels["key"].to_numpy()

    def validation(self) -> Validation:
        return validation_rows(self.labels)


def validation_rows(labels: pa.Table) -> Validation:
    """The rows of a table of LABELS that judge the model."""
    scores, grades, weights = (labels[name].to_numpy() for name in ("score", "grade", "weight"))
    judged = ~np.isnan(scores)
    return Validation(scores[judged], grades[judged], weights[judged])
