"""The tokeniser, and what is done with its output: listing features, and summing weights.

A text's features are its distinct tokens and pairs of neighbouring tokens, some extras and, in a
model with subwords, the character 2- to 5-grams of each distinct word. Each is hashed to a bucket.
Every constant here is part of the model format. It is one file because Numba's cache would not
notice a change in another. tests/features/reference.py is the same for plain text, in plain Python.
"""

from typing import NamedTuple

import numpy as np

from triage.compiled import (
    Bytes,
    Codes,
    Flags,
    Floats,
    Hashes,
    Ints,
    Singles,
    i64,
    inlined,
    kernel,
    part,
    trailing_zeros,
    u8,
    u32,
    u64,
)
from triage.features.alphabet import (
    FLAGS_BIT,
    HAS_TWIN,
    IN_CLUSTER,
    IN_WORD,
    SPACE,
    SPECIAL,
    UNSPACED,
    VISIBLE,
    WIDE,
    WIDE_MARK,
    Alphabet,
)

BITS = 20
TOKEN_BUCKETS = 1 << BITS  # tokens and pairs come first, then as many buckets for subwords
TEXT_BUCKETS = 2 * TOKEN_BUCKETS
LONGEST_GRAM = 5
LONGEST_WORD = 256  # characters of a word that give subwords
MOST_GRAMS = (LONGEST_WORD + 1) * (LONGEST_GRAM - 1)
MEMO_BITS = 17
COUNTED_TOKENS, LEAST_COUNT = 1000, 2  # in a text so long, each doubling of a count is a feature
LEAST_PARTED, WIDEST_GAP = 3, 9  # letters of a word that is spelt out, and bytes between them
LEAST_SPLIT, MOST_PARTED = 4, 40  # letters of a word at either end of such a run, and of the run
RECENT_BITS = 12
# The letters that digits and symbols stand for.
STANDS_FOR = np.zeros(128, np.uint8)
STANDS_FOR[list(b"01345789@$!")] = list(b"oieastbgasi")

MIX = u64(0xD6E8FEB86659FD93)
PAIR_MIX, BUCKET_MIX = u32(0x9E3779B1), u32(0x85EBCA6B)
EDGE = u64(1)  # stands before and after a word's characters; no character folds to it

# Folded text is bytes, so that a token is hashed eight letters at a time: the low byte of an ASCII
# character's code, and the low three of a wide one's. Each byte also has a kind. A first byte's is
# the character's flags but WIDE, and a later byte's its IN_WORD and WIDE flags.
WIDE_BYTES = 3
KINDS = u64((0xFF ^ WIDE) + (IN_WORD | WIDE) * 0x010100)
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
    features: Codes  # the bucket of each token, then of each pair, then of each extra
    extras: Codes  # a row for each: its hash, and the place in `folded` that it is about
    marks: Bytes  # the places in `folded` that may be disguised
    firsts: Codes  # the places in `features` at which a bucket is new
    buckets: Codes  # at those places
    letters: Codes
    grams: Codes
    seen: Bytes  # a bit for each bucket, all clear between texts
    counts: Codes  # by bucket, likewise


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
        elif len(alphabet.twins) and u64(0x300) <= char % u64(WIDE_MARK) < u64(0x370):
            continue  # struck through, or stacked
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
def _blank(folded: Bytes, kinds: Bytes, start: int, end: int) -> None:
    for at in range(start, end):
        folded[at] = kinds[at] = 0


@part
def _more(point: int, byte: int) -> int:
    return point << u64(6) | u64(byte & 0x3F)


@part
def _fold(
    data: Bytes, at: int, end: int, alphabet: Alphabet, folded: Bytes, kinds: Bytes
) -> tuple[int, int]:
    """Decode and fold UTF-8, after a space. Any bytes are safe. Marks between the characters of a
    script without spaces are blanked. Returns the size, and all the flags that were met."""
    entries, size = alphabet.entries, _put(folded, kinds, u64(0), u64(SPACE))
    gap, met = u64(0), u64(0)  # `gap` follows the last such character, unless a word has since
    while at < end:
        point = u64(data[at])
        if point < u64(0x80):
            if at + u64(8) <= end and not _eight(data, at) & u64(0x80) * EACH:
                run = _ascii_run(data, at, end)
                _put_ascii(data, at, run, folded, kinds, size)
                at, size, gap = at + run, size + run, u64(0)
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
            flags, before = entry >> u64(FLAGS_BIT), size
            size, met = _put(folded, kinds, size, entry), met | flags
            if flags & u64(UNSPACED):
                if gap and gap < before:
                    _blank(folded, kinds, gap, before)
                gap = size
            elif flags & u64(IN_WORD):
                gap = u64(0)
        else:
            size = _put_special(folded, kinds, size, entry, alphabet)
            last = kinds[size - (u64(WIDE_BYTES) if kinds[size - ONE] & WIDE else ONE)]
            gap = size if last & UNSPACED else u64(0) if last & IN_WORD else gap
    for n in range(PADDING):
        kinds[size + u64(n)] = 0
    return size, met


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


