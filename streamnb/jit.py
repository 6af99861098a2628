"""The one place that knows the inner loops are compiled by numba."""

import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, codegen, compiler, registry, types
from numba.core.types.misc import VarArg, unliteral
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile a loop over arrays on its first call, and keep the result on disk."""
    jit = partial(numba.njit, function, nogil=True, no_cfunc_wrapper=True, error_model="numpy")
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # no folder is writable, so every start compiles
        return cast(Function, jit())


def subroutine(function: Function) -> Function:
    """A part of a kernel. It may not create or return arrays, and so counts no references.

    numba's `register_jitable` would optimise it and generate its machine code once by itself and
    again in each caller, all the way up. This does so only in the kernel.
    """

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: tuple[Any, ...], _keywords: object) -> Any:
            return _translate(function, tuple(map(unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        translated = _translate(function, signature.args)
        context.add_linking_libs([translated.library])
        return context.call_internal(builder, translated.fndesc, signature, arguments)

    templates.infer_global(function, types.Function(Typing))
    lower_builtin(function, VarArg(types.Any))(call)
    return function


def _prefetch(_typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Start loading `table[row, column]` from memory, without waiting for it."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array = context.make_array(table)(context, builder, arguments[0])
        index = [
            context.cast(builder, value, kind, types.intp)
            for value, kind in zip(arguments[1:], (row, column), strict=True)
        ]
        item = cgutils.get_item_pointer(context, builder, table, array, index)
        to_read, to_keep, as_data = map(cgutils.int32_t, (0, 3, 1))
        operands = [builder.bitcast(item, cgutils.voidptr_t), to_read, to_keep, as_data]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch"), operands
        )

    return types.void(table, row, column), emit


prefetch: Callable[[Any, Any, Any], None] = intrinsic(_prefetch)


class _LinkOnlyLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _translate(function: Callable[..., object], argument_types: tuple[Any, ...]) -> Any:
    """From Python to LLVM's intermediate code, and no further."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
    library = _LinkOnlyLibrary(target.codegen(), function.__name__)
    return compiler.compile_extra(
        typing, target, function, argument_types, None, flags, {}, library=library
    )


def _decline_blas() -> None:
    """numba loads SciPy's linear algebra just to see whether it is there. No kernel uses it."""
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


_decline_blas()
