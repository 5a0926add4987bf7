"""Sums a table's rows over each text's features, without listing them."""

from typing import NamedTuple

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
    u64,
)
from triage.features.alphabet import (
    IN_WORD,
    Alphabet,
)
from triage.features.eights import ONE
from triage.features.folding import hash_of
from triage.features.scratch import (
    TOKEN_BUCKETS,
    Scratch,
)
from triage.features.signatures import sign
from triage.features.tokeniser import list_subwords, tokenise

MEMO_BITS = 17
RECENT_BITS = 12


class Memo(NamedTuple):
    """The summed subword weights of the words met lately. It never changes a result."""

    words: Hashes
    sums: Singles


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
    word = hash_of(scratch.folded, u64(scratch.starts[token]), u64(scratch.starts[token + ONE]))
    slot = word >> u64(64 - MEMO_BITS)
    if memo.words[slot] != word:
        memo.words[slot] = word
        for column in range(u64(table.shape[1])):
            memo.sums[slot, column] = 0
        _add_rows(table, scratch.grams, list_subwords(scratch, token), memo.sums, slot)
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
    signatures: Bytes,
) -> None:
    """Add to `sums` the rows of `table` for each text's features, count its tokens, and sign it
    if `signatures` has rows.

    Subwords count if the table has rows for them. A skipped text is taken to be empty.
    """
    subwords = len(table) > TOKEN_BUCKETS
    for row in range(u64(len(offsets) - 1)):
        start, end = offsets[row], offsets[row if skipped[row] else row + ONE]
        tokens, distinct, found = tokenise(data, start, end, alphabet, scratch)
        lengths[row] = tokens
        if len(signatures):
            sign(scratch, tokens, distinct, found, signatures, row)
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
    tokens, _, _ = tokenise(data, start, end, alphabet, scratch)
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