@inlined
def _is_letter(byte: int, kind: int) -> int:
    return u8(kind == VISIBLE | IN_WORD) & u8(byte >= 0x61)


@inlined
def _is_digit(byte: int, kind: int) -> int:
    return u8(kind == VISIBLE | IN_WORD) & u8(byte < 0x61)


@part
def _mark_suspects(folded: Bytes, kinds: Bytes, size: int, marks: Bytes) -> None:
    """Mark what may be a disguise. It has no branch, so it becomes SIMD."""
    marks[ONE] = kinds[ONE] & IN_WORD  # it has too little before it for the tests below
    for at in range(u64(2), size + u64(32)):
        byte, kind, after = folded[at], kinds[at], folded[at + ONE]
        letter, word = _is_letter(byte, kind), u8(kind & IN_WORD > 0)
        follows, leads = (
            _is_letter(folded[at - ONE], kinds[at - ONE]),
            _is_letter(after, kinds[at + ONE]),
        )
        stretched = letter & u8(byte == after) & u8(byte == folded[at + u64(2)])
        # 2 and 6 stand for no letter, and three digits in a row are a number.
        spells = _is_digit(byte, kind) & u8(byte != 0x32) & u8(byte != 0x36)
        number_follows = _is_digit(after, kinds[at + ONE]) & _is_digit(
            folded[at + u64(2)], kinds[at + u64(2)]
        )
        number_precedes = _is_digit(folded[at - ONE], kinds[at - ONE]) & _is_digit(
            folded[at - u64(2)], kinds[at - u64(2)]
        )
        digit = spells & (follows & (number_follows ^ u8(1)) | leads & (number_precedes ^ u8(1)))
        around = kinds[at - ONE] | kinds[at + ONE] | (kinds[at + u64(2)] & kinds[at + u64(3)])
        alone = word & u8(around & IN_WORD == 0) & (letter | u8(after == SPACE) | u8(after == 0x2E))
        styled = u8(byte == 0x2A) | u8(byte == 0x5F) | u8(byte == 0x7E) | u8(byte == 0x60)
        symbol = u8(byte == 0x24) | (u8(byte == 0x40) | u8(byte == 0x21)) & leads
        inside = follows & u8(kind == VISIBLE) & (styled | symbol)
        marks[at] = stretched | digit | alone | inside | kind & HAS_TWIN


@inlined
def _gap(kinds: Bytes, at: int, size: int) -> tuple[int, int]:
    """Where the next word starts, if it is near, or else 0; and the spaces before it."""
    spaces = u64(0)
    for place in range(at, min(at + u64(WIDEST_GAP + 1), size)):
        if kinds[place] & (IN_WORD | UNSPACED):
            return place if kinds[place] & IN_WORD else u64(0), spaces
        spaces += u64(kinds[place] == 0)
    return u64(0), spaces


@inlined
def _spelt_out(folded: Bytes, kinds: Bytes, at: int, size: int, letters: Codes) -> tuple[int, int]:
    """Gather lone letters that are parted alike. Returns their number, and where they end."""
    count, digits, end, usual = u64(0), u64(0), at, u64(0)
    while at and count < LONGEST_WORD:
        char, after = _char_at(folded, kinds, at)
        if kinds[after] & IN_WORD:
            break
        at, spaces = _gap(kinds, after, size)
        letters[count], end = char, after
        count, digits = count + ONE, digits + u64(char % u64(WIDE_MARK) < u64(0x61))
        usual = spaces if count == ONE else usual
        if (
            spaces < usual
            and at
            and count > ONE
            and not kinds[_char_at(folded, kinds, at)[1]] & IN_WORD
        ):
            return u64(0), end  # "a f.r.e.e": this letter starts a word of its own
        if spaces != usual or digits > LEAST_SPLIT + count // u64(2):  # or it is a row of numbers
            break
    return count if count >= LEAST_PARTED and digits + digits < count else u64(0), end


