"""How many catches survive each disguise, and how well buried text is found, beside the peers.

    python benchmarks/robustness.py CORPORA DISGUISES.py [NAME...] [--peers] [--validation]

CORPORA is as for quality.py. DISGUISES.py has dictionaries LATIN and CHINESE, of functions from a
text and a random.Random to a text. A catch is a bad row past the threshold that flags 5% of the
others. `--validation` measures on a fifth of the training rows, for making choices. `--peers` adds
scikit-learn, and fastText if it is installed.
"""

import argparse
import random
import runpy
import tempfile
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from pypinyin import lazy_pinyin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline, make_union

import triage

Score = Callable[[list[str]], np.ndarray]
PAGES = 1000


def peers(train: pd.DataFrame, is_chinese: bool) -> dict[str, Score]:
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    sizes = (1, 3) if is_chinese else (2, 5)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=sizes, min_df=2, sublinear_tf=True)
    fitted = make_pipeline(make_union(words, letters), LogisticRegression(C=3, solver="liblinear"))
    fitted.fit(train.text, train.label != "bad")
    found: dict[str, Score] = {"scikit-learn": lambda texts: fitted.predict_proba(texts)[:, 1]}

    def line(text: str) -> str:
        return " ".join(text.lower() if is_chinese else text.lower().split()).replace("\n", " ")

    with suppress(ImportError), tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        import fasttext

        rows = zip(train.label == "bad", train.text, strict=True)
        file.writelines(f"__label__{is_bad} {line(text)}\n" for is_bad, text in rows)
        file.flush()
        model = fasttext.train_supervised(file.name, epoch=10, wordNgrams=2, dim=20, verbose=0)

        def score(texts: list[str]) -> np.ndarray:
            answers = zip(*model.predict(list(map(line, texts))), strict=True)
            return np.array([p[0] if "False" in label[0] else 1 - p[0] for label, p in answers])

        found["fastText"] = score
    return found


def by_sound(share: float = 0.3) -> dict:
    """Disguises that respell a share of the characters, as one of GB 2312's or as pinyin."""
    codes = (bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    sounds = {c: lazy_pinyin(c)[0] for code in codes if (c := code.decode("gb2312", "ignore"))}
    alike = {sound: [c for c in sounds if sounds[c] == sound] for sound in set(sounds.values())}

    def respelling(change: Callable) -> Callable:
        return lambda text, rng: "".join(
            change(c, rng) if c in sounds and rng.random() < share else c for c in text
        )

    return {
        "homophones": respelling(
            lambda c, rng: rng.choice([o for o in alike[sounds[c]] if o != c] or [c])
        ),
        "pinyin": respelling(lambda c, rng: f" {sounds[c]} "),
    }


def measure(score: Score, test: pd.DataFrame, disguises: dict, gap: str) -> dict:
    rng, texts, is_bad = random.Random(0), test.text.to_numpy(), (test.label == "bad").to_numpy()
    scores = score(list(texts))
    limit = np.quantile(scores[~is_bad], 0.05)
    caught = texts[is_bad & (scores < limit)]
    found = {"AP bad": average_precision_score(is_bad, -scores)}
    found["AP good"] = average_precision_score(test.label == "good", scores)
    for name, disguise in disguises.items():
        found[name] = (score([disguise(text, rng) for text in caught]) < limit).mean()
    harmless, worst = list(texts[~is_bad & (scores > 0.5)]), list(texts[scores < 0.1])
    if worst and test.text.str.len().mean() < 1000:
        pages = [rng.sample(harmless, 20) for _ in range(PAGES)]
        found["false alarms"] = (score(list(map(gap.join, pages))) < 0.1).mean()
        for page in pages:
            page.insert(rng.randrange(21), rng.choice(worst))
        found["buried, found"] = (score(list(map(gap.join, pages))) < 0.1).mean()
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("disguises")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--validation", action="store_true")
    args = parser.parse_args()
    specs, kinds = (
        tomllib.loads((args.corpora / "corpora.toml").read_text()),
        runpy.run_path(args.disguises),
    )
    for name in args.names or [name for name, spec in specs.items() if "peers" in spec]:
        grades = {one: g for g in ("good", "ordinary", "bad") for one in specs[name].get(g, ())}
        parts = (pd.read_parquet(args.corpora / name / f"{p}.parquet") for p in ("train", "test"))
        train, test = (part.assign(label=part.label.map(grades)) for part in parts)
        if args.validation:
            test = train.sample(frac=0.2, random_state=0)
            train = train.drop(test.index)
        is_chinese = train.text.str.contains("[一-鿿]").mean() > 0.5
        scorers = {"triage": triage.train(train).score} | (
            peers(train, is_chinese) if args.peers else {}
        )
        disguises, gap = (
            (kinds["CHINESE"] | by_sound(), "") if is_chinese else (kinds["LATIN"], " ")
        )
        table = pd.DataFrame(
            {who: measure(one, test, disguises, gap) for who, one in scorers.items()}
        )
        print(f"{name}\n{table.T.round(3).to_string()}", flush=True)
