"""Writes the tokeniser's tables, from Python 3.11's Unicode database and from OpenCC.

    pip install opencc==1.4.2 && python tools/write_alphabets.py

A released table never changes. To read text in another way, add a `Reading`.
"""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np

from triage.features import alphabet
from triage.features.alphabet import (
    FLAGS_BIT,
    HAS_TWIN,
    IN_CLUSTER,
    IN_WORD,
    IS_CAPITAL,
    SPACE,
    SPECIAL,
    TWINNED_POINTS,
    UNSPACED,
    VISIBLE,
    WIDE,
    WIDE_MARK,
    Alphabet,
    Reading,
)

UNICODE_VERSION = "14.0.0"
WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "BOPOMOFO", "YI ")
IN_CLUSTERS = ("THAI ", "LAO ", "KHMER ", "MYANMAR ")
TRAILING_VOWELS = "ะาๅະາ"
INVISIBLE = ("VARIATION SELECTOR", "GRAPHEME JOINER", "HANGUL FILLER", "SEONG FILLER")
# What word processors and phones put in place of typed quotes and hyphens.
TYPED = str.maketrans("‘’‚‛“”„‟‐‒–—―", "''''" + '""""' + "-----")
# Within each script no two letters share a twin, so honest words stay apart.
LOOK_ALIKES = {
    **dict(zip("авекмнорстухіѕјԁԛԝӏ", "abekmhopctyxisjdqwl", strict=True)),
    **dict(zip("αβγεζηικμνορτυχω", "abyeznikmvoptuxw", strict=True)),
    **dict(zip("һүօսոհıɑɡɩʏ", "hyounhiagiy", strict=True)),
}
CAPITALS = "ΗΝΥ"  # see unmasking.py
STROKES = "丶丨丿"  # characters that serve as marks
DECORATED = re.compile(
    r"(?:NEGATIVE \w+ )?LATIN (?:(?:SMALL|CAPITAL) LETTER|LETTER SMALL CAPITAL) (\w)(?: WITH .*)?"
)


def literal_code(char: str) -> int:
    category = unicodedata.category(char)
    if char.isspace() or category == "Cc":
        return SPACE
    joins = category[0] in "LNM" and not unicodedata.name(char, "").startswith(WITHOUT_SPACES)
    wide = not char.isascii()
    return ord(char) | WIDE_MARK * wide | (VISIBLE | IN_WORD * joins | WIDE * wide) << FLAGS_BIT


def literal_fold(char: str) -> str:
    name = unicodedata.name(char, "")
    if unicodedata.category(char) == "Cf" or any(part in name for part in INVISIBLE):
        return ""
    # Going through upper case makes the dotless i one letter with I, as ß is with SS.
    plain = unicodedata.normalize("NFKC", char).upper().casefold()
    folded = unicodedata.normalize("NFKC", plain).translate(TYPED)
    # The tokeniser's buffers rely on a text having no more characters than bytes.
    return folded if len(folded) <= len(char.encode(errors="surrogatepass")) else char


def twin(char: str) -> str | None:
    """The ASCII letter that a character passes for."""
    if char.isascii():
        return None
    if found := DECORATED.fullmatch(unicodedata.name(char, "")):
        return found[1].lower()
    is_greek = unicodedata.name(char, "").startswith("GREEK")
    return LOOK_ALIKES.get(unicodedata.normalize("NFD", char)[0] if is_greek else char)


@cache
def simplified() -> dict[str, str]:
    """One character for all of its forms, in the mainland, Taiwan and Hong Kong."""
    from opencc import OpenCC

    chars = [chr(point) for point in (*range(0x3400, 0xA000), *range(0x20000, 0x31350))]
    leaders: dict[str, str] = {}

    def leader(char: str) -> str:
        return leader(leaders[char]) if char in leaders else char

    for scheme in ("t2s", "tw2s", "hk2s", "s2t", "s2tw", "s2hk"):
        converted = OpenCC(scheme).convert("\n".join(chars)).split("\n")
        for char, other in zip(chars, converted, strict=True):
            simple, full = map(leader, (other, char) if scheme.endswith("2s") else (char, other))
            if simple != full:
                leaders[full] = simple
    return {char: leader(char) for char in leaders}


