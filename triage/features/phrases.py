"""Finds listed words and phrases in texts, as whole tokens and through disguises.

A phrase's key is a running hash of its tokens' full hashes, and the index has the key of every
start of a phrase, so it works as a trie.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage.compiled import Bytes, Codes, Hashes, Ints, inlined, kernel, part, trailing_zeros, u64
from triage.features import alphabet, spelling, strings, text
from triage.features.alphabet import NEWEST, Alphabet
from triage.features.eights import ONE, mix
from triage.features.folding import fold, hash_of
from triage.features.ignoring import table as ignored_table
from triage.features.respelling import pair_hash
from triage.features.scratch import Scratch, scratch_for
from triage.features.tokeniser import find_tokens
from triage.features.unmasking import unmask

MOST_LISTS = 64  # in one index: a bit each
SECTION_BITS, GATE_BITS = 17, 15
STRETCHED = re.compile(r"(\w)\W?\1\W?\1", re.IGNORECASE)
MOST_OPEN = 32  # phrases that may be under way at one token


class Index(NamedTuple):
    gate: Hashes  # a Bloom filter of the lone words and the first pairs, which few tokens pass
    keys: Hashes  # sorted
    lists: Hashes  # for each key, a bit for each list in which a phrase ends there
    sections: Codes  # where the keys with each value of the top bits start


@inlined
def _token_hash(scratch: Scratch, token: int) -> int:
    return hash_of(scratch.folded, u64(scratch.starts[token]), u64(scratch.starts[token + ONE]))


@kernel
def _chain(
    data: Bytes,
    offsets: Ints,
    tables: Alphabet,
    scratch: Scratch,
    is_unmasked: bool,
    keys: Hashes,
    sizes: Ints,
    gates: Codes,
) -> None:
    """Write each phrase's running keys, their number, and its hash for the gate."""
    written = 0
    for row in range(len(sizes)):
        start, end = u64(offsets[row]), u64(offsets[row + 1])
        size, _ = fold(data, start, end, tables, scratch.folded, scratch.kinds)
        if is_unmasked:
            unmask(scratch, size, tables.twins, False)
        tokens, key = find_tokens(scratch, size), u64(0)
        first, second = scratch.hashes[0], scratch.hashes[1]
        sizes[row], gates[row] = tokens, pair_hash(first, second) if tokens > 1 else first
        for token in range(tokens):
            keys[written] = key = mix(key + _token_hash(scratch, token))
            written += 1


@inlined
def _gate_place(hashed: int) -> tuple[int, int]:
    """A word of the gate, and two bits in it."""
    own = u64(hashed)
    return own >> u64(32 - GATE_BITS), ONE << (own >> u64(5) & u64(63)) | ONE << (
        own >> u64(11) & u64(63)
    )


@inlined
def _passes(gate: Hashes, hashed: int) -> bool:
    word, bits = _gate_place(hashed)
    return gate[word] & bits == bits


@kernel
def _open_gate(gate: Hashes, hashes: Codes) -> None:
    for hashed in hashes:
        word, bits = _gate_place(hashed)
        gate[word] |= bits


@part
def _step(index: Index, key: int, start: int, end: int, spans: Codes) -> bool:
    """Whether a phrase starts so. If one also ends here, it is noted for its lists."""
    section = key >> u64(64 - SECTION_BITS)
    for place in range(u64(index.sections[section]), u64(index.sections[section + ONE])):
        if index.keys[place] == key:
            lists = index.lists[place]
            while lists:
                number = u64(trailing_zeros(lists))
                if not spans[number, 1]:
                    spans[number, 0], spans[number, 1] = start, end
                lists &= lists - ONE
            return True
    return False