@inlined
def _whole_word(folded: Bytes, kinds: Bytes, at: int, letters: Codes) -> tuple[int, int]:
    """Gather a word, through Markdown's marks and the symbols that stand for letters."""
    count, end = u64(0), at
    while count < LONGEST_WORD:
        byte, is_ascii_mark = folded[at], kinds[at] == VISIBLE and not kinds[at + ONE] & WIDE
        if kinds[at] & IN_WORD:
            letters[count], at = _char_at(folded, kinds, at)
        elif is_ascii_mark and STANDS_FOR[byte] and (byte == 0x24 or kinds[at + ONE] & IN_WORD):
            letters[count], at = byte, at + ONE
        elif is_ascii_mark and (byte == 0x2A or byte == 0x5F or byte == 0x7E or byte == 0x60):
            at += ONE
            continue
        else:
            break
        count, end = count + ONE, at
    return count, end


@inlined
def _fold_letters(letters: Codes, count: int, twins: Bytes) -> bool:
    """Put plain letters for look-alikes, accents and digits. Returns whether any has no twin."""
    digits, others, is_foreign = u64(0), u64(0), False
    for n in range(count):
        point = letters[n] % u64(WIDE_MARK)
        if letters[n] >> u64(FLAGS_BIT) & HAS_TWIN:
            letters[n] = twins[point] | (VISIBLE | IN_WORD) << FLAGS_BIT
        elif point < 0x61:
            digits, others = digits + ONE, others + u64(STANDS_FOR[point] == 0)
        else:
            is_foreign |= point > 0x7F
    # A55 and mp3 are names, and 250g has a digit that is no letter.
    is_short = count < 4 and not (count == 3 and digits == 1 and letters[1] & 0xFF < 0x61)
    is_spelling = digits < count and not others and not is_short
    for n in range(count if digits else u64(0)):
        point = letters[n] % u64(WIDE_MARK)
        if point < 0x61 and (is_spelling or not letters[n] >> u64(FLAGS_BIT)):
            letters[n] = STANDS_FOR[point] | (VISIBLE | IN_WORD) << FLAGS_BIT
    return is_foreign


@part
def _put_word(folded: Bytes, kinds: Bytes, at: int, letters: Codes, count: int, most: int) -> int:
    """Write letters over others, each stretched one `most` times. Returns where they end."""
    n = u64(0)
    while n < count:
        char, run = u64(letters[n]), ONE
        while n + run < count and letters[n + run] == char:
            run += ONE
        flags = char >> u64(FLAGS_BIT)
        for _ in range(most if run > 2 and char % u64(WIDE_MARK) >= 0x61 else run):
            folded[at], kinds[at] = char, flags & KINDS
            if flags & WIDE:
                folded[at + ONE], folded[at + u64(2)] = char >> u64(8), char >> u64(16)
                kinds[at + ONE] = kinds[at + u64(2)] = IN_WORD | WIDE
            at += u64(WIDE_BYTES) if flags & WIDE else ONE
        n += run
    return at


@part
def _extra(extras: Codes, count: int, hashed: int, place: int) -> int:
    extras[count, 0], extras[count, 1] = hashed >> u64(32), place
    return count + u64(count + ONE < u64(len(extras)))


