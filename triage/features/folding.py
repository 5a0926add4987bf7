"""Decodes a text and folds it by an alphabet, so that case, width and the like are gone.

Folded text is bytes, so that a token is hashed eight letters at a time: the low byte of an ASCII
character's code, and the low three of a wide one's. Each byte also has a kind. A first byte's is
the character's flags but WIDE, and a later byte's its IN_WORD and WIDE flags.
"""

from triage.compiled import (
    Bytes,
    Codes,
    kernel,
    part,
    trailing_zeros,
    u8,
    u64,
)
from triage.features.alphabet import (
    FLAGS_BIT,
    IN_WORD,
    IS_CAPITAL,
    SPACE,
    SPECIAL,
    UNSPACED,
    VISIBLE,
    WIDE,
    WIDE_MARK,
    Alphabet,
)
from triage.features.eights import EACH, LOW_BYTES, ONE, get_eight, mix, set_eight

WIDE_BYTES = 3
KINDS = u64((0xFF ^ WIDE) + (IN_WORD | WIDE) * 0x010100)
PADDING = 80  # bytes after a folded text, since it is read and written many bytes at a time


@part
def put_char(folded: Bytes, kinds: Bytes, size: int, char: int) -> int:
    """Append the character with this code, and return the new size."""
    flags = char >> u64(FLAGS_BIT)
    set_eight(folded, size, char)
    set_eight(kinds, size, flags * u64(0x010101) & KINDS)
    return size + ONE + (flags & u64(WIDE)) // u64(WIDE) * u64(WIDE_BYTES - 1)


@part
def char_at(folded: Bytes, kinds: Bytes, at: int) -> tuple[int, int]:
    """The code that `put_char` wrote at `at`, and where the next one starts."""
    flags = u64(kinds[at] | kinds[at + ONE] & WIDE)
    width = u64(WIDE_BYTES) if flags & u64(WIDE) else ONE
    return get_eight(folded, at) & LOW_BYTES[width] | flags << u64(FLAGS_BIT), at + width


@part
def put_special(folded: Bytes, kinds: Bytes, size: int, entry: int, alphabet: Alphabet) -> int:
    first = entry & LOW_BYTES[3]
    for place in range(first, first + ((entry ^ u64(SPECIAL)) >> u64(FLAGS_BIT))):
        char = u64(alphabet.expansions[place])
        kinds[size] = 0
        last = size - (u64(WIDE_BYTES) if kinds[size - ONE] & WIDE else ONE)
        letter = char_at(folded, kinds, last)[0] & ~u64(IS_CAPITAL << FLAGS_BIT)
        pair = letter << u64(32) | char
        low, high = 0, len(alphabet.pairs) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if alphabet.pairs[middle] < pair else (low, middle)
        if alphabet.pairs[low] == pair:
            size, char = last, u64(alphabet.composed[low])
        elif len(alphabet.twins) and u64(0x300) <= char % u64(WIDE_MARK) < u64(0x370):
            continue  # struck through, or stacked
        size = put_char(folded, kinds, size, char)
    return size


@part
def _ascii_run(data: Bytes, at: int, end: int) -> int:
    """How many bytes from `at` on are ASCII, leaving out the last few before `end`."""
    run = u64(0)
    while at + run + u64(8) <= end:
        others = get_eight(data, at + run) & u64(0x80) * EACH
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
def blank(folded: Bytes, kinds: Bytes, start: int, end: int) -> None:
    for at in range(start, end):
        folded[at] = kinds[at] = 0


@part
def _more(point: int, byte: int) -> int:
    return point << u64(6) | u64(byte & 0x3F)


@part
def fold(
    data: Bytes, at: int, end: int, alphabet: Alphabet, folded: Bytes, kinds: Bytes
) -> tuple[int, int]:
    """Decode and fold UTF-8, after a space. Any bytes are safe. Marks between the characters of a
    script without spaces are blanked. Returns the size, and all the flags that were met."""
    entries, size = alphabet.entries, put_char(folded, kinds, u64(0), u64(SPACE))
    gap, met = u64(0), u64(0)  # `gap` follows the last such character, unless a word has since
    while at < end:
        point = u64(data[at])
        if point < u64(0x80):
            if at + u64(8) <= end and not get_eight(data, at) & u64(0x80) * EACH:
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
            size, met = put_char(folded, kinds, size, entry), met | flags
            if flags & u64(UNSPACED):
                if gap and gap < before:
                    blank(folded, kinds, gap, before)
                gap = size
            elif flags & u64(IN_WORD):
                gap = u64(0)
        else:
            size = put_special(folded, kinds, size, entry, alphabet)
            last = kinds[size - (u64(WIDE_BYTES) if kinds[size - ONE] & WIDE else ONE)]
            gap = size if last & UNSPACED else u64(0) if last & IN_WORD else gap
    for n in range(PADDING):
        kinds[size + u64(n)] = 0
    return size, met


@part
def hash_of(folded: Bytes, at: int, end: int) -> int:
    """Of the token at `at`. The spaces between it and `end` change nothing."""
    hashed = u64(0)
    while end - at > u64(8):
        eight = get_eight(folded, at)
        hashed = mix(hashed + eight) if eight else hashed
        at += u64(8)
    eight = get_eight(folded, at) & LOW_BYTES[end - at]
    return mix(hashed + eight) if eight else hashed


@kernel
def folded_places(
    points: Codes, alphabet: Alphabet, folded: Bytes, kinds: Bytes, out: Codes
) -> None:
    """Write where in the folded text each of a text's characters ends."""
    size = put_char(folded, kinds, u64(0), u64(SPACE))
    for n in range(len(points)):
        entry = u64(alphabet.entries[points[n]])
        if entry < u64(SPECIAL):
            size = put_char(folded, kinds, size, entry)
        else:
            size = put_special(folded, kinds, size, entry, alphabet)
        out[n] = size
