"""Lists a text's features.

They are its distinct tokens and pairs of neighbouring tokens, some extras and, in a model with
subwords, the character 2- to 5-grams of each distinct word. Each is hashed to a bucket. Every
constant here is part of the model format. tests/features/reference.py is the same for the literal
reading, in plain Python.
"""

import numpy as np

from triage.compiled import (
    Bytes,
    Codes,
    Ints,
    i64,
    kernel,
    part,
    u32,
    u64,
)
from triage.features.alphabet import (
    IN_CLUSTER,
    IN_WORD,
    UNSPACED,
    VISIBLE,
    Alphabet,
)
from triage.features.eights import EACH, LOW_BYTES, ONE, get_eight, mix, set_eight
from triage.features.folding import char_at, fold, hash_of
from triage.features.ignoring import remove
from triage.features.respelling import pair_hash, restore
from triage.features.scratch import (
    BITS,
    LONGEST_GRAM,
    LONGEST_WORD,
    TOKEN_BUCKETS,
    Scratch,
    add_extra,
)
from triage.features.unmasking import unmask

COUNTED_TOKENS, LEAST_COUNT = 1000, 2  # in a text so long, each doubling of a count is a feature
# For each byte, the places of its set bits as eight 32-bit numbers, two to a word.
SET_BITS = np.array(
    [sorted(range(8), key=lambda n: not byte >> n & 1) for byte in range(256)], "<u4"
).view("<u8")
EDGE = u64(1)  # stands before and after a word's characters; no character folds to it


@part
def _split(kinds: Bytes, size: int, starts: Codes, start_bytes: Bytes) -> int:
    """Find the tokens: each starts at a character that joins no word. It takes eight bytes at a
    time, and writes eight starts whatever their number, so that it needs no branch."""
    tokens = u64(0)
    for at in range(ONE, size, u64(8)):
        own, before = get_eight(kinds, at), get_eight(kinds, at - ONE)
        flags = own & ~((own & before) >> ONE) & u64(VISIBLE) * EACH
        bits = flags * u64(0x0102040810204080) >> u64(56)  # a bit a byte
        for n in range(4):
            two = SET_BITS[bits, n] + at * u64(0x100000001)
            set_eight(start_bytes, u64(4) * tokens + u64(8 * n), two)
        tokens += flags * EACH >> u64(56)
    starts[tokens] = size
    return tokens


@part
def _hash_tokens(folded: Bytes, starts: Codes, tokens: int, hashes: Codes, long: Codes) -> None:
    """Most fit eight bytes. Listing the others in `long` is quicker than branching on each."""
    count = u64(0)
    for token in range(tokens):
        at = u64(starts[token])
        size = u64(starts[token + ONE]) - at
        hashes[token] = mix(get_eight(folded, at) & LOW_BYTES[min(size, u64(8))]) >> u64(32)
        long[count] = token
        count += u64(size > u64(8))
    for place in range(count):
        token = u64(long[place])
        hashes[token] = hash_of(folded, u64(starts[token]), u64(starts[token + ONE])) >> u64(32)


@part
def find_tokens(scratch: Scratch, size: int) -> int:
    """Fill `starts` and `hashes` from the folded text, and return the number of tokens."""
    tokens = _split(scratch.kinds, size, scratch.starts, scratch.start_bytes)
    _hash_tokens(scratch.folded, scratch.starts, tokens, scratch.hashes, scratch.firsts)
    return tokens


@part
def _note_new(features: Codes, first: int, end: int, seen: Bytes, firsts: Codes, found: int) -> int:
    for place in range(first, end):
        bucket = u64(features[place])
        byte, bit = u64(seen[bucket >> u64(3)]), ONE << (bucket & u64(7))
        seen[bucket >> u64(3)] = byte | bit
        firsts[found] = place
        found += u64((byte & bit) == u64(0))
    return found


