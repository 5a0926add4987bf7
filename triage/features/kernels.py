"""The tokeniser, and the two things done with its output: listing features and summing weights.

A text's features are its distinct tokens and pairs of neighbouring tokens and, in a model with
subwords, the character 2- to 5-grams of each distinct word. Each is hashed to a bucket. Every
constant here is part of the model format. tests/features/reference.py is the same in plain Python.
"""

from typing import NamedTuple

from triage.compiled import Bytes, Codes, Hashes, Ints, Singles, i64, inlined, kernel, part, u64
from triage.features.alphabet import SPACE, SPECIAL, WORD, WORD_BIT, Alphabet

BITS = 20
TOKEN_BUCKETS = 1 << BITS  # tokens and pairs come first, then as many buckets for subwords
TEXT_BUCKETS = 2 * TOKEN_BUCKETS
SHORTEST_GRAM, LONGEST_GRAM = 2, 5
LONGEST_WORD = 256  # characters of a word that give subwords
MOST_GRAMS = (LONGEST_WORD + 2) * (LONGEST_GRAM - SHORTEST_GRAM + 1)
MEMO_BITS = 17

CHAR_MIX = u64(0x9E3779B97F4A7C15)
BUCKET_MIX = u64(0xD6E8FEB86659FD93)
PAIR_MIX = u64(0xA0761D6478BD642F)
EDGE = u64(1)  # stands before and after a word's characters; no character folds to it
ONE = u64(1)


class Scratch(NamedTuple):
    """One thread's working memory, for texts of up to `len(chars) - 2` bytes."""

    chars: Codes
    hashes: Hashes  # of each token
    ends: Codes  # of each token, as a place in `chars`
    firsts: Codes  # for each bucket, the token that first gave it, or ended its pair
    buckets: Codes
    grams: Codes
    seen: Bytes  # a bit for each bucket, all clear between texts


class Memo(NamedTuple):
    """The summed subword weights of the words met lately. It never changes a result."""

    words: Hashes
    sums: Singles


@inlined
def _rotate(value: int, by: int) -> int:
    return (value << u64(by)) | (value >> u64(64 - by))


@inlined
def _bucket(hashed: int) -> int:
    return ((hashed ^ (hashed >> u64(32))) * BUCKET_MIX) >> u64(64 - BITS)


@part
def _fold_special(entry: int, alphabet: Alphabet, chars: Codes, count: int) -> int:
    first = entry & u64(WORD - 1)
    for place in range(first, first + ((entry ^ u64(SPECIAL)) >> u64(WORD_BIT))):
        char = alphabet.expansions[place]
        pair = u64(chars[count - ONE]) << u64(32) | u64(char)
        low, high = 0, len(alphabet.pairs) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if alphabet.pairs[middle] < pair else (low, middle)
        if alphabet.pairs[low] == pair:
            chars[count - ONE] = alphabet.composed[low]
        else:
            chars[count] = char
            count += ONE
    return count


@part
def _fold(data: Bytes, at: int, end: int, alphabet: Alphabet, chars: Codes) -> int:
    """Decode and fold UTF-8 into `chars`, between two spaces. Never reads past `end`."""
    entries = alphabet.entries
    chars[0] = SPACE
    count = ONE
    while at < end:
        point = u64(data[at])
        if point < u64(0x80):
            chars[count] = entries[point]
            count += ONE
            at += ONE
            continue
        size = u64(2) + u64(point >= u64(0xE0)) + u64(point >= u64(0xF0))
        if at + size > end:
            break
        point = (point & (u64(0x7F) >> size)) << u64(6) | u64(data[at + ONE] & 0x3F)
        if size > u64(2):
            point = point << u64(6) | u64(data[at + u64(2)] & 0x3F)
            if size > u64(3):
                point = min(point << u64(6) | u64(data[at + u64(3)] & 0x3F), u64(0x10FFFF))
        at += size
        entry = u64(entries[point])
        if entry < u64(SPECIAL):
            chars[count] = entry
            count += ONE
        elif count + ((entry ^ u64(SPECIAL)) >> u64(WORD_BIT)) + end - at < u64(len(chars)):
            count = _fold_special(entry, alphabet, chars, count)
    chars[count] = SPACE
    return count + ONE


