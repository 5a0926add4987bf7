"""The tokeniser, and the two things done with its output: listing features and summing weights.

A text's features are its distinct tokens and pairs of neighbouring tokens and, in a model with
subwords, the character 2- to 5-grams of each distinct word. Each is hashed to a bucket. Every
constant here is part of the model format. tests/features/reference.py is the same in plain Python.
"""

from typing import NamedTuple

import numpy as np

from triage.compiled import (
    Bytes,
    Codes,
    Flags,
    Hashes,
    Ints,
    Singles,
    i64,
    kernel,
    part,
    trailing_zeros,
    u8,
    u32,
    u64,
)
from triage.features.alphabet import FLAGS_BIT, IN_WORD, SPACE, SPECIAL, VISIBLE, WIDE, Alphabet

BITS = 20
TOKEN_BUCKETS = 1 << BITS  # tokens and pairs come first, then as many buckets for subwords
TEXT_BUCKETS = 2 * TOKEN_BUCKETS
LONGEST_GRAM = 5
LONGEST_WORD = 256  # characters of a word that give subwords
MOST_GRAMS = (LONGEST_WORD + 1) * (LONGEST_GRAM - 1)
MEMO_BITS = 17

MIX = u64(0xD6E8FEB86659FD93)
PAIR_MIX, BUCKET_MIX = u32(0x9E3779B1), u32(0x85EBCA6B)
EDGE = u64(1)  # stands before and after a word's characters; no character folds to it

# Folded text is bytes, so that a token is hashed eight letters at a time: the low byte of an ASCII
# character's code, and the low three of a wide one's. Each byte also has a kind. A first byte's is
# the character's VISIBLE and IN_WORD flags, and a later byte's its IN_WORD and WIDE flags.
WIDE_BYTES = 3
KINDS = u64((VISIBLE | IN_WORD) + (IN_WORD | WIDE) * 0x010100)
PADDING = 80  # bytes after a folded text, since it is read and written many bytes at a time

ONE = u64(1)
EACH = u64(0x0101010101010101)  # times a byte, that byte eight times over
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


class Scratch(NamedTuple):
    """One thread's working memory, for texts of up to `len(starts) - 1` bytes."""

    folded: Bytes
    kinds: Bytes
    starts: Codes  # of each token in `folded`, and the end of the last
    hashes: Codes  # of each token
    features: Codes  # the bucket of each token, then of each pair
    firsts: Codes  # the places in `features` at which a bucket is new
    buckets: Codes  # at those places
    letters: Codes
    grams: Codes
    seen: Bytes  # a bit for each bucket, all clear between texts


class Memo(NamedTuple):
    """The summed subword weights of the words met lately. It never changes a result."""

    words: Hashes
    sums: Singles


@part
def _eight(data: Bytes, at: int) -> int:
    """Eight bytes as a little-endian number. The compiler makes one load of it."""
    value = u64(0)
    for n in range(8):
        value |= u64(data[at + u64(n)]) << u64(8 * n)
    return value


@part
def _set_eight(data: Bytes, at: int, value: int) -> None:
    for n in range(8):
        data[at + u64(n)] = value >> u64(8 * n)


@part
def _mix(value: int) -> int:
    return (value ^ (value >> u64(32))) * MIX


@part
def _put(folded: Bytes, kinds: Bytes, size: int, char: int) -> int:
    """Append the character with this code, and return the new size."""
    flags = char >> u64(FLAGS_BIT)
    _set_eight(folded, size, char)
    _set_eight(kinds, size, flags * u64(0x010101) & KINDS)
    return size + ONE + (flags & u64(WIDE)) // u64(WIDE) * u64(WIDE_BYTES - 1)


@part
def _char_at(folded: Bytes, kinds: Bytes, at: int) -> tuple[int, int]:
    """The code that `_put` wrote at `at`, and where the next one starts."""
    flags = u64(kinds[at] | kinds[at + ONE] & WIDE)
    width = u64(WIDE_BYTES) if flags & u64(WIDE) else ONE
    return _eight(folded, at) & LOW_BYTES[width] | flags << u64(FLAGS_BIT), at + width


@part
def _put_special(folded: Bytes, kinds: Bytes, size: int, entry: int, alphabet: Alphabet) -> int:
    first = entry & LOW_BYTES[3]
    for place in range(first, first + ((entry ^ u64(SPECIAL)) >> u64(FLAGS_BIT))):
        char = u64(alphabet.expansions[place])
        kinds[size] = 0
        last = size - (u64(WIDE_BYTES) if kinds[size - ONE] & WIDE else ONE)
        pair = _char_at(folded, kinds, last)[0] << u64(32) | char
        low, high = 0, len(alphabet.pairs) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if alphabet.pairs[middle] < pair else (low, middle)
        if alphabet.pairs[low] == pair:
            size, char = last, u64(alphabet.composed[low])
        size = _put(folded, kinds, size, char)
    return size


