"""The features of the literal reading, slowly and obviously."""

from itertools import pairwise

from triage.features import alphabet, eights, respelling, scratch

MASK = 2**64 - 1
IN_WORD, WIDE = (flag << alphabet.FLAGS_BIT for flag in (alphabet.IN_WORD, alphabet.WIDE))


def mixed(numbers):
    value = 0
    for number in numbers:
        value = value + number & MASK
        value = (value ^ value >> 32) * int(eights.MIX) & MASK
    return value


def hashed(token):
    data = b"".join(char.to_bytes(4, "little")[: 3 if char & WIDE else 1] for char in token)
    return mixed(int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8)) >> 32


def bucket(value):
    return value % 2**32 >> 32 - scratch.BITS


def fold(text):
    tables, chars = alphabet.load(alphabet.Reading.LITERAL), [alphabet.SPACE]
    composed = dict(zip(tables.pairs.tolist(), tables.composed.tolist(), strict=True))
    for entry in (int(tables.entries[ord(char)]) for char in text):
        if entry < alphabet.SPECIAL:
            chars.append(entry)
            continue
        count, first = divmod(entry - alphabet.SPECIAL, 1 << alphabet.FLAGS_BIT)
        for char in tables.expansions[first : first + count].tolist():
            if (chars[-1] << 32 | char) in composed:
                char = composed[chars.pop() << 32 | char]
            chars.append(char)
    return chars


def tokens(text):
    found = []
    for before, char in pairwise(fold(text)):
        if before & char & IN_WORD:
            found[-1].append(char)
        elif char != alphabet.SPACE:
            found.append([char])
    return found


def features(text, subwords):
    words, distinct = tokens(text), {}
    for word in words:
        distinct.setdefault(bucket(hashed(word)), word)
    pairs = [
        bucket(
            (hashed(first) * int(respelling.PAIR_MIX) ^ hashed(second)) * int(respelling.BUCKET_MIX)
        )
        for first, second in pairwise(words)
    ]
    found = list(dict.fromkeys([*distinct, *pairs]))
    for word in distinct.values():
        if subwords and word[0] & IN_WORD:
            edged = [1, *word[: scratch.LONGEST_WORD], 1]
            found += [
                scratch.TOKEN_BUCKETS + bucket(mixed(edged[start : start + size]) >> 32)
                for start in range(len(edged))
                for size in range(2, 6)
                if start + size <= len(edged)
            ]
    return found