@part
def _add_triples(scratch: Scratch, tokens: int, extras: int) -> int:
    """A cluster of Thai letters says less than a Chinese character, so it takes three."""
    hashes, starts = scratch.hashes, scratch.starts
    for token in range(u64(2), max(tokens, u64(2))):
        if scratch.kinds[starts[token - ONE]] & IN_CLUSTER:
            first = mix(u64(hashes[token - u64(2)]) << u64(32) | u64(hashes[token - ONE]))
            extras = add_extra(
                scratch.extras, extras, mix(first + u64(hashes[token])), starts[token - ONE]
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
            hashed = mix(mix(bucket << u64(32) | count))
            extras = add_extra(scratch.extras, extras, hashed, scratch.starts[token])
    for place in range(tokens + tokens - ONE):
        counts[features[place]] = 0
    return extras


@part
def tokenise(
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
    size, met = fold(data, u64(start), u64(end), alphabet, folded, kinds)
    is_unmasked = len(alphabet.twins) > 0
    extras = unmask(scratch, size, alphabet.twins, False) if is_unmasked else u64(0)
    tokens = find_tokens(scratch, size)
    if len(alphabet.ignored):
        has_any, extras = remove(scratch, tokens, extras, alphabet.ignored)
        tokens = find_tokens(scratch, size) if has_any else tokens
    if met & UNSPACED and alphabet.respellings.size:
        restore(hashes, tokens, starts, kinds, alphabet.respellings)
    for token in range(tokens):
        features[token] = hashes[token] >> u32(32 - BITS)
    pairs = max(tokens, ONE) - ONE
    for token in range(pairs):
        features[tokens + token] = pair_hash(hashes[token], hashes[token + ONE]) >> u32(32 - BITS)
    if met & IN_CLUSTER:
        extras = _add_triples(scratch, tokens, extras)
    if is_unmasked and tokens >= COUNTED_TOKENS:
        extras = _add_counts(scratch, tokens, extras)
    for extra in range(extras):
        features[tokens + pairs + extra] = scratch.extras[extra, 0] >> u64(64 - BITS)
    distinct = _note_new(features, u64(0), tokens, seen, firsts, u64(0))
    found = _note_new(features, tokens, tokens + pairs + extras, seen, firsts, distinct)
    for place in range(found):
        buckets[place] = bucket = features[firsts[place]]
        seen[bucket >> u32(3)] = 0
    return tokens, distinct, found


@part
def list_subwords(scratch: Scratch, token: int) -> int:
    """List the buckets of a word's n-grams."""
    folded, kinds, letters, grams = scratch.folded, scratch.kinds, scratch.letters, scratch.grams
    at, length, count = u64(scratch.starts[token]), ONE, u64(0)
    while kinds[at] & IN_WORD and length <= LONGEST_WORD:
        letters[length], at = char_at(folded, kinds, at)
        length += ONE
    letters[0] = letters[length] = EDGE
    for start in range(length):
        hashed = mix(u64(letters[start]))
        for last in range(start + ONE, min(start + u64(LONGEST_GRAM), length + ONE)):
            hashed = mix(hashed + u64(letters[last]))
            grams[count] = u64(TOKEN_BUCKETS) + (hashed >> u64(64 - BITS))
            count += ONE
    return count


@part
def _append(buckets: Codes, count: int, out: Codes, written: int) -> int:
    if written + count <= len(out):
        for place in range(count):
            out[u64(written + place)] = buckets[place]
    return written + count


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
        tokens, distinct, found = tokenise(data, offsets[row], offsets[row + 1], alphabet, scratch)
        began = written
        written = _append(scratch.buckets, i64(found), out, written)
        for place in range(distinct if subwords else u64(0)):
            token = u64(scratch.firsts[place])
            if scratch.kinds[scratch.starts[token]] & IN_WORD:
                count = i64(list_subwords(scratch, token))
                written = _append(scratch.grams, count, out, written)
        sizes[row, 0], sizes[row, 1], sizes[row, 2] = tokens, distinct, found
        sizes[row, 3] = written - began


@kernel
def hash_words(
    data: Bytes, offsets: Ints, alphabet: Alphabet, scratch: Scratch, out: Codes
) -> None:
    """For texts of one or two tokens, write a column as respelling.py lists them."""
    hashes = scratch.hashes
    for row in range(len(offsets) - 1):
        tokens, _, _ = tokenise(data, offsets[row], offsets[row + 1], alphabet, scratch)
        out[0, row] = pair_hash(hashes[0], hashes[1]) if tokens > 1 else hashes[0]
        out[1, row], out[2, row] = hashes[0], hashes[1]
