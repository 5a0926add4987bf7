"""Respells a folded text's disguised words plainly. Each rule is part of the model format."""

import numpy as np

from triage.compiled import (
    Bytes,
    Codes,
    inlined,
    part,
    trailing_zeros,
    u8,
    u64,
)
from triage.features.alphabet import (
    FLAGS_BIT,
    HAS_TWIN,
    IN_WORD,
    IS_CAPITAL,
    SPACE,
    UNSPACED,
    VISIBLE,
    WIDE,
    WIDE_MARK,
)
from triage.features.eights import ONE, get_eight
from triage.features.folding import KINDS, WIDE_BYTES, blank, char_at, hash_of
from triage.features.scratch import (
    LONGEST_WORD,
    Scratch,
    add_extra,
)

LEAST_PARTED, WIDEST_GAP = 3, 9  # letters of a word that is spelt out, and bytes between them
LEAST_SPLIT, MOST_PARTED = 4, 40  # letters of a word at either end of such a run, and of the run
# The letters that digits and symbols stand for.
STANDS_FOR = np.zeros(128, np.uint8)
STANDS_FOR[list(b"01345789@$!")] = list(b"oieastbgasi")
# By the twin of a small Greek letter, its capital's. Only among Latin letters is that meant.
AS_CAPITAL = np.arange(128, dtype=np.uint8)
AS_CAPITAL[list(b"nvu")] = list(b"hny")


@inlined
def _is_letter(byte: int, kind: int) -> int:
    return u8(kind == VISIBLE | IN_WORD) & u8(byte >= 0x61)


@inlined
def _is_digit(byte: int, kind: int) -> int:
    return u8(kind == VISIBLE | IN_WORD) & u8(byte < 0x61)


@part
def _mark_suspects(folded: Bytes, kinds: Bytes, size: int, marks: Bytes) -> None:
    """Mark what may be a disguise. It has no branch, so it becomes SIMD."""
    # The first has too little before it for the tests below.
    marks[ONE] = (
        kinds[ONE] & IN_WORD
        | u8(folded[ONE] == 0x24)
        | u8(folded[ONE] == 0x40) & u8(folded[u64(2)] == 0x24)
    )
    for at in range(u64(2), size + u64(32)):
        byte, kind, after = folded[at], kinds[at], folded[at + ONE]
        letter, word = _is_letter(byte, kind), u8(kind & IN_WORD > 0)
        follows, leads = (
            _is_letter(folded[at - ONE], kinds[at - ONE]),
            _is_letter(after, kinds[at + ONE]),
        )
        stretched = letter & u8(byte == after) & u8(byte == folded[at + u64(2)])
        stretched &= follows | u8(byte != 0x77) | u8(folded[at + u64(3)] != 0x2E)  # www.
        # 2 and 6 stand for no letter, and three digits in a row are a number.
        spells = _is_digit(byte, kind) & u8(byte != 0x32) & u8(byte != 0x36)
        number_follows = _is_digit(after, kinds[at + ONE]) & _is_digit(
            folded[at + u64(2)], kinds[at + u64(2)]
        )
        number_precedes = _is_digit(folded[at - ONE], kinds[at - ONE]) & _is_digit(
            folded[at - u64(2)], kinds[at - u64(2)]
        )
        digit = spells & (follows & (number_follows ^ u8(1)) | leads & (number_precedes ^ u8(1)))
        # A lone letter matters only if the next word is one too.
        second, third, fourth = kinds[at + u64(2)], kinds[at + u64(3)], kinds[at + u64(4)]
        is_longer = second & third | ~second & (
            third & fourth | ~third & fourth & kinds[at + u64(5)]
        )
        around = kinds[at - ONE] | kinds[at + ONE] | is_longer
        alone = word & u8(around & IN_WORD == 0) & (letter | u8(after == SPACE) | u8(after == 0x2E))
        styled = u8(byte == 0x2A) | u8(byte == 0x5F) | u8(byte == 0x7E) | u8(byte == 0x60)
        symbol = u8(byte == 0x24) | (u8(byte == 0x40) | u8(byte == 0x21)) & leads
        styled |= u8(byte == 0x7C) & u8(after == 0x7C)
        opens = u8(byte == 0x24) & leads | u8(byte == 0x40) & u8(after == 0x24)
        inside = u8(kind == VISIBLE) & (follows & (styled | symbol) | opens)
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
        char, after = char_at(folded, kinds, at)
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
            and not kinds[char_at(folded, kinds, at)[1]] & IN_WORD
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
            letters[count], at = char_at(folded, kinds, at)
        elif (
            is_ascii_mark
            and STANDS_FOR[byte]
            and (byte == 0x24 or folded[at + ONE] == 0x24 or kinds[at + ONE] & IN_WORD)
        ):
            letters[count], at = byte, at + ONE
        elif is_ascii_mark and (byte == 0x2A or byte == 0x5F or byte == 0x7E or byte == 0x60):
            at += ONE
            continue
        elif is_ascii_mark and byte == 0x7C and folded[at + ONE] == 0x7C:  # a spoiler's
            at += u64(2)
            continue
        else:
            break
        count, end = count + ONE, at
    return count, end


