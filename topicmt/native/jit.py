"""How this project compiles with numba.

Kernels run without numba's runtime. They cannot allocate, so callers pass in every buffer; in return
arrays carry no reference counts, and a NamedTuple of arrays is free to pass down.
"""

import atexit
import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

from topicmt.fingerprint import code_fingerprint

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array, passed by reference
Key: TypeAlias = Any  # a uint64; numba turns uint64 mixed with int64 into a float, so keep them apart

# Casts for kernels, which the type checker takes for plain numbers.
float32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def read_only(dtype: Any) -> Array:
    """An empty array that compiles as a memory-mapped one does."""
    return np.frombuffer(b"", dtype)


@cache
def cache_folder() -> Path:
    """Where compiled kernels are kept: the user's cache, or a private folder where that is read-only."""
    try:
        folder = Path(
            os.environ.get("TOPICMT_CACHE")
            or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "topicmt"
        )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        folder = Path(tempfile.mkdtemp(prefix="topicmt-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def _explain_the_wait() -> None:
    if os.isatty(2):
        logging.getLogger(__name__).info("Compiling for this machine, once. It can take a minute.")


class _KernelCache(FunctionCache):
    """Numba's cache, keyed on imported code too, which treats a damaged entry as a missing one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        callers_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_folder() / code_fingerprint(function.__module__))
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = callers_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # The public method first registers every implementation that compiling needs: 0.4 s.
            compiled = self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            compiled = None
        if compiled is None:
            _explain_the_wait()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def view(function: Function) -> Function:
    """Like `inline`, for a function that returns a slice. Without the runtime it must be pasted in whole."""
    return numba.njit(inline="always", **_OPTIONS)(function)
