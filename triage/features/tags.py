"""One quick look at each text's tags: is it HTML, and what is left for the parser to do?

The parser holds the GIL for most of its work, so it is asked as little as can be. Like the
tokeniser, this is part of the model format. tests/features/test_markup.py has it as patterns.
"""

import numpy as np

from triage.compiled import Bytes, Ints, i64, kernel, part, u8, u64

DEEPEST = 2000  # parsing takes time in the square of the depth, so deeper text stays as it is
LONGEST_NAME = 10

BLOCKS = (
    "address article aside blockquote body br center dd details div dl dt figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr html li main nav ol option p pre section summary table td th "
    "title tr ul"
)
INLINE = "a b code em font head i iframe s script small span strong style sub sup u"
OPENINGS = "html head body div p article section h1 h2 h3 h4 h5 h6"
UNSEEN = "script style template noscript iframe title"
UNNESTED = "p br hr li img td th tr dd dt option meta link input"

# What a tag's name means.
BLOCK, COMMON, OPENS, HIDES, FLAT, LINKS, SHOWS, RULES, BREAKS, WIKI, DOCTYPE = (
    1 << bit for bit in range(11)
)
_MEANINGS = {
    BLOCK: BLOCKS,
    COMMON: f"{BLOCKS} {INLINE}",  # its end tag makes a text HTML
    OPENS: OPENINGS,
    HIDES: UNSEEN,
    FLAT: UNNESTED,
    LINKS: "a",
    SHOWS: "a img",  # makes a text HTML if it has an attribute
    RULES: "br hr",  # does so by itself
    BREAKS: "br p",  # does nothing but part words
    WIKI: "ref",
    DOCTYPE: "!doctype",
}
# What is found in a text, besides HIDES and LINKS.
HTML, PARSE = 1 << 11, 1 << 12

LESS, MORE, SLASH, EQUALS, AMPERSAND, SPACE = b"<>/=& "
ONE = u64(1)


def _tables() -> tuple[Bytes, Ints, Ints]:
    """Each byte's six-bit code in a name, the sorted names in that code, and their meanings."""
    codes, meanings = np.zeros(256, np.uint8), {0: 0, 2**62: 0}
    for code, char in enumerate("abcdefghijklmnopqrstuvwxyz0123456789!-", 1):
        codes[[ord(char), ord(char.upper())]] = code
    for meaning, names in _MEANINGS.items():
        for name in names.split():
            key = sum(int(codes[ord(char)]) << 6 * place for place, char in enumerate(name))
            meanings[key] = meanings.get(key, 0) | meaning
    keys = sorted(meanings)
    return codes, np.array(keys, np.int64), np.array([meanings[key] for key in keys], np.int64)


CODES, NAMES, MEANINGS = _tables()


@part
def _name(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The meaning of the name at `start`, and where it ends."""
    at, key = start, 0
    while at < end and CODES[data[at]]:
        key |= i64(CODES[data[at]]) << 6 * min(i64(at - start), LONGEST_NAME - 1)
        at += ONE
    low, high = 0, len(NAMES) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if NAMES[middle] < key else (low, middle)
    return MEANINGS[low] if NAMES[low] == key and at - start <= LONGEST_NAME else 0, at


@part
def _bare_end(data: Bytes, at: int, end: int) -> int:
    """Where the tag ends, if nothing but spaces and a slash follows its name. Otherwise 0."""
    while at < end and data[at] <= SPACE:
        at += ONE
    at += u64(at < end and data[at] == SLASH)
    return at + ONE if at < end and data[at] == MORE else u64(0)


@part
def _has_attribute(data: Bytes, at: int, end: int) -> bool:
    if at < end and data[at] <= SPACE:
        while at < end and data[at] != LESS and data[at] != MORE:
            if data[at] == EQUALS:
                return True
            at += ONE
    return False


@part
def _glance(data: Bytes, start: int, end: int) -> tuple[bool, bool]:
    """Whether the text has a `<`, and `[[` or `{{`. It has no branch, so it becomes SIMD."""
    found = u8(0)
    for at in range(start + ONE, end):
        before, byte = data[at - ONE], data[at]
        doubled = (before == byte) & ((byte == 0x5B) | (byte == 0x7B))
        found = u8(found | u8(before == LESS) | u8(doubled) * u8(2))
    return found & 1 > 0, found & 2 > 0


@part
def _space_out(data: Bytes, at: int, end: int, out: Bytes, size: int) -> tuple[int, int]:
    """Copy a text that is HTML to `out`. Return what was found, and the new size of `out`."""
    bracketed, wiki = _glance(data, at, end)
    while at < end and data[at] <= SPACE:
        at += ONE
    # Wiki markup borrows a few tags, and a parser would swallow parts of the rest.
    if not bracketed or (wiki and data[at] != LESS):
        return 0, size
    first, before, found, depth, opened, tagged = at, size, 0, 0, False, False
    while at < end:
        byte = data[at]
        if byte == LESS:
            closing = at + ONE < end and data[at + ONE] == SLASH
            start = at + ONE + u64(closing)
            meaning, after = _name(data, start, end)
            bare_end = _bare_end(data, after, end)
            if closing:
                tagged |= meaning & COMMON > 0 and bare_end > 0
                wiki |= meaning & WIKI > 0 and bare_end > 0
            else:
                attribute = meaning & (SHOWS | OPENS) > 0 and _has_attribute(data, after, end)
                tagged |= (meaning & RULES > 0 and bare_end > 0) or (
                    meaning & SHOWS > 0 and attribute
                )
                if at == first:
                    opened = meaning & DOCTYPE > 0 or (
                        meaning & OPENS > 0 and (bare_end > 0 or attribute)
                    )
            if after > start and CODES[data[start]] <= 26 and not meaning & FLAT:
                depth = max(depth - 1, 0) if closing else depth + 1
                if depth > DEEPEST:
                    return 0, before
            if meaning & BLOCK:
                out[size] = SPACE
                size += ONE
            if meaning & BREAKS and bare_end:
                at = bare_end
                continue
            found |= PARSE | meaning & (HIDES | LINKS)
        elif byte == AMPERSAND:
            found |= PARSE
        out[size] = byte
        at, size = at + ONE, size + ONE
    return (found | HTML, size) if opened or (tagged and not wiki) else (0, before)


@kernel
def space_out(data: Bytes, offsets: Ints, found: Ints, out: Bytes, ends: Ints) -> None:
    """Copy the texts that are HTML to `out`, with a space before each tag that parts words and
    in place of each plain `<p>` and `<br>`. For each text, note what was found, which is 0 unless
    it is HTML, and where its copy ends."""
    size = u64(0)
    for row in range(len(found)):
        found[row], size = _space_out(data, u64(offsets[row]), u64(offsets[row + 1]), out, size)
        ends[row] = size
