"""Skipping work that numba does and kernels do not need. Only this file uses its private parts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite.binding import add_symbol  # type: ignore[import-untyped]
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime._nrt_python import c_helpers

_signatures: dict[object, object] = {}  # of the calls that compiled code makes


def take_shortcuts(kernel: Any) -> None:
    cache, compiler = kernel._cache, kernel._compiler
    if kernel.stats.cache_path:
        cache.load_overload = partial(_load_without_the_compiler, cache)
    compiler.compile = partial(_compile_sparingly, kernel.targetctx, compiler.compile)


def _load_without_the_compiler(cache: Any, signature: object, context: object) -> object:
    """Before it looks in its cache, numba imports all that it can compile, and SciPy: 50 MB."""
    for name, address in c_helpers.items():  # all that cached code needs of numba's runtime
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    return cache._load_overload(signature, context)


def _compile_sparingly(context: Any, compile_: Callable[..., object], *types: object) -> object:
    context.refresh()  # which compiles numba's runtime in the usual way
    codegen, typing = context.codegen(), context.typing_context
    with (
        _replaced(codegen, "_library_class", lambda _: _Library),
        _replaced(codegen, "set_env", partial(_only_if_emitted, codegen)),
        # These passes only prepare for the full ones, which the whole kernel gets.
        _replaced(codegen, "_function_pass_manager", lambda usual: partial(usual, opt=1)),
        _replaced(typing, "resolve_function_type", _remembering),
    ):
        return compile_(*types)


@contextmanager
def _replaced(owner: object, name: str, replace: Callable[[Any], object]) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, replace(usual))
    try:
        yield
    finally:
        setattr(owner, name, usual)


def _remembering(resolve: Callable[..., object]) -> Callable[..., object]:
    """Type inference asks about the same `+` or `[]` thousands of times."""

    def remembered(function: object, arguments: Sequence[object], keywords: Any) -> object:
        call = function, tuple(arguments), tuple(dict(keywords).items())
        if call not in _signatures:
            _signatures[call] = resolve(function, arguments, keywords)
        return _signatures[call]

    return remembered


def _only_if_emitted(codegen: Any, set_env: Callable[..., object]) -> Callable[..., object]:
    return lambda name, env: codegen._engine.get_global_value_address(name) and set_env(name, env)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """numba optimises and emits a subroutine alone, then again in each caller. Once will do."""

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
