"""The one place that knows the inner loops are compiled by numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile a loop over arrays on its first call, and keep the result on disk."""
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # no folder is writable, so every start compiles
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))
