"""A model's folder: its card, its weights and its labels. Loading runs no code."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from triage.errors import InputError
from triage.features.columns import Layout
from triage.features.text import UNSIGNED
from triage.model.card import Card, StoredHead
from triage.model.head import Head
from triage.model.model import Model
from triage.settings import Features
from triage.workspace import files
from triage.workspace.folder import check_format

FORMAT = 2  # format 1 has no `reading`, `passages`, `span`, `respellings` or `signatures`
CARD, WEIGHTS, LABELS = "card.json", "weights.npz", "labels.parquet"
ARRAYS = (
    "text_buckets",
    "text_weights",
    "length_weights",
    "column_buckets",
    "column_weights",
    "respellings",
)
SCALARS = ("bias", "softness", "has_text", "subwords", "reading", "passages", "span")
Page = Callable[[Model], str]


def _checksum(*contents: bytes) -> str:
    hasher = xxhash.xxh3_128()
    for content in contents:
        hasher.update(content)
    return hasher.hexdigest()


def _of_files(folder: Path) -> str:
    return _checksum(*((folder / name).read_bytes() for name in (WEIGHTS, LABELS)))


def _of_card(card: dict[str, Any]) -> str:
    return _checksum(files.to_json({k: v for k, v in card.items() if k != "checksum"}).encode())


def _damaged(folder: Path) -> InputError:
    return InputError(
        f"The model in {folder} is damaged: its files do not match their checksums. "
        "Restore it, run `triage models rollback`, or train again."
    )


def write(model: Model, folder: Path, page: Page) -> None:
    folder.mkdir(parents=True)
    (folder / "card.html").write_text(page(model), "utf-8")
    head = model.head
    np.savez(
        folder / WEIGHTS,
        vocabulary=model.vocabulary,
        signatures=model.signatures,
        **{name: getattr(head, name) for name in ARRAYS},
    )
    files.write_table(model.labels, folder / LABELS)
    stored = StoredHead(
        **{name: getattr(head, name) for name in SCALARS},
        features=Features(**head.layout.features.model_dump()),
        edges=head.layout.edges,
    )
    card = model.card.changed(format=FORMAT, head=stored, files_checksum=_of_files(folder)).plain()
    files.write_json(card | {"checksum": _of_card(card)}, folder / CARD)


def read_card(folder: Path) -> Card:
    """Its checksums are verified only when the whole model is read."""
    content = files.read_json(folder / CARD)
    check_format(content.get("format"), FORMAT, folder)
    return files.as_record(Card, content, folder / CARD)


def read(folder: Path) -> Model:
    """Loaded once for as long as its files stay untouched."""
    return _read(folder, tuple(path.stat().st_ctime_ns for path in sorted(folder.glob("*"))))


@lru_cache(maxsize=32)
def _read(folder: Path, stamps: tuple[int, ...]) -> Model:
    card = read_card(folder)
    try:
        checksums = _of_card(files.read_json(folder / CARD)), _of_files(folder)
    except FileNotFoundError:
        raise _damaged(folder) from None
    if (card.checksum, card.files_checksum) != checksums or card.head is None:
        raise _damaged(folder)
    with np.load(folder / WEIGHTS, allow_pickle=False) as arrays:
        head = Head(
            layout=Layout(card.head.features, card.head.edges),
            **{name: getattr(card.head, name) for name in SCALARS},
            **{name: arrays[name] for name in ARRAYS if name in arrays},
        )
        return Model(
            head,
            card,
            files.read_table(folder / LABELS),
            arrays["vocabulary"],
            arrays.get("signatures", UNSIGNED),
        )
