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
from triage.getting_started import guessing
from triage.ingest import headers, listing, reader, rows
from triage.records import Record
from triage.settings import GRADES, Settings, label_key
from triage.workspace import files

SAMPLE_BATCHES = 16
MAILBOXES = {"inbox": "inbox", "outbox": "outbox"}
WITHOUT_LABELS = (
    "It seems to have no labels, so runs will put a random sample in outbox/ for your reviewers, "
    "and train once their verdicts are in inbox/.\nIf a column does hold labels, repeat this with "
    "--force --set input.label=COLUMN."
)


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
    found = listing.find([sample])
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


def _fill_labels(document: Any, column: str, cells: list[str], given: Settings) -> list[str]:
    counts = Counter(label_key(cell) for cell in cells)
    known = guessing.grades(column, counts) | given.labels.grades()
    unknown = [label for label, _ in counts.most_common() if label not in known]
    notes = []
    for grade in GRADES:
        if labels := sorted(label for label in counts if known.get(label) == grade):
            document["labels"][grade] = labels
            notes.append(f"  {grade}: {listed(labels)}")
    if not unknown and "ordinary" in (used := {known[label] for label in counts}):
        for grade in {*GRADES} - used:
            document["labels"][grade] = []
            notes.append(f"No label is {grade}, so confirm_{grade} is off until some are.")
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
    next_step = "`triage train`, then `triage score FILE`" if sample else "`triage train FILE`"
    if sample:
        columns = _columns(sample, given)
        guess = guessing.columns(columns) | chosen.get("input", {})
        relative = "://" not in sample and not Path(sample).is_absolute()
        is_labelled = "label" in guess
        place = os.path.relpath(sample, path.parent) if relative else sample
        guess.setdefault("labelled" if is_labelled else "articles", [place])
        document["input"].update(guess)
        notes.append(f"The sample's columns are {listed(columns)}. Check these guesses:")
        notes += [f"  {key}: {guess.get(key) or 'none found'}" for key in ("id", "text", "label")]
        if not guess["text"]:
            notes.append("Name the text in input.text, or columns to learn from in [features].")
        if guess.get("label") in columns:
            notes += _fill_labels(document, guess["label"], columns[guess["label"]], given)
        if not is_labelled:
            document["review"].update(MAILBOXES)
            notes.append(WITHOUT_LABELS)
            next_step = "`triage run`"
    for section, values in chosen.items():
        if isinstance(values, dict):
            document[section].update(values)
        else:
            document[section] = values
    with files.replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), "utf-8")
    notes.append(f"Next: {next_step}.")
    return InitResult(path=path, settings=document.unwrap(), notes=notes)