@part
def _ascii_run(data: Bytes, at: int, end: int) -> int:
    """How many bytes from `at` on are ASCII, leaving out the last few before `end`."""
    run = u64(0)
    while at + run + u64(8) <= end:
        others = _eight(data, at + run) & u64(0x80) * EACH
        if others:
            return run + (u64(trailing_zeros(others)) >> u64(3))
        run += u64(8)
    return run


@part
def _put_ascii(data: Bytes, at: int, count: int, folded: Bytes, kinds: Bytes, size: int) -> None:
    """Fold ASCII as the alphabet does, but by arithmetic, which the compiler turns into SIMD.
    Doing a few bytes too many is quicker than finishing one by one."""
    for n in range(min((count + u64(31)) & ~u64(31), u64(len(data)) - at)):
        byte = data[at + n]
        letter = u8(u8(byte | 0x20) - 0x61) < u8(26)
        digit, visible = u8(byte - 0x30) < u8(10), u8(byte - 0x21) < u8(94)
        folded[size + n] = (byte | 0x20 * letter) * visible
        kinds[size + n] = VISIBLE * visible | IN_WORD * (letter | digit)


@part
def _more(point: int, byte: int) -> int:
    return point << u64(6) | u64(byte & 0x3F)


@part
def _fold(data: Bytes, at: int, end: int, alphabet: Alphabet, folded: Bytes, kinds: Bytes) -> int:
    """Decode and fold UTF-8, after a space, and return the size. Any bytes are safe."""
    entries, size = alphabet.entries, _put(folded, kinds, u64(0), u64(SPACE))
    while at < end:
        point = u64(data[at])
        if point < u64(0x80):
            if at + u64(8) <= end and not _eight(data, at) & u64(0x80) * EACH:
                run = _ascii_run(data, at, end)
                _put_ascii(data, at, run, folded, kinds, size)
                at, size = at + run, size + run
                continue
            at += ONE
        elif point < u64(0xE0) and at + u64(2) <= end:
            point, at = _more(point & u64(0x1F), data[at + ONE]), at + u64(2)
        elif point < u64(0xF0) and at + u64(3) <= end:
            point = _more(_more(point & u64(0xF), data[at + ONE]), data[at + u64(2)])
            at += u64(3)
        elif at + u64(4) <= end:
            point = _more(_more(point & u64(0x7), data[at + ONE]), data[at + u64(2)])
            point, at = min(_more(point, data[at + u64(3)]), u64(0x10FFFF)), at + u64(4)
        else:
            break
        entry = u64(entries[point])
        if entry < u64(SPECIAL):
            size = _put(folded, kinds, size, entry)
        else:
            size = _put_special(folded, kinds, size, entry, alphabet)
    for n in range(PADDING):
        kinds[size + u64(n)] = 0
    return size


@part
def _split(kinds: Bytes, size: int, starts: Codes) -> int:
    """Find the tokens, 64 bytes at a time: each starts at a character that joins no word."""
    tokens = u64(0)
    for block in range(ONE, size, u64(64)):
        bits = u64(0)
        for n in range(8):
            at = block + u64(8 * n)
            own, before = _eight(kinds, at), _eight(kinds, at - ONE)
            flags = own & ~((own & before) >> ONE) & u64(VISIBLE) * EACH
            bits |= (flags * u64(0x0102040810204080) >> u64(56)) << u64(8 * n)  # a bit a byte
        while bits:
            starts[tokens] = block + u64(trailing_zeros(bits))
            tokens += ONE
            bits &= bits - ONE
    starts[tokens] = size
    return tokens


@part
def _hash(folded: Bytes, at: int, end: int) -> int:
    """Of the token at `at`. The spaces between it and `end` change nothing."""
    hashed = u64(0)
    while end - at > u64(8):
        eight = _eight(folded, at)
        hashed = _mix(hashed + eight) if eight else hashed
        at += u64(8)
    eight = _eight(folded, at) & LOW_BYTES[end - at]
    return _mix(hashed + eight) if eight else hashed


@part
def _note_new(features: Codes, first: int, end: int, seen: Bytes, firsts: Codes, found: int) -> int:
    for place in range(first, end):
        bucket = u64(features[place])
        byte, bit = u64(seen[bucket >> u64(3)]), ONE << (bucket & u64(7))
        seen[bucket >> u64(3)] = byte | bit
        firsts[found] = place
        found += u64((byte & bit) == u64(0))
    return found


@part
def _tokenise(
    data: Bytes, start: int, end: int, alphabet: Alphabet, scratch: Scratch
) -> tuple[int, int, int]:
    """Fill `scratch`. Return the number of tokens, of distinct ones, and of buckets in all."""
    folded, kinds, starts, hashes, features, firsts, buckets, _, _, seen = scratch
    tokens = _split(kinds, _fold(data, u64(start), u64(end), alphabet, folded, kinds), starts)
    for token in range(tokens):
        hashes[token] = _hash(folded, u64(starts[token]), u64(starts[token + ONE])) >> u64(32)
    for token in range(tokens):
        features[token] = hashes[token] >> u32(32 - BITS)
    pairs = max(tokens, ONE) - ONE
    for token in range(pairs):
        pair = u32(hashes[token] * PAIR_MIX) ^ hashes[token + ONE]
        features[tokens + token] = u32(pair * BUCKET_MIX) >> u32(32 - BITS)
    distinct = _note_new(features, u64(0), tokens, seen, firsts, u64(0))
    found = _note_new(features, tokens, tokens + pairs, seen, firsts, distinct)
    for place in range(found):
        buckets[place] = bucket = features[firsts[place]]
        seen[bucket >> u32(3)] = 0
    return tokens, distinct, found


