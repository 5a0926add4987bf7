"""Keeps a short command from importing what it will not use."""

import gc
import os
import sys
from typing import Any

# pyarrow and DuckDB import pandas, and Numba imports SciPy and cffi, only to see whether they are
# there. That is a third of the time of a small run. All of them work without.
PROBED = frozenset({"pandas", "scipy", "cffi"})
LIGHT_COMMANDS = frozenset(
    {"score", "review", "decisions", "history", "explain", "erase", "models"}
)


class _Absent:
    def find_spec(self, name: str, *_: Any) -> None:
        # A remote file system's client may really need cffi, so only Numba is told otherwise.
        if name in PROBED and (name != "cffi" or "fsspec" not in sys.modules):
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)


def prepare(command: str | None) -> None:
    # We run a thread a core ourselves, and BLAS's own would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator would hand each batch's memory back to the system, and fault it in again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")
    # A thread that parses JSON would otherwise keep the scoring threads waiting 5 ms at a time.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(100_000)
    if command in LIGHT_COMMANDS:
        sys.meta_path.insert(0, _Absent())
