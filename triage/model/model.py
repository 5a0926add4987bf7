"""A model as it is kept: the weights, the card, and what it was trained and judged on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from triage.compiled import Codes, Floats, Hashes
from triage.model.head import Head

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
    card: dict[str, Any]
    labels: pa.Table
    vocabulary: Codes  # the tokens of a sample of its training texts

    @property
    def id(self) -> str:
        return self.card["model_id"]

    @property
    def trained_on(self) -> Hashes:
        return self.labels["key"].to_numpy()

    def validation(self) -> tuple[Floats, Floats, Floats]:
        """The scores, grades and weights of the rows that judge the model."""
        scores, grades, weights = (self.labels[n].to_numpy() for n in ("score", "grade", "weight"))
        judged = ~np.isnan(scores)
        return scores[judged], grades[judged], weights[judged]
