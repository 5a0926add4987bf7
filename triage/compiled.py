"""How this package uses Numba, and the array types that its kernels share."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import xxhash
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


class _Deferred:
    """Stands for one of Numba's functions until it is used, since importing Numba takes a sixth of
    a second and many commands run no kernel."""

    _making = threading.RLock()

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = cache(make)

    def made(self) -> Any:
        with self._making:
            return self._make()

    def __call__(self, *arguments: Any) -> Any:
        return self.made()(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of a global that a kernel names."""
        from numba.core.registry import cpu_target

        return cpu_target.typing_context.resolve_value_type(self.made())


def _trailing_zeros() -> Any:
    from numba.cpython.unsafe import numbers

    return numbers.trailing_zeros


trailing_zeros: Any = _Deferred(_trailing_zeros)


def _jitted(function: Callable[..., Any], **options: Any) -> Any:
    import numba

    return numba.njit(error_model="numpy", **options)(function)


@cache
def _digest_of_sources(folder: Path) -> str:
    paths = sorted({*folder.glob("*.py"), *Path(__file__).with_name("features").glob("*.py")})
    return xxhash.xxh32_hexdigest(b"".join(map(Path.read_bytes, paths)))


def _is_stored(compiled: Any) -> bool:
    folder = compiled.stats.cache_path
    return bool(folder) and any(Path(folder).glob(f"*.{compiled.py_func.__qualname__}-*.nbi"))


@cache
def _announce() -> None:
    logging.getLogger("triage").info("Compiling, which takes some seconds once after installing.")


def can_be_stored(one: Callable[..., Any]) -> bool:
    """Whether a kernel has yet to be compiled, and another process could do that for this one."""
    compiled = cast(_Deferred, one).made()
    return bool(compiled.stats.cache_path) and not compiled.signatures and not _is_stored(compiled)


def _cached(function: Callable[..., Any]) -> Any:
    # Numba only notices changes to a kernel's own file, but it files the code under this name.
    function.__qualname__ += "_" + _digest_of_sources(Path(function.__code__.co_filename).parent)
    compiled = _jitted(function, nogil=True)
    with suppress(RuntimeError):  # there is nowhere to write, so each process compiles for itself
        compiled.enable_caching()
    if not _is_stored(compiled):
        _announce()
    return compiled


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL. It may call
    parts from any file of its own folder, and of features/."""
    return cast(Function, _Deferred(partial(_cached, function)))


# Parts allocate nothing, so they need not count references to the arrays that they are lent.
_PART = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def part(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return cast(Function, _Deferred(partial(_jitted, function, **_PART)))


def inlined(function: Function) -> Function:
    """A `part` that is always pasted into its caller, so that a loop round it can become SIMD."""
    return cast(Function, _Deferred(partial(_jitted, function, forceinline=True, **_PART)))