def unmasked_code(char: str) -> int:
    code, name = literal_code(char), unicodedata.name(char, "")
    category = unicodedata.category(char)
    if category[0] in "LM" and name.startswith(IN_CLUSTERS):
        starts = category[0] == "L" and char not in TRAILING_VOWELS
        flags = WIDE | UNSPACED | IN_CLUSTER | VISIBLE * starts
        return ord(char) | WIDE_MARK | flags << FLAGS_BIT
    if category[0] == "L" and name.startswith(WITHOUT_SPACES) and char not in STROKES:
        return code | UNSPACED << FLAGS_BIT
    return code | (HAS_TWIN << FLAGS_BIT if ord(char) < TWINNED_POINTS and twin(char) else 0)


def unmasked_fold(char: str) -> str:
    name, is_mark = unicodedata.name(char, ""), unicodedata.category(char)[0] == "M"
    is_accent = 0x300 <= ord(char) < 0x370  # the tokeniser drops one that joins no letter
    if name == "ARABIC TATWEEL" or (
        is_mark and name.startswith(("ARABIC", "HEBREW", "COMBINING")) and "KANA" not in name
    ):
        return char if is_accent and literal_fold(char) == char else ""
    if char == "ı":  # a letter of its own in Turkish
        return char
    folded = (simplified().get(part, part) for part in literal_fold(char))
    return "".join((ord(part) >= TWINNED_POINTS and twin(part)) or part for part in folded)


def build(reading: Reading) -> Alphabet:
    is_literal = reading == Reading.LITERAL
    code: Callable[[str], int] = literal_code if is_literal else unmasked_code
    fold: Callable[[str], str] = literal_fold if is_literal else unmasked_fold
    chars = [chr(point) for point in range(sys.maxunicode + 1)]
    compositions = {code("i") << 32 | code("\u0307"): code("i")}  # the Turkish İ in lower case
    for char in chars:
        parts = unicodedata.decomposition(char).split()
        if len(parts) == 2 and not parts[0].startswith("<") and fold(char) == char:
            letter, accent = (code(chr(int(part, 16))) for part in parts)
            compositions[letter << 32 | accent] = code(char)
    accents = {pair & 0xFFFFFFFF for pair in compositions}
    accents |= set() if is_literal else set(map(code, chars[0x300:0x370]))
    entries: list[int] = []
    expansions: list[int] = []
    for char in chars:
        codes = [code(part) for part in fold(char)]
        if len(codes) == 1 and codes[0] not in accents:
            is_capital = not is_literal and char in CAPITALS
            entries.append(codes[0] | IS_CAPITAL * is_capital << FLAGS_BIT)
        else:
            entries.append(SPECIAL | len(codes) << FLAGS_BIT | len(expansions))
            expansions += codes
    twinned = [] if is_literal else chars[:TWINNED_POINTS]
    return Alphabet(
        np.array(entries, np.uint32),
        np.array(expansions, np.uint32),
        np.array(sorted(compositions), np.uint64),
        np.array([compositions[pair] for pair in sorted(compositions)], np.uint32),
        np.array([ord(twin(char) or "\0") for char in twinned], np.uint8),
    )


if __name__ == "__main__":
    assert unicodedata.unidata_version == UNICODE_VERSION
    for one in Reading:
        tables = build(one)._asdict()
        # Most characters fold to themselves, so the difference from that compresses well.
        entries = tables.pop("entries")
        changes = entries ^ np.arange(len(entries), dtype=np.uint32)
        del tables["respellings"]
        np.savez_compressed(alphabet.file_of(one), changes=changes, **tables)
