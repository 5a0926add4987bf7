"""Tables parked on disk, so that memory does not follow the size of the input."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa


class Spool:
    """An append-only list of tables in one file. It pickles as its path and index."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ends = [0]

    def append(self, table: pa.Table) -> None:
        with pa.OSFile(str(self.path), "ab" if len(self) else "wb") as file:
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            self._ends.append(os.fstat(file.fileno()).st_size)

    def __getitem__(self, index: int) -> pa.Table:
        start, end = self._ends[index : index + 2]
        with pa.memory_map(str(self.path)) as file:  # so that only the columns in use are read
            file.seek(start)
            return pa.ipc.open_stream(file.read_buffer(end - start)).read_all()

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __iter__(self) -> Iterator[pa.Table]:
        return (self[index] for index in range(len(self)))

    @property
    def size(self) -> int:
        return self._ends[-1]

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
