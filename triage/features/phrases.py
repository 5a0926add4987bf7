"""Finds listed words and phrases in texts, as whole tokens and through disguises.

A phrase's key is a running hash of its tokens' full hashes, and the index has the key of every
start of a phrase, so it works as a trie. A text is searched as it is written, and then unmasked.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triage.compiled import Bytes, Codes, Hashes, Ints, inlined, kernel, part, trailing_zeros, u64
from triage.features import alphabet, spelling, strings, text
from triage.features.alphabet import HAS_TWIN, NEWEST, Alphabet
from triage.features.eights import ONE, mix
from triage.features.folding import fold, hash_of
from triage.features.scratch import TOKEN_BUCKETS, Scratch, scratch_for
from triage.features.tokeniser import bucket_tokens, find_tokens
from triage.features.unmasking import unmask

MOST_LISTS = 64  # in one index: a bit each
SECTION_BITS = 17
MOST_OPEN = 32  # phrases that may be under way at one token


class Index(NamedTuple):
    gate: Bytes  # a bit for the bucket of each lone word and each first pair, which few tokens pass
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
    """Write each phrase's running keys, their number, and its bucket in the gate."""
    written = 0
    for row in range(len(sizes)):
        start, end = u64(offsets[row]), u64(offsets[row + 1])
        size, _ = fold(data, start, end, tables, scratch.folded, scratch.kinds)
        if is_unmasked:
            unmask(scratch, size, tables.twins)
        tokens, key = find_tokens(scratch, size), u64(0)
        pairs = bucket_tokens(scratch.hashes, tokens, scratch.features)
        sizes[row], gates[row] = tokens, scratch.features[tokens if pairs else u64(0)]
        for token in range(tokens):
            keys[written] = key = mix(key + _token_hash(scratch, token))
            written += 1


@inlined
def _is_gated(gate: Bytes, bucket: int) -> bool:
    return gate[u64(bucket) >> u64(3)] >> (bucket & 7) & 1 > 0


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
    tokens, starts, features = find_tokens(scratch, size), scratch.starts, scratch.features
    bucket_tokens(scratch.hashes, tokens, features)
    features[max(tokens + tokens, ONE) - ONE] = 0  # the last token has no pair
    count, now, extra = 0, 0, u64(0)
    for token in range(tokens):
        is_near = extra < extras and scratch.extras[extra, 1] <= starts[token + ONE]
        is_gated = _is_gated(index.gate, features[token]) | _is_gated(
            index.gate, features[tokens + token]
        )
        if not (count or is_near or is_gated):
            continue
        first, end, following = extra, u64(starts[token + ONE]), 0
        while extra < extras and scratch.extras[extra, 1] < end:
            extra += ONE
        opened[now, count, 0], opened[now, count, 1] = 0, starts[token]
        count, place, before = count + 1, 0, count + 1
        while place < count:
            for other in range(first, extra + u64(place < before)):
                own = scratch.extras[other, 0] if other < extra else _token_hash(scratch, token)
                key, start = mix(opened[now, place, 0] + own), opened[now, place, 1]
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
        size, met = fold(data, start, end, tables, scratch.folded, scratch.kinds)
        _search(scratch, size, u64(0), index, opened, spans[row])
        extras = unmask(scratch, size, tables.twins)
        if extras or met & HAS_TWIN:
            _search(scratch, size, extras, index, opened, spans[row])


def _chained(phrases: Sequence[str], is_unmasked: bool) -> tuple[Hashes, Ints, Codes]:
    """The keys of the phrases that have tokens, where each one's end, and their gates."""
    data, offsets = strings.buffers(pa.array(phrases, pa.large_string()))
    keys, sizes = np.empty(len(data), np.uint64), np.empty(len(phrases), np.int64)
    gates, tables = np.empty(len(phrases), np.uint32), alphabet.load(NEWEST)
    _chain(data, offsets, tables, scratch_for(offsets), is_unmasked, keys, sizes, gates)
    return keys[: sizes.sum()], np.cumsum(sizes)[sizes > 0] - 1, gates[sizes > 0]


def index(lists: Sequence[Sequence[str]]) -> Index:
    """Of up to MOST_LISTS lists. A phrase in ASCII is not unmasked, or "xxx" would become "x"."""
    gate, all_keys, all_bits = np.zeros(TOKEN_BUCKETS, bool), [], []
    for number, phrases in enumerate(lists):
        accented = [one for one in phrases if not one.isascii()]
        for keys, lasts, gates in (_chained(phrases, False), _chained(accented, True)):
            bits = np.zeros(len(keys), np.uint64)
            bits[lasts], gate[gates] = 1 << number, True
            all_keys.append(keys)
            all_bits.append(bits)
    keys, places = np.unique(np.concatenate(all_keys), return_inverse=True)
    np.bitwise_or.at(bits := np.zeros(len(keys), np.uint64), places, np.concatenate(all_bits))
    sections = np.searchsorted(keys >> 64 - SECTION_BITS, np.arange((1 << SECTION_BITS) + 1))
    return Index(np.packbits(gate, bitorder="little"), keys, bits, sections.astype(np.uint32))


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
