"""How this package uses Numba, and the array types that its kernels share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.cpython.unsafe import numbers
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
u8: Any = np.uint8
u32: Any = np.uint32
i64: Any = np.int64
trailing_zeros: Any = numbers.trailing_zeros


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    Numba's cache only notices changes to a kernel's own file, so kernels that call one another
    live in the same file.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there is nowhere to write, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


# Parts allocate nothing, so they need not count references to the arrays that they are lent.
_PART: Any = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "_nrt": False,
}


def part(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return cast(Function, numba.njit(**_PART)(function))


def inlined(function: Function) -> Function:
    """A `part` that is always pasted into its caller, so that a loop round it can become SIMD."""
    return cast(Function, numba.njit(forceinline=True, **_PART)(function))
