"""What each Unicode character means to the tokeniser.

The tables ship as data because they are part of the model format: Python versions differ in
their Unicode version, and a stored model must see the same tokens for ever. Running this
module writes them again, from the running Python's Unicode database.
"""

import sys
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TABLES = Path(__file__).with_name("alphabet.npz")
UNICODE_VERSION = "14.0.0"

# A folded character's code has its point in the low three bytes, and these flags in the fourth:
# it is no space; it joins its neighbours into a word; it is not ASCII. One that is in no word (a
# Chinese character, a mark, an emoji) is a token by itself.
VISIBLE, IN_WORD, WIDE = 1, 2, 4
FLAGS_BIT = 24
WIDE_MARK = 1 << 23  # added to a wide point, so that its last byte tells it from ASCII letters
SPACE = 0
# Marks a character that folds to none or several, or that may combine with the one before it.
# The entry then holds a count in place of flags, and a place in `expansions` in place of a point.
SPECIAL = 1 << 31

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "BOPOMOFO", "YI ")
_INVISIBLE = ("VARIATION SELECTOR", "GRAPHEME JOINER", "HANGUL FILLER", "SEONG FILLER")
# What word processors and phones put in place of typed quotes and hyphens.
_TYPED = str.maketrans("‘’‚‛“”„‟‐‒–—―", "''''" + '""""' + "-----")


class Alphabet(NamedTuple):
    entries: NDArray[np.uint32]  # by code point
    expansions: NDArray[np.uint32]
    pairs: NDArray[np.uint64]  # sorted: a folded letter, shifted by 32, and an accent
    composed: NDArray[np.uint32]  # the one character that each pair stands for


@cache
def load() -> Alphabet:
    with np.load(TABLES) as stored:
        changes = stored["changes"] ^ np.arange(sys.maxunicode + 1, dtype=np.uint32)
        return Alphabet(changes, stored["expansions"], stored["pairs"], stored["composed"])


def _code(char: str) -> int:
    category = unicodedata.category(char)
    if char.isspace() or category == "Cc":
        return SPACE
    joins = category[0] in "LNM" and not unicodedata.name(char, "").startswith(_UNSPACED)
    wide = not char.isascii()
    return ord(char) | WIDE_MARK * wide | (VISIBLE | IN_WORD * joins | WIDE * wide) << FLAGS_BIT


def _fold(char: str) -> str:
    name = unicodedata.name(char, "")
    if unicodedata.category(char) == "Cf" or any(part in name for part in _INVISIBLE):
        return ""
    # Going through upper case makes the dotless i one letter with I, as ß is with SS.
    plain = unicodedata.normalize("NFKC", char).upper().casefold()
    folded = unicodedata.normalize("NFKC", plain).translate(_TYPED)
    # The tokeniser's buffers rely on a text having no more characters than bytes.
    return folded if len(folded) <= len(char.encode(errors="surrogatepass")) else char


def _compositions(chars: list[str]) -> dict[int, int]:
    found = {_code("i") << 32 | _code("\u0307"): _code("i")}  # the Turkish İ in lower case
    for char in chars:
        parts = unicodedata.decomposition(char).split()
        if len(parts) == 2 and not parts[0].startswith("<") and _fold(char) == char:
            letter, accent = (_code(chr(int(part, 16))) for part in parts)
            found[letter << 32 | accent] = _code(char)
    return dict(sorted(found.items()))


def build() -> Alphabet:
    chars = [chr(point) for point in range(sys.maxunicode + 1)]
    compositions = _compositions(chars)
    accents = {pair & 0xFFFFFFFF for pair in compositions}
    entries: list[int] = []
    expansions: list[int] = []
    for char in chars:
        codes = [_code(part) for part in _fold(char)]
        if len(codes) == 1 and codes[0] not in accents:
            entries.append(codes[0])
        else:
            entries.append(SPECIAL | len(codes) << FLAGS_BIT | len(expansions))
            expansions += codes
    return Alphabet(
        np.array(entries, np.uint32),
        np.array(expansions, np.uint32),
        np.array(list(compositions), np.uint64),
        np.array(list(compositions.values()), np.uint32),
    )


if __name__ == "__main__":
    tables = build()._asdict()
    # Most characters fold to themselves, so the difference from that compresses well.
    entries = tables.pop("entries")
    np.savez_compressed(
        TABLES, changes=entries ^ np.arange(len(entries), dtype=np.uint32), **tables
    )
