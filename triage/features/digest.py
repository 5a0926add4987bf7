"""BLAKE2b-128 (RFC 7693) of every string in an Arrow buffer.

hashlib takes one string a call and takes the GIL back after each, which stalls the other scoring
threads. This gives the same digests without the GIL; the tests hold it against hashlib.
"""

import numpy as np

from triage.compiled import Bytes, Hashes, Ints, kernel, part, u64

DIGEST_BYTES = 16
BLOCK_BYTES = 128
IV = np.array(
    [
        *(0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1),
        *(0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179),
    ],
    np.uint64,
)
_ORDERS = [
    *("0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8"),
    *("905724afe1bc683d", "2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a"),
    *("6fe9b308c2d714a5", "a2847615fb9e3cd0"),
]
SIGMA = np.array([[int(digit, 16) for digit in _ORDERS[n % 10]] for n in range(12)], np.uint8)


@part
def _mix(a: int, b: int, c: int, d: int, x: int, y: int) -> tuple[int, int, int, int]:
    a = a + x + b
    d ^= a
    d = d >> u64(32) | d << u64(32)
    c += d
    b ^= c
    b = b >> u64(24) | b << u64(40)
    a = a + y + b
    d ^= a
    d = d >> u64(16) | d << u64(48)
    c += d
    b ^= c
    return a, b >> u64(63) | b << u64(1), c, d


@part
def _compress(h: Hashes, m: Hashes, bytes_so_far: int, last: bool) -> None:
    v0, v1, v2, v3, v4, v5, v6, v7 = h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7]
    v8, v9, va, vb = IV[0], IV[1], IV[2], IV[3]
    vc, vd, ve, vf = IV[4] ^ u64(bytes_so_far), IV[5], ~IV[6] if last else IV[6], IV[7]
    for n in range(12):
        v0, v4, v8, vc = _mix(v0, v4, v8, vc, m[SIGMA[n, 0]], m[SIGMA[n, 1]])
        v1, v5, v9, vd = _mix(v1, v5, v9, vd, m[SIGMA[n, 2]], m[SIGMA[n, 3]])
        v2, v6, va, ve = _mix(v2, v6, va, ve, m[SIGMA[n, 4]], m[SIGMA[n, 5]])
        v3, v7, vb, vf = _mix(v3, v7, vb, vf, m[SIGMA[n, 6]], m[SIGMA[n, 7]])
        v0, v5, va, vf = _mix(v0, v5, va, vf, m[SIGMA[n, 8]], m[SIGMA[n, 9]])
        v1, v6, vb, vc = _mix(v1, v6, vb, vc, m[SIGMA[n, 10]], m[SIGMA[n, 11]])
        v2, v7, v8, vd = _mix(v2, v7, v8, vd, m[SIGMA[n, 12]], m[SIGMA[n, 13]])
        v3, v4, v9, ve = _mix(v3, v4, v9, ve, m[SIGMA[n, 14]], m[SIGMA[n, 15]])
    folded = (v0 ^ v8, v1 ^ v9, v2 ^ va, v3 ^ vb, v4 ^ vc, v5 ^ vd, v6 ^ ve, v7 ^ vf)
    for n in range(8):
        h[n] ^= folded[n]


@kernel
def blake2b(
    data: Bytes, offsets: Ints, state: Hashes, block: Hashes, block_bytes: Bytes, out: Hashes
) -> None:
    """Write each string's digest to a row of `out`. `block_bytes` is a view of `block`."""
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        for n in range(8):
            state[n] = IV[n]
        state[0] ^= u64(0x01010000 | DIGEST_BYTES)
        for at in range(start, max(end, start + 1), BLOCK_BYTES):
            size = min(end - at, BLOCK_BYTES)
            if size == BLOCK_BYTES:
                for n in range(u64(BLOCK_BYTES)):
                    block_bytes[n] = data[u64(at) + n]
            else:
                for n in range(16):
                    block[n] = 0
                for n in range(u64(size)):
                    block_bytes[n] = data[u64(at) + n]
            _compress(state, block, at + size - start, at + size == end)
        out[row, 0], out[row, 1] = state[0], state[1]
