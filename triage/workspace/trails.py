"""A file's trail is its fingerprint after each of its rows, which tells any start of it. A run
keeps the low four bytes of those of its files, end to end."""

from pathlib import Path

import numpy as np

from triage.compiled import Codes, Hashes
from triage.workspace import runs
from triage.workspace.folder import Workspace
from triage.workspace.summary import ReadFile

FILE, KIND = "trails.bin", np.dtype("<u4")


class Trails:
    """Those of the kept runs, and of the one that is being built in the folder `built`."""

    def __init__(self, workspace: Workspace, run_id: str, built: Path) -> None:
        self._folders = {runs.number(one): workspace / "runs" / one for one in runs.ids(workspace)}
        self._run, self._written = runs.number(run_id), 0
        self._folders[self._run] = built
        built.mkdir(exist_ok=True)

    def add(self, fingerprints: Hashes) -> Codes:
        with (self._folders[self._run] / FILE).open("ab") as file:
            file.write((trail := fingerprints.astype(KIND)).data)
        self._written += len(trail)
        return trail

    def place_of_last(self, rows: int) -> list[int]:
        return [self._run, self._written - rows]

    def of(self, record: ReadFile) -> Codes:
        """Empty if its run is pruned."""
        run, start = record.trail or (0, 0)
        if run not in self._folders:
            return np.empty(0, KIND)
        return np.memmap(self._folders[run] / FILE, KIND, "r", start * KIND.itemsize, record.rows)