@part
def _unmask(scratch: Scratch, size: int, twins: Bytes) -> int:
    """Respell each disguised word plainly, in its own place. Returns the number of extras: the word
    as it was, which keeps honest words apart, and other words that it may stand for."""
    folded, kinds, letters, marks = scratch.folded, scratch.kinds, scratch.letters, scratch.marks
    _mark_suspects(folded, kinds, size, marks)
    at, done, extras = ONE, ONE, u64(0)
    while at < size:
        eight = _eight(marks, at)
        if eight == u64(0):
            at += u64(8)
            continue
        at += u64(trailing_zeros(eight)) >> u64(3)
        start = at
        if at >= size:
            break
        while start > done and kinds[start - ONE] & IN_WORD:
            start -= ONE
        count, end = u64(0), start
        is_suffix = folded[start - ONE] == 0x27 and kinds[start - u64(2)] & IN_WORD > 0
        if not is_suffix:
            count, end = _spelt_out(folded, kinds, start, size, letters)
        is_spelt_out = count > 0
        if not is_spelt_out:
            count, end = _whole_word(folded, kinds, start, letters)
        at = done = max(end, at + ONE)
        if count > 1 or (count and kinds[start] & HAS_TWIN):
            before = _hash(folded, start, end)
            is_foreign = _fold_letters(letters, count, twins)
            stop = _put_word(folded, kinds, start, letters, count, ONE)
            doubled = u64(0)
            if stop - start < count:  # it was stretched
                doubled = _hash(
                    folded, start, _put_word(folded, kinds, start, letters, count, u64(2))
                )
                _put_word(folded, kinds, start, letters, count, ONE)
            _blank(folded, kinds, stop, end)
            plain = _hash(folded, start, stop)
            # Words that are spelt out with spaces run together.
            for cut in range(start + ONE, stop if is_spelt_out and count < MOST_PARTED else start):
                if cut - start >= LEAST_SPLIT:
                    extras = _extra(scratch.extras, extras, _hash(folded, start, cut), start)
                if stop - cut >= LEAST_SPLIT:
                    extras = _extra(scratch.extras, extras, _hash(folded, cut, stop), start)
            if doubled:
                extras = _extra(scratch.extras, extras, doubled, start)
            if before != plain and not is_foreign:
                extras = _extra(scratch.extras, extras, before, start)
    return extras


@part
def _add_triples(scratch: Scratch, tokens: int, extras: int) -> int:
    """A cluster of Thai letters says less than a Chinese character, so it takes three."""
    hashes, starts = scratch.hashes, scratch.starts
    for token in range(u64(2), max(tokens, u64(2))):
        if scratch.kinds[starts[token - ONE]] & IN_CLUSTER:
            first = _mix(u64(hashes[token - u64(2)]) << u64(32) | u64(hashes[token - ONE]))
            extras = _extra(
                scratch.extras, extras, _mix(first + u64(hashes[token])), starts[token - ONE]
            )
    return extras


@part
def _add_counts(scratch: Scratch, tokens: int, extras: int) -> int:
    features, counts = scratch.features, scratch.counts
    for place in range(tokens + tokens - ONE):
        bucket = u64(features[place])
        counts[bucket] = count = u64(counts[bucket]) + ONE
        if count >= LEAST_COUNT and not count & (count - ONE):
            token = place if place < tokens else place - tokens
            hashed = _mix(_mix(bucket << u64(32) | count))
            extras = _extra(scratch.extras, extras, hashed, scratch.starts[token])
    for place in range(tokens + tokens - ONE):
        counts[features[place]] = 0
    return extras


@part
def _tokenise(
    data: Bytes, start: int, end: int, alphabet: Alphabet, scratch: Scratch
) -> tuple[int, int, int]:
    """Fill `scratch`. Return the number of tokens, of distinct ones, and of buckets in all."""
    folded, kinds, starts, hashes = scratch.folded, scratch.kinds, scratch.starts, scratch.hashes
    features, firsts, buckets, seen = (
        scratch.features,
        scratch.firsts,
        scratch.buckets,
        scratch.seen,
    )
    size, met = _fold(data, u64(start), u64(end), alphabet, folded, kinds)
    is_unmasked = len(alphabet.twins) > 0
    extras = _unmask(scratch, size, alphabet.twins) if is_unmasked else u64(0)
    tokens = _split(kinds, size, starts)
    for token in range(tokens):
        hashes[token] = _hash(folded, u64(starts[token]), u64(starts[token + ONE])) >> u64(32)
    for token in range(tokens):
        features[token] = hashes[token] >> u32(32 - BITS)
    pairs = max(tokens, ONE) - ONE
    for token in range(pairs):
        pair = u32(hashes[token] * PAIR_MIX) ^ hashes[token + ONE]
        features[tokens + token] = u32(pair * BUCKET_MIX) >> u32(32 - BITS)
    if met & IN_CLUSTER:
        extras = _add_triples(scratch, tokens, extras)
    if is_unmasked and tokens >= COUNTED_TOKENS:
        extras = _add_counts(scratch, tokens, extras)
    for extra in range(extras):
        features[tokens + pairs + extra] = scratch.extras[extra, 0] >> u32(32 - BITS)
    distinct = _note_new(features, u64(0), tokens, seen, firsts, u64(0))
    found = _note_new(features, tokens, tokens + pairs + extras, seen, firsts, distinct)
    for place in range(found):
        buckets[place] = bucket = features[firsts[place]]
        seen[bucket >> u32(3)] = 0
    return tokens, distinct, found