@part
def _subwords(scratch: Scratch, token: int) -> int:
    """List the buckets of a word's n-grams."""
    folded, kinds, starts, _, _, _, _, letters, grams, _ = scratch
    at, length, count = u64(starts[token]), ONE, u64(0)
    while kinds[at] & IN_WORD and length <= LONGEST_WORD:
        letters[length], at = _char_at(folded, kinds, at)
        length += ONE
    letters[0] = letters[length] = EDGE
    for start in range(length):
        hashed = _mix(u64(letters[start]))
        for last in range(start + ONE, min(start + u64(LONGEST_GRAM), length + ONE)):
            hashed = _mix(hashed + u64(letters[last]))
            grams[count] = u64(TOKEN_BUCKETS) + (hashed >> u64(64 - BITS))
            count += ONE
    return count


@kernel
def list_features(
    data: Bytes,
    offsets: Ints,
    alphabet: Alphabet,
    scratch: Scratch,
    subwords: bool,
    out: Codes,
    sizes: Ints,
) -> None:
    """Write each text's buckets to `out`, as far as there is room, and its counts to `sizes`.

    A row of `sizes` is the number of tokens, of distinct tokens, of buckets without subwords and
    of all buckets. The distinct tokens come first, then the pairs, then the subwords.
    """
    written = 0
    for row in range(len(offsets) - 1):
        tokens, distinct, found = _tokenise(data, offsets[row], offsets[row + 1], alphabet, scratch)
        began = written
        written = _append(scratch.buckets, i64(found), out, written)
        for place in range(distinct if subwords else u64(0)):
            token = u64(scratch.firsts[place])
            if scratch.kinds[scratch.starts[token]] & IN_WORD:
                count = i64(_subwords(scratch, token))
                written = _append(scratch.grams, count, out, written)
        sizes[row, 0], sizes[row, 1], sizes[row, 2] = tokens, distinct, found
        sizes[row, 3] = written - began


@part
def _append(buckets: Codes, count: int, out: Codes, written: int) -> int:
    if written + count <= len(out):
        for place in range(count):
            out[u64(written + place)] = buckets[place]
    return written + count


@part
def _add_rows(table: Singles, rows: Codes, count: int, sums: Singles, into: int) -> None:
    """Add rows of `table` to one row of `sums`. Each column is summed in the same order whatever
    the table's width, so that a model's score does not depend on the models beside it."""
    width = u64(table.shape[1])
    if width == u64(2):
        first, second = sums[into, 0], sums[into, 1]
        for place in range(count):
            first += table[rows[place], 0]
            second += table[rows[place], 1]
        sums[into, 0], sums[into, 1] = first, second
    else:
        # Four rows at once, so that the processor waits for four cache misses at once.
        whole = count & ~u64(3)
        for place in range(u64(0), whole, u64(4)):
            a, b = rows[place], rows[place + ONE]
            c, d = rows[place + u64(2)], rows[place + u64(3)]
            for column in range(width):
                total = sums[into, column] + table[a, column] + table[b, column]
                sums[into, column] = total + table[c, column] + table[d, column]
        for place in range(whole, count):
            row = rows[place]
            for column in range(width):
                sums[into, column] += table[row, column]


@kernel
def sum_weights(
    data: Bytes,
    offsets: Ints,
    skipped: Flags,
    alphabet: Alphabet,
    scratch: Scratch,
    table: Singles,
    memo: Memo,
    sums: Singles,
    lengths: Ints,
) -> None:
    """Add to `sums` the rows of `table` for each text's features, and count its tokens.

    Subwords count if the table has rows for them. A skipped text is taken to be empty.
    """
    folded, kinds, starts, _, _, firsts, buckets, _, grams, _ = scratch
    words, word_sums = memo
    subwords = len(table) > TOKEN_BUCKETS
    for row in range(u64(len(offsets) - 1)):
        start, end = offsets[row], offsets[row if skipped[row] else row + ONE]
        tokens, distinct, found = _tokenise(data, start, end, alphabet, scratch)
        lengths[row] = tokens
        _add_rows(table, buckets, found, sums, row)
        for place in range(distinct if subwords else u64(0)):
            token = u64(firsts[place])
            if kinds[starts[token]] & IN_WORD:
                word = _hash(folded, u64(starts[token]), u64(starts[token + ONE]))
                slot = word >> u64(64 - MEMO_BITS)
                if words[slot] != word:
                    words[slot] = word
                    for column in range(u64(table.shape[1])):
                        word_sums[slot, column] = 0
                    _add_rows(table, grams, _subwords(scratch, token), word_sums, slot)
                for column in range(u64(table.shape[1])):
                    sums[row, column] += word_sums[slot, column]
