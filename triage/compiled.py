"""How this package uses Numba, and the array types that its kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Codes = NDArray[np.uint32]
Hashes = NDArray[np.uint64]

# Kernels index with unsigned numbers, which spares a test for negative indexes on every access.
# Numba turns a mix of signed and unsigned into a float, hence the casts round literals.
u64: Any = np.uint64
i64: Any = np.int64


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    Numba's cache only notices changes to a kernel's own file, so kernels that call one another
    live in the same file.
    """
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def part(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """A `part` of a line or two, which is quicker to paste in than to compile by itself."""
    return cast(Function, numba.njit(inline="always")(function))
