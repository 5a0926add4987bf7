"""BLAKE2b-128 (RFC 7693) of every string in an Arrow buffer.

hashlib takes one string a call and takes the GIL back after each, which stalls the other scoring
threads. This gives the same digests without the GIL; the tests hold it against hashlib. It hashes
many strings side by side, one in each lane, in loops that the compiler turns into SIMD.
"""

import numpy as np

from triage.compiled import Bytes, Hashes, Ints, i64, inlined, kernel, part, u64

DIGEST_BYTES = 16
BLOCK_BYTES = 128
LANES = 16
# Working memory is rows of LANES words: the 16 of a round, the 16 of a block, the 8 of the state.
MESSAGE, STATE, WORK_WORDS = 16 * LANES, 32 * LANES, 40 * LANES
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
ORDERS = np.array(
    [[int(digit, 16) for digit in _ORDERS[turn % 10]] for turn in range(12)], np.uint8
)


@inlined
def _rotate(value: int, by: int) -> int:
    return value >> u64(by) | value << u64(64 - by)


@inlined
def _step(work: Hashes, lane: int, turn: int, step: int) -> None:
    """Mix a column of the round's four by four words, or in steps 4 to 7 a diagonal."""
    slant = step // 4
    at_a, at_b = u64(step % 4 * LANES), u64((4 + (step + slant) % 4) * LANES)
    at_c = u64((8 + (step + 2 * slant) % 4) * LANES)
    at_d = u64((12 + (step + 3 * slant) % 4) * LANES)
    a, b, c, d = work[at_a + lane], work[at_b + lane], work[at_c + lane], work[at_d + lane]
    a = a + b + work[u64(MESSAGE + ORDERS[turn, 2 * step] * LANES) + lane]
    d = _rotate(d ^ a, 32)
    c += d
    b = _rotate(b ^ c, 24)
    a = a + b + work[u64(MESSAGE + ORDERS[turn, 2 * step + 1] * LANES) + lane]
    d = _rotate(d ^ a, 16)
    c += d
    b = _rotate(b ^ c, 63)
    work[at_a + lane], work[at_b + lane], work[at_c + lane], work[at_d + lane] = a, b, c, d


@part
def _rounds(work: Hashes, lanes: int) -> None:
    for turn in range(len(ORDERS)):
        for lane in range(lanes):
            # Written out, because only an innermost loop becomes SIMD. A bare number would have
            # the step compiled once for each.
            _step(work, lane, turn, i64(0))
            _step(work, lane, turn, i64(1))
            _step(work, lane, turn, i64(2))
            _step(work, lane, turn, i64(3))
            _step(work, lane, turn, i64(4))
            _step(work, lane, turn, i64(5))
            _step(work, lane, turn, i64(6))
            _step(work, lane, turn, i64(7))


@kernel
def blake2b(
    data: Bytes,
    offsets: Ints,
    work: Hashes,
    jobs: Ints,
    block: Hashes,
    block_bytes: Bytes,
    out: Hashes,
) -> None:
    """Write each string's digest to a row of `out`. `block_bytes` is a view of `block`, and
    `jobs` has room for each lane's row and its place in `data`."""
    rows, taken, lanes = len(offsets) - 1, 0, min(len(offsets) - 1, LANES)
    for lane in range(lanes):
        jobs[lane, 0] = -1
    done = 0
    while done < rows:
        for lane in range(lanes):
            if jobs[lane, 0] < 0 and taken < rows:
                jobs[lane, 0], jobs[lane, 1] = taken, offsets[taken]
                taken += 1
                # One sweep brings it into the cache far sooner than a block at a time would.
                for place in range(u64(offsets[taken - 1]), u64(offsets[taken]), u64(64)):
                    block[0] ^= data[place]
                for n in range(8):
                    work[STATE + n * LANES + lane] = IV[n]
                work[STATE + lane] ^= u64(0x01010000 | DIGEST_BYTES)
            row, at = jobs[lane, 0], jobs[lane, 1]
            if row < 0:
                continue
            size = min(offsets[row + 1] - at, BLOCK_BYTES)
            if size == BLOCK_BYTES:  # a fixed size is copied far faster
                for n in range(u64(BLOCK_BYTES)):
                    block_bytes[n] = data[u64(at) + n]
            else:
                for n in range(16):
                    block[n] = 0
                for n in range(u64(size)):
                    block_bytes[n] = data[u64(at) + n]
            for n in range(16):
                work[u64(MESSAGE + n * LANES + lane)] = block[n]
            for n in range(8):
                work[u64(n * LANES + lane)] = work[u64(STATE + n * LANES + lane)]
                work[u64((8 + n) * LANES + lane)] = IV[n]
            jobs[lane, 1] = at + size
            work[12 * LANES + lane] ^= u64(at + size - offsets[row])
            work[14 * LANES + lane] ^= u64(0) - u64(at + size == offsets[row + 1])
        _rounds(work, u64(lanes))
        for n in range(u64(8 * LANES)):
            work[u64(STATE) + n] ^= work[n] ^ work[u64(8 * LANES) + n]
        for lane in range(lanes):
            row = jobs[lane, 0]
            if row >= 0 and jobs[lane, 1] == offsets[row + 1]:
                out[row, 0], out[row, 1] = work[STATE + lane], work[STATE + LANES + lane]
                jobs[lane, 0] = -1
                done += 1
