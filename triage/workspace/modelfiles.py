"""A model's folder: its card, its weights and its labels. Loading runs no code."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from triage.errors import InputError
from triage.features.columns import Layout
from triage.model.head import Head
from triage.model.model import Model
from triage.settings import Features
from triage.workspace import files
from triage.workspace.folder import FORMAT, check_format

CARD, WEIGHTS, LABELS = "card.json", "weights.npz", "labels.parquet"
ARRAYS = ("text_buckets", "text_weights", "length_weights", "column_buckets", "column_weights")
SCALARS = ("bias", "softness", "has_text", "subwords")
Page = Callable[[Model], str]


def _checksum(folder: Path, head: Any) -> str:
    hasher = xxhash.xxh3_128(files.to_json(head).encode())
    for name in (WEIGHTS, LABELS):
        hasher.update((folder / name).read_bytes())
    return hasher.hexdigest()


def write(model: Model, folder: Path, page: Page) -> None:
    folder.mkdir(parents=True)
    (folder / "card.html").write_text(page(model), "utf-8")
    head = model.head
    np.savez(folder / WEIGHTS, **{name: getattr(head, name) for name in ARRAYS})
    files.write_table(model.labels, folder / LABELS)
    stored = {name: getattr(head, name) for name in SCALARS}
    stored |= {"features": head.layout.features.model_dump(), "edges": head.layout.edges}
    card = {"format": FORMAT} | model.card | {"head": stored, "checksum": _checksum(folder, stored)}
    files.write_json(card, folder / CARD)


def read_card(folder: Path) -> dict[str, Any]:
    card = files.read_json(folder / CARD)
    check_format(card.get("format"), folder)
    return card


def read(folder: Path) -> Model:
    card = read_card(folder)
    return _read(folder, str(card.get("checksum")), _stamps(folder))


def _stamps(folder: Path) -> tuple[int, ...]:
    return tuple(path.stat().st_ctime_ns for path in sorted(folder.iterdir()))


@lru_cache(maxsize=64)
def _read(folder: Path, checksum: str, stamps: tuple[int, ...]) -> Model:
    card = read_card(folder)
    try:
        sound = _checksum(folder, card.get("head")) == checksum
    except FileNotFoundError:
        sound = False
    if not sound:
        raise InputError(
            f"The model in {folder} is damaged: its files do not match their checksum. "
            "Restore it, run `triage models rollback`, or train again."
        )
    stored = card["head"]
    with np.load(folder / WEIGHTS, allow_pickle=False) as arrays:
        head = Head(
            layout=Layout(Features(**stored["features"]), stored["edges"]),
            **{name: stored[name] for name in SCALARS},
            **{name: arrays[name] for name in ARRAYS},
        )
    return Model(head, card, files.read_table(folder / LABELS))
