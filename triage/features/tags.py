"""One quick look at each text: is it HTML, and which of its `<` start no tag?

Most texts have no markup, and are spared the parser. A browser would
swallow what follows a stray `<` or an unclosed `<title>`. A site shows it, so those are escaped.
"""

import numpy as np

from triage.compiled import Bytes, Ints, i64, inlined, kernel, part, trailing_zeros, u8, u32, u64
from triage.features.eights import EACH, ONE, get_eight, set_eight

DEEPEST = 2000  # parsing takes time in the square of the depth, so deeper text stays as it is
LONGEST_NAME = 10
LONGEST_ENTITY, LONGEST_TAG = 33, 1 << 20
WIKI_LINKS = 2  # from which a text is wiki markup
MOST_UNCLOSED = 8  # after which no end is looked for, or that would take quadratic time

BLOCKS = (
    "address article aside blockquote body br center dd details div dl dt figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr html li main nav ol option p pre section summary table td th "
    "title tr ul"
)
INLINE = "a b code em font head i iframe s script small span strong style sub sup u"
OPENINGS = "html head body div p article section h1 h2 h3 h4 h5 h6"
UNSEEN = "script style template noscript iframe title noembed noframes video audio datalist"
UNPARSED = f"{UNSEEN} textarea xmp plaintext"  # they run on to their end tags
UNNESTED = "p br hr li img td th tr dd dt option meta link input"

# What a tag's name means.
BLOCK, COMMON, OPENS, HIDES, FLAT, LINKS, SHOWS, RULES, WIKI, DOCTYPE, RUNS_ON = (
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
    WIKI: "ref",
    RUNS_ON: UNPARSED,
    DOCTYPE: "!doctype",
}
# What is found in a text, besides HIDES and LINKS.
HTML, PARSE, STYLED, COPIED, ENTITIES = (1 << bit for bit in range(12, 17))

LESS, MORE, SLASH, EQUALS, AMPERSAND, SPACE = b"<>/=& "
ESCAPED, COMMENT, COMMENT_END, HIDDEN, NONE, FONT, OPACITY = (
    np.frombuffer(word, np.uint8)
    for word in (b"&lt;", b"<!--", b"-->", b"hidden", b"none", b"font", b"opacity")
)
GROWTH = len(ESCAPED)
# So common that it pays to replace them here. Each row is an entity, and last its character.
USUAL = {"&amp;": "&", "&nbsp;": " ", "&quot;": '"', "&#39;": "'", "&#x27;": "'", "&lt;": "<"}
USUAL |= {"&gt;": ">", "&ndash;": "-", "&mdash;": "-", "&rsquo;": "'"}
USUAL_ENTITIES = np.array(
    [list(f"{name:7}{char}".encode()) for name, char in USUAL.items()], np.uint8
)
USUAL_SIZES = np.array(list(map(len, USUAL)), np.uint64)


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
def _is_at(data: Bytes, at: int, end: int, word: Bytes) -> bool:
    """In any letter case."""
    for n in range(len(word)):
        if at + u64(n) >= end or data[at + u64(n)] | 0x20 != word[n] | 0x20:
            return False
    return True


@part
def _is_zero(data: Bytes, at: int, end: int) -> bool:
    """Whether the style that starts at `at` has no digit but 0 before its unit."""
    while at < end and data[at] != 0x3A and CODES[data[at]]:
        at += ONE
    has_zero = False
    while at < end and (
        data[at] <= SPACE or data[at] == 0x3A or data[at] == 0x2E or data[at] == 0x30
    ):
        has_zero, at = has_zero or data[at] == 0x30, at + ONE
    return has_zero and not (at < end and 0x30 < data[at] <= 0x39)


@part
def _attributes(data: Bytes, at: int, end: int) -> tuple[bool, int]:
    """Whether what follows a name ends as a tag does, and STYLED if it may hide its element."""
    quote, styled, has_value, words, brackets = 0, 0, False, 0, 0
    while at < end and brackets < MOST_UNCLOSED:
        byte = data[at]
        if byte == quote or (
            not quote and (byte == 0x22 or byte == 0x27) and data[at - ONE] == EQUALS
        ):
            quote = 0 if quote else byte
        elif not quote and (byte == LESS or byte == MORE):
            return byte == MORE and (has_value or words < 2 or styled > 0), styled
        has_value, brackets = has_value or byte == EQUALS, brackets + (byte == LESS)
        words += byte > SLASH and data[at - ONE] <= SPACE
        letter = byte | 0x20
        if byte == AMPERSAND and at + ONE < end and data[at + ONE] == 0x23:  # it may spell any word
            styled = STYLED
        if letter == 0x68 or letter == 0x6E:
            styled |= STYLED * _is_at(data, at, end, HIDDEN if letter == 0x68 else NONE)
        elif letter == 0x66 or letter == 0x6F:
            is_named = _is_at(data, at, end, FONT if letter == 0x66 else OPACITY)
            styled |= STYLED * (is_named and _is_zero(data, at, end))
        at += ONE
    return False, 0


