"""Arrow strings as the kernels see them, and their hashes."""

import binascii
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage.compiled import Bytes, Flags, Hashes, Ints
from triage.features.digest import BLOCK_BYTES, DIGEST_BYTES, LANES, WORK_WORDS, blake2b

Strings: TypeAlias = pa.Array | pa.ChunkedArray


def whole(column: Strings) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def buffers(column: Strings) -> tuple[Bytes, Ints]:
    """The bytes of a string column without nulls, in place, and where each string starts."""
    strings = whole(column) if len(column) else pa.array([""])[:0]
    _, offsets, data = strings.buffers()
    width = np.int64 if pa.types.is_large_string(strings.type) else np.int32
    starts = np.frombuffer(offsets, width, len(strings) + 1, strings.offset * width().itemsize)
    view = np.frombuffer(data or b"", np.uint8)
    view.flags.writeable = False  # or Numba compiles each kernel once for each kind of buffer
    return view, starts.astype(np.int64)


def digests(column: Strings) -> Hashes:
    """Each string's digest, as two numbers."""
    out = np.empty((len(column), 2), np.uint64)
    # Arrow's memory starts on a cache line, which NumPy's need not.
    work = np.frombuffer(pa.allocate_buffer(8 * WORK_WORDS), np.uint64)
    jobs, block = np.empty((LANES, 2), np.int64), np.empty(BLOCK_BYTES // 8, np.uint64)
    blake2b(*buffers(column), work, jobs, block, block.view(np.uint8), out)
    return out


def keys(column: Strings) -> Hashes:
    """A 64-bit stand-in for each string."""
    return digests(column)[:, 0].copy()


def content_hashes(column: Strings) -> pa.Array:
    starts = np.arange(len(column) + 1, dtype=np.int32) * (2 * DIGEST_BYTES)
    digits = binascii.hexlify(digests(column).tobytes())
    return pa.StringArray.from_buffers(len(column), pa.py_buffer(starts), pa.py_buffer(digits))


def keys_of_hashes(hashes: Strings) -> Hashes:
    """The `keys` of the strings that have these content hashes."""
    data, starts = buffers(hashes)
    return np.frombuffer(binascii.unhexlify(data[starts[0] : starts[-1]].data), np.uint64)[::2]


def mixed(values: Hashes, salt: int | Hashes) -> Hashes:
    """Scramble `values` afresh for each salt (the SplitMix64 finaliser)."""
    out = values + np.atleast_1d(np.asarray(salt, np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    out = (out ^ (out >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    out = (out ^ (out >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return out ^ (out >> np.uint64(31))


def counts(column: Strings) -> dict[str, int]:
    return {one["values"]: one["counts"] for one in pc.value_counts(column).to_pylist()}


def among(keys: NDArray[Any], known: NDArray[Any]) -> Flags:
    """Like np.isin, for a `known` that is sorted already."""
    if not len(known):
        return np.zeros(len(keys), bool)
    return known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] == keys
