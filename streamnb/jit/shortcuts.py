"""Skipping work that numba does and kernels do not need. Only this file uses its private parts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite.binding import add_symbol  # type: ignore[import-untyped]
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime._nrt_python import c_helpers


def take_shortcuts(kernel: Any) -> None:
    cache, compiler = kernel._cache, kernel._compiler
    if kernel.stats.cache_path:
        cache.load_overload = partial(_load_without_the_compiler, cache)
    compiler.compile = partial(_compile_as_a_whole, kernel.targetctx, compiler.compile)


def _load_without_the_compiler(cache: Any, signature: object, context: object) -> object:
    """Before it looks in its cache, numba imports all that it can compile, and SciPy: 50 MB."""
    for name, address in c_helpers.items():  # all that cached code needs of numba's runtime
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    return cache._load_overload(signature, context)


def _compile_as_a_whole(context: Any, compile_: Callable[..., object], *types: object) -> object:
    """numba optimises and emits each subroutine alone, and then again inside every caller."""
    context.refresh()  # which compiles the runtime, as usual
    codegen = context.codegen()
    usual = codegen._library_class, codegen.set_env

    def set_env_if_emitted(name: str, environment: object) -> None:
        if codegen._engine.get_global_value_address(name):
            usual[1](name, environment)

    codegen._library_class, codegen.set_env = _Library, set_env_if_emitted
    try:
        return compile_(*types)
    finally:
        codegen._library_class, codegen.set_env = usual


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """One function's code. Unless Python can call it, it stays as IR for its callers to link."""

    _is_subroutine = False

    def _optimize_final_module(self) -> None:
        names = (function.name for function in self._final_module.functions)
        self._is_subroutine = not any(name.startswith("_ZN7cpython") for name in names)
        if not self._is_subroutine:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_subroutine:
            super()._finalize_final_module()
        self._finalized = True
