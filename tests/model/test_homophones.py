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
    assert model.score([f"今天天气{word}很好"])[0] < 0.5 < model.score(["今天天气沙发很好"])[0]


def test_a_saved_model_keeps_them_and_quotes_what_was_written(bare, model):
    model.save("workspace")
    text = "我们散步沙逼晚饭"
    explained = triage.load_model().explain(text)
    assert explained["score"] == pytest.approx(model.score([text])[0])
    assert "沙逼" in explained["parts"][1]["feature"]
