import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.features import phrases, strings

LISTED = ["viagra", "free money", "cunt", "xxx", "赌博", "A片", "c++", "café", "дурак", "พนัน"]


def found(text, listed=LISTED):
    [[span]] = phrases.find(strings.buffers(pa.array([text])), phrases.index([listed]), 1)
    return phrases.quote(text, span) if span[1] else None


@pytest.mark.parametrize(
    "form",
    [
        *("VIAGRA", "v1agr4", "vіаgrа", "v.i.a.g.r.a", "v i a g r a", "viaaaagra"),
        *("vi**ag**ra", "v̶i̶a̶g̶r̶a̶", "vïágra", "free   money", "fr33 m0ney", "freeee money"),
        *("f r e e m o n e y", "XXX", "賭*博", "a片", "C++", "CAFE", "дурaк", "พนัน"),
    ],
)
def test_a_listed_phrase_is_found_however_it_is_written(form):
    assert found(f"Hello there {form} today") == form


@pytest.mark.parametrize(
    "text", ["buy_viagra_now", "viagra!Now", "viagra@a.example", "网上赌博网站"]
)
def test_marks_and_characters_beside_it_hide_nothing(text):
    assert found(text) in (text.partition(".")[0], "赌博")


@pytest.mark.parametrize(
    "text", ["Scunthorpe", "viagras", "free honey", "freemoney", "x", "c+", ""]
)
def test_only_whole_words_match(text):
    assert found(text) is None


WORDS = st.lists(
    st.sampled_from(["ab", "abc", "word", "好", "书", "longer than eight"]), min_size=1
)


@given(st.lists(st.lists(WORDS.map(lambda w: w[:3]), max_size=4), min_size=1, max_size=3), WORDS)
def test_it_finds_what_a_plain_search_does(lists, words):
    lists, text = [list(map(" ".join, one)) for one in lists], " ".join(words)
    [spans] = phrases.find(strings.buffers(pa.array([text])), phrases.index(lists), len(lists))
    expected = [any(f" {phrase} " in f" {text} " for phrase in one) for one in lists]
    assert (spans[:, 1] > 0).tolist() == expected
