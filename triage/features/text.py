"""The tokeniser's kernels, applied to Arrow columns."""

import threading
from dataclasses import dataclass

import numpy as np

from triage.compiled import Bytes, Codes, Flags, Ints, Singles
from triage.features import alphabet, kernels
from triage.features.kernels import Memo, Scratch

Buffers = tuple[Bytes, Ints]
USUAL_BYTES = 1 << 16  # scratch memory for texts up to this size is kept between calls
LENGTH_BINS = 64

_thread = threading.local()


def _new_scratch(size: int) -> Scratch:
    room = size + 1  # a text folds to no more characters than it has bytes
    return Scratch(
        folded=np.empty(kernels.WIDE_BYTES * room + kernels.PADDING, np.uint8),
        kinds=np.empty(kernels.WIDE_BYTES * room + kernels.PADDING, np.uint8),
        starts=np.empty(room, np.uint32),
        hashes=np.empty(room, np.uint32),
        features=np.empty(2 * room, np.uint32),
        firsts=np.empty(2 * room, np.uint32),
        buckets=np.empty(2 * room, np.uint32),
        letters=np.empty(kernels.LONGEST_WORD + 2, np.uint32),
        grams=np.empty(kernels.MOST_GRAMS, np.uint32),
        seen=np.zeros(kernels.TOKEN_BUCKETS // 8, np.uint8),
    )


def _scratch(offsets: Ints) -> Scratch:
    if offsets[-1] - offsets[0] > USUAL_BYTES and (size := np.diff(offsets).max()) > USUAL_BYTES:
        return _new_scratch(size)
    if not hasattr(_thread, "scratch"):
        _thread.scratch = _new_scratch(USUAL_BYTES)
    return _thread.scratch


def of_one(text: str) -> Buffers:
    data = text.encode(errors="surrogatepass")
    return np.frombuffer(data, np.uint8), np.array([0, len(data)], np.int64)


def length_bins(tokens: Ints) -> Ints:
    """Two bins to each doubling of the number of tokens."""
    return np.frexp((tokens + 1.0) ** 2)[1] - 1


def _listed(texts: Buffers, subwords: bool, scratch: Scratch) -> tuple[Codes, Ints]:
    data, offsets = texts
    sizes = np.empty((len(offsets) - 1, 4), np.int64)
    # A byte gives at most a token, a pair and six subwords. Untouched room costs nothing.
    out = np.empty((offsets[-1] - offsets[0] + len(sizes)) * (8 if subwords else 2), np.uint32)
    kernels.list_features(data, offsets, alphabet.load(), scratch, subwords, out, sizes)
    return out[: sizes[:, 3].sum()], sizes


def list_features(texts: Buffers, subwords: bool) -> tuple[Codes, Ints, Ints]:
    """All the texts' buckets in a row, how many each text has, and each text's tokens."""
    buckets, sizes = _listed(texts, subwords, _scratch(texts[1]))
    return buckets, sizes[:, 3], sizes[:, 0]


class WeightTable:
    """Sums the rows of a table, one row for each bucket, over each text's features."""

    def __init__(self, table: Singles) -> None:
        self._table = table
        self._thread = threading.local()

    def _memo(self) -> Memo:
        if not hasattr(self._thread, "memo"):
            slots = 1 << kernels.MEMO_BITS
            sums = np.zeros((slots, self._table.shape[1]), np.float32)
            self._thread.memo = Memo(np.zeros(slots, np.uint64), sums)
        return self._thread.memo

    def sum(self, texts: Buffers, skipped: Flags | None = None) -> tuple[Singles, Ints]:
        """Each text's sums, and its number of tokens."""
        data, offsets = texts
        sums = np.zeros((len(offsets) - 1, self._table.shape[1]), np.float32)
        tokens = np.empty(len(sums), np.int64)
        skipped = np.zeros(len(sums), bool) if skipped is None else skipped
        scratch, memo = _scratch(offsets), self._memo()
        kernels.sum_weights(
            data, offsets, skipped, alphabet.load(), scratch, self._table, memo, sums, tokens
        )
        return sums, tokens


@dataclass(frozen=True)
class Spelling:
    """One text's features, each of which can be spelt out. A word's subwords belong to it."""

    buckets: Codes
    owners: Ints  # for each bucket, the feature that it belongs to
    tokens: int
    _firsts: Codes
    _starts: Codes
    _folded: bytes

    def __len__(self) -> int:
        return len(self._firsts)

    def name(self, feature: int) -> str:
        is_pair, token = divmod(int(self._firsts[feature]), self.tokens)
        end, start, chars = int(self._starts[token + 1 + is_pair]), self._starts[token], []
        while end > start:
            width = kernels.WIDE_BYTES if self._folded[end - 1] >= 0x80 else 1
            point = int.from_bytes(self._folded[end - width : end], "little") % alphabet.WIDE_MARK
            chars.append(" " if point == alphabet.SPACE else chr(point))
            end -= width
        return " ".join("".join(reversed(chars)).encode(errors="replace").decode().split())


def spell(text: str, subwords: bool) -> Spelling:
    texts = of_one(text)
    scratch = _scratch(texts[1])
    buckets, sizes = _listed(texts, subwords, scratch)
    tokens, distinct, found, _ = sizes[0]
    firsts, starts = scratch.firsts[:found].copy(), scratch.starts[: tokens + 1].copy()
    owners = np.arange(found)
    if subwords and tokens:
        letters = scratch.kinds[: starts[-1]] == alphabet.VISIBLE | alphabet.IN_WORD
        lengths = np.add.reduceat(letters, starts[:-1], dtype=np.int32)[firsts[:distinct], None]
        widths = np.arange(2, kernels.LONGEST_GRAM + 1)
        grams = np.maximum(np.minimum(lengths, kernels.LONGEST_WORD) + 3 - widths, 0)
        counts = (grams * (lengths > 0)).sum(axis=1)
        owners = np.concatenate([owners, np.repeat(np.arange(distinct), counts)])
    folded = scratch.folded[: starts[-1]].tobytes()
    return Spelling(buckets, owners, int(tokens), firsts, starts, folded)


def distinct_tokens(texts: Buffers) -> tuple[Codes, Ints]:
    """The buckets of each text's distinct tokens in a row, and how many each has."""
    buckets, sizes = _listed(texts, False, _scratch(texts[1]))
    runs = np.column_stack([sizes[:, 1], sizes[:, 3] - sizes[:, 1]]).ravel()
    return buckets[np.repeat(np.tile([True, False], len(sizes)), runs)], sizes[:, 1]
