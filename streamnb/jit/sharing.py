"""Compiling in other processes: on several cores, and with memory that goes when they do.

They hand their work over through the cache. One that fails does no harm, as a kernel that is not
there compiles when it is called.
"""

import atexit
import gc
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from io import FileIO
from pkgutil import resolve_name

from numba.core import event

from streamnb.jit import has_cache

type Part = Callable[[], None]  # a module's function, which calls some kernels

_MOST_HELPERS = 3  # the longest part is a third of the work


def load(parts: Sequence[Part]) -> None:
    """Wait for helpers to compile those that are not cached."""
    missing = [part for part in parts if has_cache() and not _is_cached(part)]
    count = min(len(missing), os.process_cpu_count() or 1, _MOST_HELPERS)
    for helper in _start_helpers(missing, count):
        helper.wait()
    for part in parts:
        part()


def load_or_leave_to_a_helper(part: Part) -> bool:
    """Whether it is loaded now."""
    if has_cache() and not _is_cached(part):
        _start_helpers([part], 1)
        return False
    part()
    return True


class _NotCached(BaseException):
    """No handler of errors may take it for one."""


class _RefuseToCompile(event.Listener):  # type: ignore[misc]
    def on_start(self, _event: object) -> None:
        raise _NotCached

    def on_end(self, _event: object) -> None:
        pass


def _is_cached(part: Part) -> bool:
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            part()
    except _NotCached:
        return False
    return True


def _start_helpers(parts: Sequence[Part], count: int) -> list[subprocess.Popen[bytes]]:
    """They share a pipe with one byte for each part. Whoever reads it does that part."""
    names = [f"{part.__module__}:{part.__name__}" for part in parts]
    command = [sys.executable, "-P", "-m", __name__, *names]
    same_modules, nowhere = (
        os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        subprocess.DEVNULL,
    )
    reading, writing = os.pipe()
    with FileIO(writing, "w") as pipe:
        pipe.write(bytes(range(len(parts))))
    with FileIO(reading) as queue:
        helpers = [
            subprocess.Popen(command, env=same_modules, stdin=queue, stdout=nowhere, stderr=nowhere)
            for _ in range(count)
        ]
    for helper in helpers:
        atexit.register(helper.kill)
    return helpers


if __name__ == "__main__":
    gc.disable()  # collecting would take a twentieth of the time
    while number := os.read(sys.stdin.fileno(), 1):
        resolve_name(sys.argv[1 + ord(number)])()
    os._exit(0)  # nor is tidying up worth the wait