@inlined
def _fold_letters(letters: Codes, count: int, twins: Bytes) -> tuple[bool, bool]:
    """Put plain letters for look-alikes, accents and digits. Returns whether the word is changed
    or stretched, and whether any letter has no twin."""
    digits, others, is_changed, is_foreign, has_latin = u64(0), u64(0), False, False, False
    for n in range(count):
        has_latin |= letters[n] % u64(WIDE_MARK) < u64(0x80)
    for n in range(count):
        point = letters[n] % u64(WIDE_MARK)
        is_changed |= n > ONE and letters[n] == letters[n - ONE] == letters[n - u64(2)]
        if letters[n] >> u64(FLAGS_BIT) & HAS_TWIN:
            is_capital = has_latin and letters[n] >> u64(FLAGS_BIT) & IS_CAPITAL > 0
            twin = AS_CAPITAL[twins[point]] if is_capital else twins[point]
            letters[n] = twin | (VISIBLE | IN_WORD) << FLAGS_BIT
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
            letters[n], is_changed = STANDS_FOR[point] | (VISIBLE | IN_WORD) << FLAGS_BIT, True
    return is_changed, is_foreign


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
def _add_pieces(scratch: Scratch, start: int, end: int, extras: int) -> int:
    """The words between the marks that a word was gathered through."""
    first = start
    for at in range(start, end + ONE):
        if at == end or not scratch.kinds[at] & IN_WORD:
            if first < at and at - first < end - start:
                extras = add_extra(
                    scratch.extras, extras, hash_of(scratch.folded, first, at), start
                )
            first = at + ONE
    return extras


@part
def unmask(scratch: Scratch, size: int, twins: Bytes, with_pieces: bool) -> int:
    """Respell each disguised word plainly, in its own place. Returns the number of extras: the word
    as it was, which keeps honest words apart, and other words that it may stand for."""
    folded, kinds, letters, marks = scratch.folded, scratch.kinds, scratch.letters, scratch.marks
    _mark_suspects(folded, kinds, size, marks)
    at, done, extras = ONE, ONE, u64(0)
    while at < size:
        eight = get_eight(marks, at)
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
        if not is_suffix and kinds[start] & IN_WORD:
            count, end = _spelt_out(folded, kinds, start, size, letters)
        is_spelt_out = count > 0
        if not is_spelt_out:
            count, end = _whole_word(folded, kinds, start, letters)
        at = done = max(end, at + ONE)
        if count > 1 or (count and kinds[start] & HAS_TWIN):
            is_changed, is_foreign = _fold_letters(letters, count, twins)
            if not is_changed and end - start == count:
                continue
            before = hash_of(folded, start, end)
            if with_pieces and not is_spelt_out:
                extras = _add_pieces(scratch, start, end, extras)
            stop = _put_word(folded, kinds, start, letters, count, ONE)
            doubled = u64(0)
            if stop - start < count:  # it was stretched
                doubled = hash_of(
                    folded, start, _put_word(folded, kinds, start, letters, count, u64(2))
                )
                _put_word(folded, kinds, start, letters, count, ONE)
            blank(folded, kinds, stop, end)
            plain = hash_of(folded, start, stop)
            # Words that are spelt out with spaces run together.
            for cut in range(start + ONE, stop if is_spelt_out and count < MOST_PARTED else start):
                if cut - start >= LEAST_SPLIT:
                    extras = add_extra(scratch.extras, extras, hash_of(folded, start, cut), start)
                if stop - cut >= LEAST_SPLIT:
                    extras = add_extra(scratch.extras, extras, hash_of(folded, cut, stop), start)
            if doubled:
                extras = add_extra(scratch.extras, extras, doubled, start)
            if before != plain and not is_foreign:
                extras = add_extra(scratch.extras, extras, before, start)
    return extras