@part
def _end_tag(data: Bytes, name: int, at: int, end: int) -> int:
    """Where the name from `name` to `at` has its end tag, or 0."""
    for place in range(at, end):
        if (
            data[place - ONE] == LESS
            and data[place] == SLASH
            and _is_at(data, place + ONE, end, data[name:at])
        ):
            return place
    return u64(0)


@part
def _after_comment(data: Bytes, at: int, end: int) -> int:
    """0 if it never ends."""
    for place in range(at + u64(2), end):
        if data[place] == 0x2D and _is_at(data, place, end, COMMENT_END):
            return place + u64(len(COMMENT_END))
    return u64(0)


@part
def _is_entity(data: Bytes, at: int, end: int) -> bool:
    """One by number needs no semicolon."""
    if at + u64(2) < end and data[at + ONE] == 0x23 and CODES[data[at + u64(2)]]:
        return True
    for place in range(at + ONE, min(end, at + u64(LONGEST_ENTITY))):
        if not CODES[data[place]] and data[place] != 0x23:
            return data[place] == 0x3B and place > at + u64(2)
    return False


@part
def _glance(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """Bits for whether the text has a `<` and a `&`, and its `[[` and `{{`. It becomes SIMD."""
    found, brackets = u8(0), u32(0)
    for at in range(start + ONE, end):
        before, byte = data[at - ONE], data[at]
        found = u8(found | u8(before == LESS) | u8(before == AMPERSAND) * u8(2))
        brackets = u32(brackets + u32((before == byte) & ((byte == 0x5B) | (byte == 0x7B))))
    return found, brackets


@inlined
def _spells(data: Bytes, at: int, word: Bytes) -> int:
    same = u8(1)
    for n in range(4):
        same = u8(same & u8(data[at + u64(n)] | 0x20 == word[n] | 0x20))
    return same


@part
def _may_hide(data: Bytes, start: int, end: int) -> bool:
    """Whether the text has the start of a comment, or of a word that hides. It becomes SIMD."""
    found = u8(0)
    for at in range(start, max(end, start + u64(3)) - u64(3)):
        hiding = _spells(data, at, HIDDEN) | _spells(data, at, NONE) | _spells(data, at, FONT)
        hiding |= _spells(data, at, OPACITY)
        found = u8(
            found
            | hiding
            | _spells(data, at, COMMENT)
            | u8(data[at] == AMPERSAND) & u8(data[at + ONE] == 0x23)
        )
    return found > 0


@part
def _copy_plain(data: Bytes, at: int, end: int, out: Bytes, size: int) -> tuple[int, int]:
    """Copy up to the next `<` or `&`, eight bytes at a time. Returns the new `at` and `size`."""
    while at + u64(8) <= end:
        eight = get_eight(data, at)
        set_eight(out, size, eight)
        less, ampersand = eight ^ EACH * u64(LESS), eight ^ EACH * u64(AMPERSAND)
        zeros = ((less - EACH) & ~less | (ampersand - EACH) & ~ampersand) & EACH * u64(0x80)
        if zeros:
            plain = u64(trailing_zeros(zeros)) >> u64(3)
            return at + plain, size + plain
        at, size = at + u64(8), size + u64(8)
    while at < end and data[at] != LESS and data[at] != AMPERSAND:
        out[size] = data[at]
        at, size = at + ONE, size + ONE
    return at, size


@part
def _tidy(
    data: Bytes, at: int, end: int, out: Bytes, size: int, is_literal: bool, wiki: bool
) -> tuple[int, int]:
    """Copy a text to `out` for the parser. Return what was found, and the new size of `out`."""
    first, found, depth, opened, tagged, unclosed = at, 0, 0, False, False, 0
    closes = u64(0)  # the end of the comment or script that we are in, which is looked for once
    while True:
        at, size = _copy_plain(data, at, end, out, size)
        if at == end:
            break
        byte = data[at]
        if byte == LESS:
            closing = at + ONE < end and data[at + ONE] == SLASH
            start = at + ONE + u64(closing)
            meaning, after = _name(data, start, end)
            bare_end, is_tag, styled = _bare_end(data, after, end), False, 0
            if _is_at(data, at, end, COMMENT):
                if closes <= at and unclosed < MOST_UNCLOSED:
                    closes = _after_comment(data, at, end)
                is_tag = closes > at
                unclosed, tagged = unclosed + (not is_tag), tagged or is_tag
            elif after > start and (CODES[data[start]] <= 26 or meaning & DOCTYPE > 0):
                is_tag, styled = _attributes(data, after, min(end, after + u64(LONGEST_TAG)))
                is_tag |= meaning & DOCTYPE > 0
                if is_tag and meaning & RUNS_ON and not closing:
                    if closes <= at and unclosed < MOST_UNCLOSED:
                        closes = _end_tag(data, start, after, end)
                    is_tag = closes > at
                    unclosed += not is_tag
            if not is_tag:
                for n in range(GROWTH):
                    out[size + u64(n)] = ESCAPED[n]
                at, size, found = at + ONE, size + u64(GROWTH), found | PARSE
                continue
            if closing:
                tagged |= meaning & COMMON > 0
                wiki |= meaning & WIKI > 0
            else:
                tagged |= meaning & RULES > 0 or (meaning & SHOWS > 0 and not bare_end)
                opened |= at == first and meaning & (DOCTYPE | OPENS) > 0
            if CODES[data[start]] <= 26 and not meaning & FLAT:
                depth = max(depth - 1, 0) if closing else depth + 1
                if depth > DEEPEST:
                    return 0, size
            if meaning & BLOCK:
                out[size] = SPACE
                size += ONE
            found |= PARSE | styled | meaning & (HIDES | LINKS)
        else:
            found |= PARSE
        out[size] = byte
        at, size = at + ONE, size + ONE
    wiki = wiki and (is_literal or not found & STYLED)
    return found | HTML if opened or (tagged and not wiki) else 0, size


@part
def _without_comments(
    data: Bytes, at: int, end: int, out: Bytes, size: int, may_hide: bool
) -> tuple[int, int]:
    """Copy a text that is not HTML. Return what was found, and the new size of `out`."""
    found, may_close = 0, True
    while True:
        at, size = _copy_plain(data, at, end, out, size)
        if at == end:
            return found, size
        byte, after = data[at], at + ONE
        if byte == LESS and may_close and _is_at(data, at, end, COMMENT):
            close = _after_comment(data, at, end)
            may_close = close > 0
            if may_close:
                at, found = close, found | COPIED
                continue
        elif byte == LESS and may_hide:
            found |= _attributes(data, after, min(end, after + u64(LONGEST_TAG)))[1]
        elif byte == AMPERSAND and _is_entity(data, at, end):
            for n in range(len(USUAL_SIZES)):
                if _is_at(data, at, end, USUAL_ENTITIES[n, : USUAL_SIZES[n]]):
                    byte, after = USUAL_ENTITIES[n, -1], at + USUAL_SIZES[n]
            found |= ENTITIES if after == at + ONE else COPIED
        out[size] = byte
        at, size = after, size + ONE


@kernel
def tidy(data: Bytes, offsets: Ints, is_literal: bool, found: Ints, out: Bytes, ends: Ints) -> None:
    """Copy the texts that have markup to `out`. HTML gets a space before each tag that parts words.
    For each text, note what was found, which is 0
    unless it was copied, and where its copy ends.

    Wiki markup borrows a few tags, and is parsed only if they may hide something. It and other text
    lose their comments and entities, unless the reading is literal.
    """
    size = u64(0)
    for row in range(len(found)):
        at, end = u64(offsets[row]), u64(offsets[row + 1])
        (has, brackets), marked, after = _glance(data, at, end), 0, size
        while at < end and data[at] <= SPACE:
            at += ONE
        is_wiki = has & 1 > 0 and brackets >= (1 if is_literal else WIKI_LINKS)
        if has & 1 and (data[at] == LESS or not is_wiki):
            marked, after = _tidy(data, at, end, out, size, is_literal, is_wiki)
        may_hide = has & 1 > 0 and not marked and _may_hide(data, at, end)
        if not marked and not is_literal and (has & 2 or may_hide):
            marked, after = _without_comments(data, at, end, out, size, may_hide)
            if marked & STYLED:
                marked, after = _tidy(data, at, end, out, size, is_literal, is_wiki)
        size = after if marked else size
        found[row], ends[row] = marked, size
