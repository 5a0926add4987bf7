"""Suspects are the articles that are suppressed, or out for review and so may be soon.

An edit of a suppressed article goes to a reviewer whatever it scores, and the verdict may arrive
after the edit. So a run keeps the text of a suspect's edits even if they pass. Opening the state
would slow a small run down, so exports and imports leave it this cache.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from triage import tables
from triage.compiled import Flags, Hashes
from triage.features import strings
from triage.settings import Review
from triage.workspace import files, reviews, runs
from triage.workspace.folder import Workspace

if TYPE_CHECKING:
    from triage.state.snapshot import State

CACHE = "cache/suspects.npz"


@dataclass(frozen=True)
class Suspects:
    ids: Hashes
    contents: Hashes

    def among(self, articles: pa.Table, content_keys: Hashes) -> Flags:
        """Which of the articles are edits of suspects, or new copies of them."""
        if not len(self.ids):
            return np.zeros(len(articles), bool)
        same_id = strings.among(strings.keys(articles["article_id"]), self.ids)
        return same_id != strings.among(content_keys, self.contents)


def save(state: "State", batch: int | None = None) -> None:
    """`batch` is one that was committed after the state was opened."""
    suspect = "ANTI JOIN (FROM rulings(present()) WHERE verdict != 'bad') USING (content_hash)"
    items = state.ask(
        f"""SELECT article_id, content_hash FROM items {suspect}
        UNION SELECT article_id, content_hash FROM verdicts {suspect}"""
    )
    parts = [items]
    if batch:
        path = reviews.path(state.workspace, reviews.BATCHES, batch)
        parts.append(files.read_table(path, items.column_names))
    ids = [state.ask(f"FROM {state.once_bad()}"), *parts]
    with state.workspace.replacing(CACHE) as draft, draft.open("wb") as file:
        np.savez(
            file,
            ids=np.unique(np.concatenate([strings.keys(part["article_id"]) for part in ids])),
            contents=np.unique(
                np.concatenate([strings.keys_of_hashes(part["content_hash"]) for part in parts])
            ),
            runs=len(state.ledger),
            version=reviews.version(state.workspace),
        )


def _cached(workspace: Workspace) -> Suspects | None:
    with suppress(OSError, BadZipFile, ValueError, EOFError), np.load(workspace / CACHE) as stored:
        if stored["version"].tolist() == reviews.version(workspace):
            later = runs.ledger(workspace)[int(stored["runs"]) :]
            with_rows = later.filter(later[tables.SUSPECT_ROWS].to_numpy() > 0)[
                "run_id"
            ].to_pylist()
            paths = runs.table_files(
                workspace, tables.SUSPECT_ROWS, sorted({*with_rows} & {*runs.ids(workspace)})
            )
            copies = [strings.keys(files.read_table(path, ["article_id"])[0]) for path in paths]
            return Suspects(np.unique(np.concatenate([stored["ids"], *copies])), stored["contents"])
    return None


def load(workspace: Workspace, review: Review) -> Suspects:
    if not any(reviews.version(workspace)):
        return Suspects(np.empty(0, np.uint64), np.empty(0, np.uint64))
    if found := _cached(workspace):
        return found
    from triage.state import snapshot

    with workspace.lock(reviews.LOCK), snapshot.opened(workspace, review) as current:
        save(current)
        found = _cached(workspace)
    assert found
    return found
