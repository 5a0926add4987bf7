"""Writes a load for the other benchmarks: random windows of a corpus's training texts.

    python benchmarks/load.py CORPORA NAME CHARACTERS ROWS FOLDER [--style html|cyrillic]

FOLDER gets train.parquet, with 20,000 rows, and load.parquet. CORPORA is as for quality.py; a
corpus without grades has its labels dealt out in turn. Text repeats: it cannot measure quality.
"""

import argparse
import html
import string
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = pa.schema(dict.fromkeys(["id", "text", "label"], pa.string()))
GROUP_ROWS, TRAINING_ROWS = 10_000, 20_000
RUSSIAN = "абцдефгхийклмнопярстувшжыз"
CYRILLIC = str.maketrans(string.ascii_letters, RUSSIAN + RUSSIAN.upper())


def as_html(texts: list[str]) -> str:
    """Paragraphs of five texts, each with a link."""
    return "\n".join(
        f"<p>{html.escape('. '.join(texts[at : at + 5]))} "
        f'<a href="https://site{at % 50}.example/{at}">more</a></p>'
        for at in range(0, len(texts), 5)
    )


STYLES = {
    "plain": "\n".join,
    "html": as_html,
    "cyrillic": lambda texts: "\n".join(texts).translate(CYRILLIC),
}


def pools(corpora: Path, name: str, style: str) -> dict[str, str]:
    frame = pd.read_parquet(corpora / name / "train.parquet")
    spec = tomllib.loads((corpora / "corpora.toml").read_text()).get(name, {})
    labels = sorted(frame.label.unique())
    grades = {grade: spec[grade] for grade in ("good", "ordinary", "bad") if grade in spec}
    return {
        grade: STYLES[style](frame.text[frame.label.isin(own)].tolist())
        for grade, own in (grades or {"good": labels[::2], "bad": labels[1::2]}).items()
    }


def write(path: Path, pool: dict[str, str], characters: int, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    with pq.ParquetWriter(path, SCHEMA) as writer:
        for first in range(0, rows, GROUP_ROWS):
            numbers = range(first, min(first + GROUP_ROWS, rows))
            grades = rng.choice(list(pool), len(numbers)).tolist()
            sizes = rng.integers(characters // 2, characters * 3 // 2, len(numbers))
            starts = rng.integers(0, [len(pool[grade]) for grade in grades] - sizes)
            texts = [pool[g][a : a + n] for g, a, n in zip(grades, starts, sizes, strict=True)]
            writer.write_table(
                pa.table([[f"{seed}-{n}" for n in numbers], texts, grades], schema=SCHEMA)
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("name")
    parser.add_argument("characters", type=int, help="of a row, on average")
    parser.add_argument("rows", type=int)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--style", choices=STYLES, default="plain")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    texts = pools(args.corpora, args.name, args.style)
    write(args.folder / "train.parquet", texts, args.characters, TRAINING_ROWS, seed=0)
    write(args.folder / "load.parquet", texts, args.characters, args.rows, seed=1)
