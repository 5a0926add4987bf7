"""Tunes the process for a command, before any heavy library is imported."""

import gc
import os
import sys


def prepare() -> None:
    # We run one thread on each core ourselves, and BLAS's own would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator would hand each batch's memory back to the system, and fault it in again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")
    # A thread that parses JSON would otherwise keep the scoring threads waiting 5 ms at a time.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(1_000_000)  # more objects than the imports make
