import numpy as np
import pytest

from tests.features.test_text import features


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        *(
            (form, "Win a free phone")
            for form in ("Wіn a frее рhοnе", "W1n a fr33 ph0n3", "Wín a frèe phöne")
        ),
        *(
            (form, "free phone")
            for form in ("f.r.e.e p h o n e", "f·r-e_e phoooone", "f**re**e p̶h̶o̶n̶e̶")
        ),
        ("ᴄʜᴇᴀᴘ pi\u0316\u0317lls, sh!t a$$", "cheap pills, shit ass"),
        ("$hit @$$hole b||it||ch ΗΟΝEΥ", "shit asshole bitch honey"),
        ("恶丶心", "恶心"),
        ("дурaк", "дурак"),
        ("مـــرحَبًا", "مرحبا"),
        ("這裏的*網~路😀軟體，真爲難", "这里的网路软体真为难"),
    ],
)
def test_a_disguised_text_has_all_the_features_of_the_plain_one(disguised, plain):
    assert set(features(plain)) <= set(features(disguised))


@pytest.mark.parametrize(
    "words",
    [
        ("sık", "sik"),
        ("ma", "má", "mà", "mã"),
        ("рот", "pot"),
        ("A55", "ass"),
        ("$100", "$1000", "$10"),
        ("B4S3", "base"),
    ],
)
def test_honest_words_stay_apart(words):
    assert len({frozenset(features(word, subwords=False)) for word in words}) == len(words)


@pytest.mark.parametrize("phrase", ["ร้านนี้อร่อยมาก", "ສະບາຍດີຕອນເຊົ້າ", "ខ្ញុំស្រឡាញ់អ្នក", "မင်္ဂလာပါခင်ဗျာ"])
def test_a_phrase_without_spaces_is_found_in_a_longer_one(phrase):
    own = features(phrase, subwords=False)
    assert len(own) > 10
    assert set(own) <= set(features(phrase[::-1][:3] + "ก" + phrase + "ก", subwords=False))


def test_a_long_text_has_a_feature_for_each_doubling_of_a_count():
    filler = " ".join(map(str, range(10_000, 11_000)))
    sizes = [len(features(f"{'word, ' * count}{filler}", subwords=False)) for count in (9, 15, 17)]
    assert np.sign(np.diff(sizes)).tolist() == [0, 1]