@part
def _subwords(scratch: Scratch, token: int) -> int:
    """List the buckets of a word's n-grams."""
    folded, kinds, letters, grams = scratch.folded, scratch.kinds, scratch.letters, scratch.grams
    at, length, count = u64(scratch.starts[token]), ONE, u64(0)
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
    of all buckets. The distinct tokens come first, then the pairs and extras, then the subwords.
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


@inlined
def _recall(scratch: Scratch, token: int, table: Singles, memo: Memo) -> int:
    """The row of the memo that has the sums of a word's subwords."""
    word = _hash(scratch.folded, u64(scratch.starts[token]), u64(scratch.starts[token + ONE]))
    slot = word >> u64(64 - MEMO_BITS)
    if memo.words[slot] != word:
        memo.words[slot] = word
        for column in range(u64(table.shape[1])):
            memo.sums[slot, column] = 0
        _add_rows(table, scratch.grams, _subwords(scratch, token), memo.sums, slot)
    return slot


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
    subwords = len(table) > TOKEN_BUCKETS
    for row in range(u64(len(offsets) - 1)):
        start, end = offsets[row], offsets[row if skipped[row] else row + ONE]
        tokens, distinct, found = _tokenise(data, start, end, alphabet, scratch)
        lengths[row] = tokens
        _add_rows(table, scratch.buckets, found, sums, row)
        for place in range(distinct if subwords else u64(0)):
            token = u64(scratch.firsts[place])
            if scratch.kinds[scratch.starts[token]] & IN_WORD:
                slot = _recall(scratch, token, table, memo)
                for column in range(u64(table.shape[1])):
                    sums[row, column] += memo.sums[slot, column]


@part
def _is_recent(recent: Ints, bucket: int, token: int, reach: int) -> bool:
    slot = bucket & u64((1 << RECENT_BITS) - 1)
    if recent[slot, 0] == bucket and i64(token) - recent[slot, 1] < reach:
        return True
    recent[slot, 0], recent[slot, 1] = bucket, token
    return False


@kernel
def running_sums(
    data: Bytes,
    start: int,
    end: int,
    alphabet: Alphabet,
    scratch: Scratch,
    table: Singles,
    memo: Memo,
    column: int,
    reach: int,
    recent: Ints,
    sums: Floats,
) -> int:
    """Write to row n + 1 of `sums` what tokens 0 to n add up to, in two columns of `table`. Each
    has its subwords and its pair with the next. A repeat within `reach` adds nothing. Returns the
    number of tokens."""
    tokens, _, _ = _tokenise(data, start, end, alphabet, scratch)
    recent[:, 0] = -1
    weight = square = sums[0, 0] = sums[0, 1] = 0.0
    for token in range(tokens):
        for place in range(token, tokens + tokens - ONE, tokens):
            bucket = u64(scratch.features[place])
            if _is_recent(recent, bucket, token, reach):
                continue
            weight, square = weight + table[bucket, column], square + table[bucket, column + 1]
            is_word = place == token and scratch.kinds[scratch.starts[token]] & IN_WORD
            if is_word and len(table) > TOKEN_BUCKETS:
                slot = _recall(scratch, token, table, memo)
                weight, square = (
                    weight + memo.sums[slot, column],
                    square + memo.sums[slot, column + 1],
                )
        sums[token + ONE, 0], sums[token + ONE, 1] = weight, square
    return tokens


@kernel
def folded_places(
    points: Codes, alphabet: Alphabet, folded: Bytes, kinds: Bytes, out: Codes
) -> None:
    """Write where in the folded text each of a text's characters ends."""
    size = _put(folded, kinds, u64(0), u64(SPACE))
    for n in range(len(points)):
        entry = u64(alphabet.entries[points[n]])
        if entry < u64(SPECIAL):
            size = _put(folded, kinds, size, entry)
        else:
            size = _put_special(folded, kinds, size, entry, alphabet)
        out[n] = size
