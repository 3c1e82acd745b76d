"""numba's `njit`, with a cache that only ever saves time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache

from vidstate.inference.runtime.source_code import source_digest


class _Cache(FunctionCache):
    """numba's own notices edits only to a kernel's file, not to what it inlines, and fails on a full disk."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        return *super()._index_key(signature, codegen), source_digest(self._py_func.__module__)

    def _guard_against_spurious_io_errors(self) -> suppress:
        return suppress(OSError)


def compiled(**options: Any) -> Callable[[Callable], Any]:
    def decorate(function: Callable) -> Any:
        kernel = numba.njit(**options)(function)
        with suppress(RuntimeError):  # no folder can be written
            kernel._cache = _Cache(function)
        return kernel

    return decorate