@part
def _split(chars: Codes, count: int, hashes: Hashes, ends: Codes) -> int:
    """Hash each token. There is no branch: every character writes to the token still open."""
    tokens, hashed, before = u64(0), u64(0), u64(SPACE)
    for place in range(ONE, count):
        char = u64(chars[place])
        joins = (char & before) >> u64(WORD_BIT)
        tokens += u64(before != u64(SPACE)) - joins
        hashed = _rotate(hashed & (u64(0) - joins), 7) ^ (char * CHAR_MIX)
        hashes[tokens] = hashed
        ends[tokens] = place
        before = char
    return tokens


@inlined
def _is_new(seen: Bytes, bucket: int) -> int:
    byte, bit = u64(seen[bucket >> u64(3)]), ONE << (bucket & u64(7))
    seen[bucket >> u64(3)] = byte | bit
    return u64((byte & bit) == u64(0))


@part
def _tokenise(
    data: Bytes, start: int, end: int, alphabet: Alphabet, scratch: Scratch
) -> tuple[int, int, int]:
    """Fill `scratch`. Return the number of tokens, of distinct ones, and of buckets in all."""
    chars, hashes, ends, firsts, buckets, _, seen = scratch
    tokens = _split(chars, _fold(data, u64(start), u64(end), alphabet, chars), hashes, ends)
    found = u64(0)
    for token in range(tokens):
        bucket = _bucket(hashes[token])
        buckets[found] = bucket
        firsts[found] = token
        found += _is_new(seen, bucket)
    distinct = found
    for token in range(ONE, tokens):
        bucket = _bucket(_rotate(hashes[token - ONE] * PAIR_MIX, 29) + hashes[token])
        buckets[found] = bucket
        firsts[found] = token
        found += _is_new(seen, bucket)
    for place in range(found):
        seen[u64(buckets[place]) >> u64(3)] = 0
    return tokens, distinct, found


@part
def _subwords(chars: Codes, last: int, grams: Codes) -> int:
    """List the buckets of the n-grams of the word that ends at `last`."""
    first = i64(last)
    while chars[first - 1] & WORD:
        first -= 1
    length = min(i64(last) - first + 1, LONGEST_WORD)
    count = 0
    for start in range(-1, length):
        hashed = u64(0)
        for at in range(start, min(start + LONGEST_GRAM, length + 1)):
            char = u64(chars[first + at]) if 0 <= at < length else EDGE
            hashed = _rotate(hashed, 7) ^ (char * CHAR_MIX)
            if at - start + 1 >= SHORTEST_GRAM:
                grams[count] = u64(TOKEN_BUCKETS) + _bucket(hashed)
                count += 1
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
            last = scratch.ends[scratch.firsts[place]]
            if scratch.chars[last] & WORD:
                count = _subwords(scratch.chars, last, scratch.grams)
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
    alphabet: Alphabet,
    scratch: Scratch,
    table: Singles,
    memo: Memo,
    sums: Singles,
    lengths: Ints,
) -> None:
    """Add to `sums` the rows of `table` for each text's features, and count its tokens.

    Subwords count if the table has rows for them.
    """
    chars, hashes, ends, firsts, _, grams, _ = scratch
    words, word_sums = memo
    subwords = len(table) > TOKEN_BUCKETS
    for row in range(u64(len(offsets) - 1)):
        start, end = offsets[row], offsets[row + ONE]
        tokens, distinct, found = _tokenise(data, start, end, alphabet, scratch)
        lengths[row] = tokens
        _add_rows(table, scratch.buckets, found, sums, row)
        for place in range(distinct if subwords else u64(0)):
            last, word = ends[firsts[place]], hashes[firsts[place]]
            if chars[last] & WORD:
                slot = (word * BUCKET_MIX) >> u64(64 - MEMO_BITS)
                if words[slot] != word:
                    words[slot] = word
                    for column in range(u64(table.shape[1])):
                        word_sums[slot, column] = 0
                    _add_rows(table, grams, u64(_subwords(chars, last, grams)), word_sums, slot)
                for column in range(u64(table.shape[1])):
                    sums[row, column] += word_sums[slot, column]
