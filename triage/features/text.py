"""The tokeniser's kernels, applied to Arrow columns."""

import threading
from collections.abc import Iterator

import numpy as np

from triage.compiled import Bytes, Codes, Flags, Floats, Ints, Singles
from triage.features import alphabet, signatures, summing, tokeniser
from triage.features.alphabet import Alphabet, Reading
from triage.features.scratch import Scratch, scratch_for
from triage.features.summing import Memo

Buffers = tuple[Bytes, Ints]
LENGTH_BINS = 64
UNSIGNED = signatures.blank(0)


def of_one(text: str) -> Buffers:
    data = text.encode(errors="surrogatepass")
    return np.frombuffer(data, np.uint8), np.array([0, len(data)], np.int64)


def length_bins(tokens: Ints) -> Ints:
    """Two bins to each doubling of the number of tokens."""
    return np.frexp((tokens + 1.0) ** 2)[1] - 1


def listed(
    texts: Buffers, tables: Alphabet, subwords: bool, scratch: Scratch
) -> tuple[Codes, Ints]:
    data, offsets = texts
    sizes = np.empty((len(offsets) - 1, 4), np.int64)
    # A byte gives at most a token, a pair, an extra and six subwords. Untouched room costs nothing.
    out = np.empty((offsets[-1] - offsets[0] + len(sizes)) * (9 if subwords else 3), np.uint32)
    tokeniser.list_features(data, offsets, tables, scratch, subwords, out, sizes)
    return out[: sizes[:, 3].sum()], sizes


def list_features(texts: Buffers, tables: Alphabet, subwords: bool) -> tuple[Codes, Ints, Ints]:
    """All the texts' buckets in a row, how many each text has, and each text's tokens."""
    buckets, sizes = listed(texts, tables, subwords, scratch_for(texts[1]))
    return buckets, sizes[:, 3], sizes[:, 0]


def hashed_words(words: Buffers, reading: Reading) -> Codes:
    """See `tokeniser.hash_words`."""
    out = np.empty((3, len(words[1]) - 1), np.uint32)
    tokeniser.hash_words(*words, alphabet.load(reading), scratch_for(words[1]), out)
    return out


class WeightTable:
    """Sums the rows of a table, one row for each bucket, over each text's features."""

    def __init__(self, table: Singles, tables: Alphabet) -> None:
        self._table, self._alphabet = table, tables
        self._thread = threading.local()

    def _memo(self) -> Memo:
        if not hasattr(self._thread, "memo"):
            slots = 1 << summing.MEMO_BITS
            sums = np.zeros((slots, self._table.shape[1]), np.float32)
            self._thread.memo = Memo(np.zeros(slots, np.uint64), sums)
        return self._thread.memo

    def sum(
        self, texts: Buffers, skipped: Flags | None = None, signed: Bytes = UNSIGNED
    ) -> tuple[Singles, Ints]:
        """Each text's sums, and its number of tokens. Its signature goes to a row of `signed`."""
        data, offsets = texts
        sums = np.zeros((len(offsets) - 1, self._table.shape[1]), np.float32)
        tokens = np.empty(len(sums), np.int64)
        skipped = np.zeros(len(sums), bool) if skipped is None else skipped
        scratch, memo = scratch_for(offsets), self._memo()
        summing.sum_weights(
            data,
            offsets,
            skipped,
            self._alphabet,
            scratch,
            self._table,
            memo,
            sums,
            tokens,
            signed,
        )
        return sums, tokens

    def running_sums(self, texts: Buffers, rows: Ints, column: int, reach: int) -> Iterator[Floats]:
        """For each of the rows, `summing.running_sums`, which hold until the next."""
        data, offsets = texts
        scratch, recent = scratch_for(offsets), np.empty((1 << summing.RECENT_BITS, 2), np.int64)
        sums, shared = (
            np.empty((len(scratch.starts), 2)),
            (self._alphabet, scratch, self._table, self._memo()),
        )
        for start, end in zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True):
            yield sums[
                : summing.running_sums(data, start, end, *shared, column, reach, recent, sums) + 1
            ]


def distinct_tokens(texts: Buffers, reading: Reading) -> tuple[Codes, Ints]:
    """The buckets of each text's distinct tokens in a row, and how many each has."""
    buckets, sizes = listed(texts, alphabet.load(reading), False, scratch_for(texts[1]))
    runs = np.column_stack([sizes[:, 1], sizes[:, 3] - sizes[:, 1]]).ravel()
    return buckets[np.repeat(np.tile([True, False], len(sizes)), runs)], sizes[:, 1]
