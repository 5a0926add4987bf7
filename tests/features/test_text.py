import hashlib
import unicodedata
from itertools import product
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.features import reference
from triage.features import alphabet, scratch, spelling, strings, text
from triage.features.alphabet import NEWEST, Reading

TABLE = np.random.default_rng(0).random((scratch.TEXT_BUCKETS, 2), np.float32)
WEIGHTS = text.WeightTable(TABLE, alphabet.load(NEWEST))
PIECES = [*"ab éß好。\u0301\u200b!一", "Long ASCII words", " " * 9]
TEXTS = st.lists(
    st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join), min_size=1, max_size=6
)


def features(one, subwords=True, reading=NEWEST):
    return text.list_features(text.of_one(one), alphabet.load(reading), subwords)[0].tolist()


def names(one):
    words = spelling.spell(one, alphabet.load(NEWEST), subwords=False)
    return list(map(words.quote, words.firsts, words.lasts))


@given(TEXTS, st.booleans())
@example(["x" * 300, "", "a a a"], True)
@example(["".join(f"a{chr(code)}b" for code in range(128))], True)
def test_the_kernel_lists_what_the_reference_does(texts, subwords):
    sliced = pa.array(["before", *texts, "after"])[1:-1]
    buckets, sizes, tokens = text.list_features(
        strings.buffers(sliced), alphabet.load(Reading.LITERAL), subwords
    )
    expected = [reference.features(one, subwords) for one in texts]
    assert buckets.tolist() == [bucket for row in expected for bucket in row]
    assert sizes.tolist() == list(map(len, expected))
    assert tokens.tolist() == [len(reference.tokens(one)) for one in texts]


@given(TEXTS)
def test_scoring_sums_the_features_that_training_lists(texts):
    sums, _ = WEIGHTS.sum(strings.buffers(pa.array(texts)))
    expected = [TABLE[features(one)].sum(axis=0, dtype=float) for one in texts]
    np.testing.assert_allclose(sums, expected, rtol=1e-4)


@given(st.text() | TEXTS.map("".join))
def test_every_bucket_has_a_feature_to_answer_for_it(one):
    words = spelling.spell(one, alphabet.load(NEWEST), subwords=True)
    assert len(words.owners) == len(words.buckets)
    assert all(0 <= start <= len(one) for start in words.starts)


def test_words_chinese_characters_marks_and_their_pairs_are_features():
    assert names("Buy 好书!") == ["Buy", "好", "书", "!", "Buy 好", "好书", "书!"]


@given(st.lists(st.sampled_from(["plain", "words", "Free", "it's", "!", ", ", "2027", "好书"])))
def test_plain_text_has_as_many_features_in_either_reading(words):
    one = " and ".join(words)
    assert len(features(one)) == len(features(one, reading=Reading.LITERAL))


def test_unlike_tokens_share_a_bucket_no_more_often_than_chance_has_it():
    latin = ["".join(word) for size in (2, 3) for word in product(ascii_lowercase, repeat=size)]
    words = [*latin, *(f"long{a}ish{a[::-1]}" for a in latin), *map(chr, range(0x4E00, 0x9FA0))]
    pairs = [a + b for a, b in product(words[-250:], repeat=2)]
    buckets, sizes, _ = text.list_features(
        strings.buffers(pa.array(words + pairs)), alphabet.load(Reading.LITERAL), False
    )
    own = buckets[np.cumsum(sizes) - 1]
    by_chance = len(own) ** 2 / 2 / scratch.TOKEN_BUCKETS
    assert len(own) - len(set(own.tolist())) < 1.02 * by_chance


@pytest.mark.parametrize(
    "variant",
    [
        str.upper,
        str.title,
        lambda one: one.translate({code: code + 0xFEE0 for code in range(33, 127)}),
        lambda one: "\u200b".join(one) + "\ufeff",
        lambda one: one.replace(" ", "\u00a0\r\n\t\u3000"),
        lambda one: unicodedata.normalize("NFD", one),
        lambda one: one.replace('"', "“", 1).translate(str.maketrans("\"'-", "”’–")),
    ],
)
def test_case_width_invisible_characters_spacing_and_curly_marks_change_nothing(variant):
    original = 'Straße café ΟΔΟΣ Νύχτα ΝΗΣΙ Ήλιος İyi Việt 好书 が 42! "it\'s" -'
    assert features(variant(original)) == features(original)


@given(st.lists(st.text(max_size=300) | st.sampled_from(["x" * 128, "y" * 256]), min_size=1))
@example(["z" * (37 * n % 700) for n in range(200)])
def test_the_content_hash_is_blake2b(texts):
    hashes = strings.content_hashes(pa.array(texts))
    expected = [hashlib.blake2b(one.encode(), digest_size=16).hexdigest() for one in texts]
    assert hashes.to_pylist() == expected
    assert (strings.keys_of_hashes(hashes) == strings.keys(pa.array(texts))).all()


def test_the_released_tables_never_change():
    digest = hashlib.sha256(b"".join(table.tobytes() for table in alphabet.load(Reading.LITERAL)))
    assert digest.hexdigest()[:16] == "d1f99407857edcb1"
