"""Parts for kernels that take text eight bytes at a time."""

import numpy as np

from triage.compiled import (
    Bytes,
    part,
    u64,
)

ONE = u64(1)
EACH = u64(0x0101010101010101)  # times a byte, that byte eight times over
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
MIX = u64(0xD6E8FEB86659FD93)


@part
def get_eight(data: Bytes, at: int) -> int:
    """Eight bytes as a little-endian number. The compiler makes one load of it."""
    value = u64(0)
    for n in range(8):
        value |= u64(data[at + u64(n)]) << u64(8 * n)
    return value


@part
def set_eight(data: Bytes, at: int, value: int) -> None:
    for n in range(8):
        data[at + u64(n)] = value >> u64(8 * n)


@part
def mix(value: int) -> int:
    return (value ^ (value >> u64(32))) * MIX
