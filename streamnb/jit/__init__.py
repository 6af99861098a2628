"""The one place that knows the inner loops are compiled by numba."""

from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic, register_jitable

lazy from streamnb.jit.shortcuts import take_shortcuts

# The release that the shortcuts were checked against. Any other is only slower and larger.
TAKES_SHORTCUTS = numba.version_info.short == (0, 68)

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def sources() -> list[Path]:
    """The files from which a kernel may take a subroutine or a constant."""
    package = Path(__file__).parent.parent
    core = {*package.glob(f"{name}/**/*.py") for name in ("jit", "text", "models")}
    return sorted(core | {p for p in package.rglob("*.py") if b"streamnb.jit" in p.read_bytes()})


_DIGEST = blake2b(b"".join(map(Path.read_bytes, sources())), digest_size=6).hexdigest()

_cached_kernels: list[Any] = []


def has_cache() -> bool:
    """Whether there is a place to keep compiled code."""
    return bool(_cached_kernels)


def _cache_files(compiled: Any) -> list[Path]:
    folder, name = compiled.stats.cache_path, compiled.py_func.__qualname__
    return list(Path(folder).glob(f"*.{name}-*.nb?")) if folder else []


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a loop over arrays on its first call, and keep the result on disk."""
    # numba notices changes to the kernel's own file only, but it names its cache after this.
    function.__qualname__ += f"_{_DIGEST}"
    jit = partial(numba.njit, function, nogil=True, **_OPTIONS)
    try:
        compiled = jit(cache=True)
        _cached_kernels.append(compiled)
    except RuntimeError:  # no folder is writable, so every start compiles
        compiled = jit()
    if TAKES_SHORTCUTS:
        take_shortcuts(compiled)
    load_or_compile = compiled.compile

    def compile_despite_cache(signature: object) -> object:
        try:
            return load_or_compile(signature)
        except Exception:  # a damaged file can raise anything; an error in the code comes again
            for path in _cache_files(compiled):
                path.unlink(missing_ok=True)
            return load_or_compile(signature)

    compiled.compile = compile_despite_cache
    return cast(Function, compiled)


def subroutine[Function: Callable[..., object]](function: Function) -> Function:
    """A part of a kernel. It may not create or return arrays, and so counts no references."""
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


@subroutine
def prefetch(table: Any, row: Any, column: Any) -> None:
    """Start loading `table[row, column]` from memory, without waiting for it."""
    offset = numba.int64(row) * table.strides[0] + numba.int64(column) * table.strides[1]
    _prefetch(numba.int64(table.ctypes.data) + offset)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        to_read, to_keep, as_data = map(ir.IntType(32), (0, 3, 1))
        operands = [pointer, to_read, to_keep, as_data]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), operands)

    return numba.void(address), emit