@part
def _search(
    scratch: Scratch, size: int, extras: int, index: Index, opened: Hashes, spans: Codes
) -> None:
    """`opened` has two rows of phrases under way, each a key and a start. A token's extras are
    other words that it may stand for, or its parts if spelt-out words have run together."""
    tokens, starts, hashes, gate = (
        find_tokens(scratch, size),
        scratch.starts,
        scratch.hashes,
        index.gate,
    )
    count, now, extra, next_extra = 0, 0, u64(0), scratch.extras[0, 1]
    for token in range(tokens):
        is_near = (extra < extras) & (next_extra <= starts[token + ONE])
        own, pair = hashes[token], pair_hash(hashes[token], hashes[token + ONE])
        if not ((count > 0) | is_near | _passes(gate, own) | _passes(gate, pair)):
            continue
        first, end, following = extra, u64(starts[token + ONE]), 0
        while extra < extras and scratch.extras[extra, 1] < end:
            extra += ONE
        next_extra = scratch.extras[extra, 1]
        opened[now, count, 0], opened[now, count, 1] = 0, starts[token]
        count, place, before = count + 1, 0, count + 1
        while place < count:
            for other in range(first, extra + u64(place < before)):
                word = scratch.extras[other, 0] if other < extra else _token_hash(scratch, token)
                key, start = mix(opened[now, place, 0] + word), opened[now, place, 1]
                if _step(index, key, start, end, spans) and following < MOST_OPEN:
                    opened[1 - now, following, 0], opened[1 - now, following, 1] = key, start
                    following += 1
                    if other < extra and place < before and count <= MOST_OPEN:
                        opened[now, count, 0], opened[now, count, 1] = key, start
                        count += 1
            place += 1
        count, now = following, 1 - now


@kernel
def _find(
    data: Bytes,
    offsets: Ints,
    tables: Alphabet,
    scratch: Scratch,
    index: Index,
    opened: Hashes,
    spans: Codes,
) -> None:
    for row in range(len(spans)):
        start, end = u64(offsets[row]), u64(offsets[row + 1])
        size, _ = fold(data, start, end, tables, scratch.folded, scratch.kinds)
        extras = unmask(scratch, size, tables.twins, True)
        _search(scratch, size, extras, index, opened, spans[row])


def _chained(phrases: Sequence[str], is_unmasked: bool) -> tuple[Hashes, Ints, Codes]:
    """The keys of the phrases that have tokens, where each one's end, and their gates."""
    data, offsets = strings.buffers(pa.array(phrases, pa.large_string()))
    keys, sizes = np.empty(len(data), np.uint64), np.empty(len(phrases), np.int64)
    gates, tables = np.empty(len(phrases), np.uint32), alphabet.load(NEWEST)
    _chain(data, offsets, tables, scratch_for(offsets), is_unmasked, keys, sizes, gates)
    return keys[: sizes.sum()], np.cumsum(sizes)[sizes > 0] - 1, gates[sizes > 0]


def _forms(phrases: Sequence[str]) -> list[tuple[Hashes, Ints, Codes]]:
    """A phrase counts as it is written, and unmasked too unless it is stretched, or "xxx" would
    become "x"."""
    others = [one for one in phrases if not STRETCHED.search(one)]
    return [_chained(phrases, False), _chained(others, True)]


def ignoring(tables: Alphabet, phrases: Sequence[str]) -> Alphabet:
    if not phrases:
        return tables
    forms = [(keys, np.isin(np.arange(len(keys)), lasts)) for keys, lasts, _ in _forms(phrases)]
    return tables._replace(ignored=ignored_table(*map(np.concatenate, zip(*forms, strict=True))))


def index(lists: Sequence[Sequence[str]]) -> Index:
    """Of up to MOST_LISTS lists."""
    gate, all_keys, all_bits = np.zeros(1 << GATE_BITS, np.uint64), [], []
    for number, phrases in enumerate(lists):
        for keys, lasts, gates in _forms(phrases):
            bits = np.zeros(len(keys), np.uint64)
            bits[lasts] = 1 << number
            _open_gate(gate, gates)
            all_keys.append(keys)
            all_bits.append(bits)
    keys, places = np.unique(np.concatenate(all_keys), return_inverse=True)
    np.bitwise_or.at(bits := np.zeros(len(keys), np.uint64), places, np.concatenate(all_bits))
    sections = np.searchsorted(keys >> 64 - SECTION_BITS, np.arange((1 << SECTION_BITS) + 1))
    return Index(gate, keys, bits, sections.astype(np.uint32))


def find(texts: text.Buffers, known: Index, lists: int) -> Codes:
    """For each text and list, where its first phrase starts and ends in the folded text, or 0."""
    spans = np.zeros((len(texts[1]) - 1, lists, 2), np.uint32)
    opened = np.empty((2, MOST_OPEN + 1, 2), np.uint64)
    _find(*texts, alphabet.load(NEWEST), scratch_for(texts[1]), known, opened, spans)
    return spans


def quote(one: str, span: Codes) -> str:
    """What the text has at a span that `find` gave."""
    ends = spelling.folded_ends(one, alphabet.load(NEWEST), scratch_for(text.of_one(one)[1]))
    return one[slice(*np.searchsorted(ends, span, "right"))].strip()
