"""Writes a settings file, with what a sample shows filled in."""

import os
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import tomlkit

from triage import settingsfile
from triage.errors import InputError, listed
from triage.ingest import headers, reader, rows, sources
from triage.records import Record
from triage.settings import GRADES, Settings, label_key
from triage.workspace import files

ID_NAMES = ("id", "article_id", "post_id", "comment_id", "uuid", "guid", "编号")
TEXT_NAMES = (
    "title",
    "headline",
    "标题",
    "text",
    "body",
    "content",
    "comment",
    "正文",
    "内容",
    "文本",
)
LABEL_NAMES = ("label", "grade", "verdict", "class", "target", "quality", "rating", "标签")
WORDS = {
    "good": ("ham", "safe", "ok", "clean", "approved", "positive", "好", "优质"),
    "ordinary": ("neutral", "average", "medium", "一般", "普通"),
    "bad": (
        "spam",
        "offensive",
        "toxic",
        "abuse",
        "fake",
        "rejected",
        "negative",
        "差",
        "坏",
        "垃圾",
    ),
}
MOST_LABELS = 20
SAMPLE_BATCHES = 16
PROSE_BYTES = 15  # the mean length from which a column may be the text


class InitResult(Record):
    path: Path
    settings: dict[str, Any]  # the file's content
    notes: list[str]


def template() -> tomlkit.TOMLDocument:
    return tomlkit.parse(
        resources.files("triage.config").joinpath("triage.toml").read_text("utf-8")
    )


def _columns(sample: str, given: Settings) -> dict[str, list[str]]:
    options = given.input
    request = headers.ColumnRequest(everything=True)
    found = sources.find([sample])
    batches = reader.batched(t for source in found for t in reader.read(source, request, options))
    columns: dict[str, list[str]] = {}
    for batch in islice(batches, SAMPLE_BATCHES):
        for name in batch.column_names:
            if batch[name].type == pa.string() and name != rows.PROBLEM:
                cells = [cell.strip()[:200] for cell in batch[name].drop_null().to_pylist()]
                columns.setdefault(name, []).extend(filter(None, cells))
    if not any(columns.values()):
        raise InputError(f"{sample} has no rows to take the columns from.")
    return {name: cells for name, cells in columns.items() if cells}


def _guess(columns: dict[str, list[str]]) -> dict[str, Any]:
    def named(names: Sequence[str]) -> list[str]:
        return [column for name in names for column in columns if headers.name_key(column) == name]

    def length(name: str) -> float:
        return sum(len(cell.encode()) for cell in columns[name]) / len(columns[name])

    kinds = {name: len(set(cells)) for name, cells in columns.items()}
    few = sorted((name for name in reversed(columns) if kinds[name] > 1), key=kinds.__getitem__)
    label = [
        *named(LABEL_NAMES),
        *(name for name in few if kinds[name] <= MOST_LABELS and length(name) < 40),
    ][:1]
    ids = [
        *named(ID_NAMES),
        *(n for n in columns if n.lower().endswith("id") and kinds[n] == len(columns[n])),
    ][:1]
    prose = [
        n
        for n in columns
        if n not in label + ids
        and length(n) >= PROSE_BYTES
        and kinds[n] > min(MOST_LABELS, len(columns[n]) / 2)
    ]
    longest = sorted(prose, key=length)[-1:]
    text = list(dict.fromkeys(named(TEXT_NAMES) + longest))
    return {"text": text} | {key: name[0] for key, name in (("id", ids), ("label", label)) if name}


def _fill_labels(document: Any, cells: list[str], given: Settings) -> list[str]:
    known = {
        word: grade for grade, words in WORDS.items() for word in words
    } | given.labels.grades()
    counts = Counter(label_key(cell) for cell in cells)
    unknown = [label for label, _ in counts.most_common() if label not in known]
    notes = []
    for grade in GRADES:
        if labels := sorted(label for label in counts if known.get(label) == grade):
            document["labels"][grade] = labels
            notes.append(f"  {grade}: {listed(labels)}")
    if unknown:
        document["labels"].add(tomlkit.comment(f"To be put in a list above: {listed(unknown)}"))
        document["labels"].add(tomlkit.nl())
        notes.append(
            f"Put each of these under good, ordinary or bad in [labels]: {listed(unknown)}."
        )
    return notes


def write(path: Path, sample: str | None, overrides: Sequence[str], force: bool) -> InitResult:
    if path.exists() and not force:
        raise InputError(f"{path} exists already. Pass --force to replace it.")
    chosen = settingsfile.overridden({}, overrides)
    given, document, notes = settingsfile.parse(Settings, chosen), template(), []
    if sample:
        columns = _columns(sample, given)
        guess = _guess(columns) | chosen.get("input", {})
        relative = "://" not in sample and not Path(sample).is_absolute()
        guess.setdefault("labelled", [os.path.relpath(sample, path.parent) if relative else sample])
        document["input"].update(guess)
        notes.append(f"The sample's columns are {listed(columns)}. Check these guesses:")
        notes += [f"  {key}: {guess.get(key) or 'none found'}" for key in ("id", "text", "label")]
        if not guess["text"]:
            notes.append("Name the text in input.text, or columns to learn from in [features].")
        if guess.get("label") in columns:
            notes += _fill_labels(document, columns[guess["label"]], given)
    for section, values in chosen.items():
        if isinstance(values, dict):
            document[section].update(values)
        else:
            document[section] = values
    with files.replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), "utf-8")
    notes.append(
        "Next: `triage train`, then `triage score FILE`."
        if sample
        else "Next: `triage train FILE`."
    )
    return InitResult(path=path, settings=document.unwrap(), notes=notes)
