"""A model's card: what it was trained on, what was chosen, and how well it does.

It is stored as card.json, so a new field needs a default for the cards that lack it.
"""

from datetime import datetime
from typing import Annotated

from triage.features.alphabet import Reading
from triage.model.span import WHOLE, Span
from triage.records import AS_PASS, FileRecord, Record
from triage.settings import Features


class QueueFigures(Record):
    share: float | None
    precision: float | None
    recall: float | None


class PassFigures(Record):
    """The share that passes: of all rows, and of each grade's."""

    share: float | None
    of_good: float | None
    of_ordinary: float | None
    of_bad: float | None


class Figures(Record):
    """A figure that the rows cannot give is None."""

    rows: int
    log_loss: float
    roc_auc: float | None  # the highest grade against the lowest
    average_precision_good: float | None
    average_precision_bad: float | None
    accuracy: float | None = None  # these two of the grade nearest to each score
    macro_f1: float | None = None
    calibration_error: float
    low: float
    high: float
    confirm_good: QueueFigures
    confirm_bad: QueueFigures
    passed: Annotated[PassFigures, AS_PASS]


class Calibration(Record):
    slope: float
    offset: float


class Trial(Record):
    c: float
    resampling: str
    log_loss: float


class EpochLoss(Record):
    epoch: int
    training: float
    validation: float


class Choices(Record):
    """What training tried, and what it chose."""

    solver: str
    c: float
    resampling: str
    seed: int
    subwords: bool
    validation_folds: int
    calibration: Calibration
    tried: list[Trial]
    epochs: int
    losses: list[EpochLoss]


class Word(Record):
    word: str
    weight: float


class AlarmingWord(Record):
    word: str
    rows: int  # harmless ones that hold it
    rate: float  # at which they are flagged
    interval: tuple[float, float]


class FalseAlarms(Record):
    """Harmless rows that score below `threshold`, and the words that go with that."""

    threshold: float
    rows: int  # harmless ones that were looked at
    rate: float
    words: list[AlarmingWord]


class LiveAndNew(Record):
    live: float | None
    new: float | None
    interval: tuple[float, float] | None = None  # of `new` less `live`, at 95%


class Comparison(Record):
    """A new model against the live one, on rows that neither trained on."""

    against: str
    rows: int
    log_loss: LiveAndNew | None = None
    average_precision_bad: LiveAndNew | None = None
    average_precision_good: LiveAndNew | None = None
    queue_shares: dict[str, LiveAndNew] = {}
    worse: str | None  # the reason to keep the new model aside


class Passages(Record):
    """How a long text's worst passage limits its score. See model/passages.py."""

    tokens: int  # of the usual bad text
    alarm: float  # the passage's logit that makes the score 0.1


class StoredHead(Record):
    """The parts of a `Head` that are not arrays."""

    bias: float
    softness: float
    has_text: bool
    subwords: bool
    reading: Reading = Reading.LITERAL
    passages: Passages | None = None
    span: Span = WHOLE
    features: Features
    edges: dict[str, dict[str, list[float]]]


class Card(Record):
    format: int | None = None  # once saved
    model_id: str
    fingerprint: str  # of the weights
    trained_at: datetime
    labels: dict[str, int]  # rows, by grade
    from_verdicts: int
    corrected: int = 0  # rows of the files, by `triage labels check`
    skipped: dict[str, int]  # rows, by reason
    text_columns: list[str]
    live_shares: dict[str, float]
    training: Choices
    words: dict[str, list[Word]]  # the strongest towards good, and towards bad
    unknown_words: float | None  # their usual share of a text
    points: list[list[float]]  # rows to draw on a decision boundary
    validation: Figures
    false_alarms: FalseAlarms | None = None

    # What a scheduled run compares, to tell whether a training is due.
    files: list[FileRecord]
    settings: str | None  # a digest
    last_verdicts: int  # the number of the last file of verdicts that it knew

    comparison: Comparison | None = None
    kept_aside: str | None = None  # why it did not go live

    # Of a category's model. Its "good" means in the category.
    category: str = ""
    threshold: float = 0.5

    # Once saved.
    head: StoredHead | None = None
    files_checksum: str | None = None
    checksum: str | None = None

    @property
    def is_from_verdicts_alone(self) -> bool:
        return self.from_verdicts == sum(self.labels.values())
