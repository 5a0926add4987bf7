import random

import pandas as pd
import pytest

import triage


@pytest.fixture(scope="module")
def model():
    rng, plain = (
        random.Random(0),
        [
            "今天",
            "天气",
            "很好",
            "我们",
            "公园",
            "散步",
            "朋友",
            "电影",
            "好看",
            "晚饭",
            "杀毒",
            "比赛",
        ],
    )
    good = ["".join(rng.choices(plain, k=6)) for _ in range(300)]
    rows = [(text, "good") for text in good] + [(f"{text}傻逼{text[:2]}", "bad") for text in good]
    return triage.train(pd.DataFrame(rows, columns=["text", "label"]))


@pytest.mark.parametrize("word", ["沙逼", "傻笔", "sha逼", "傻 bi", "sha bi", "ShaBi"])
def test_a_bad_word_is_caught_by_its_sound(model, word):
    respelt, plain, honest = model.score([f"今天{one}很好" for one in (word, "傻逼", "杀毒")])
    assert respelt < 0.5 < honest
    assert respelt == pytest.approx(plain, abs=0.3 if word == "ShaBi" else 1e-6)


def test_a_saved_model_keeps_them_and_quotes_what_was_written(bare, model):
    model.save("workspace")
    text = "我们散步沙逼晚饭"
    explained = triage.load_model().explain(text)
    assert explained["score"] == pytest.approx(model.score([text])[0])
    quoted = "".join(part["feature"] for part in explained["parts"])
    assert "沙" in quoted
    assert "傻" not in quoted
