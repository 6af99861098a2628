"""Compiling in other processes: on several cores, and with memory that goes when they do.

They hand their work over through the cache. One that fails does no harm, as a kernel that is not
there compiles when it is called.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from pkgutil import resolve_name
from subprocess import DEVNULL, Popen
from threading import Thread

from numba.core import event

from streamnb.jit import has_cache

type Part = Callable[[], None]  # a module's function, which calls some kernels

_MOST_HELPERS = 3  # the longest part is a third of the work
_PROCESS_BYTES = 320 * 2**20  # for each helper, and for the process that starts them
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def load(parts: Sequence[Part]) -> None:
    """Wait for helpers to compile those that are not cached."""
    for helper in _start_helpers(parts):
        helper.wait()
    for part in parts:
        part()


def load_or_leave_to_a_helper(part: Part) -> bool:
    """Whether it is loaded now."""
    if helpers := _start_helpers([part]):
        Thread(target=helpers[0].wait, daemon=True).start()  # or it would stay a zombie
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


def _start_helpers(parts: Sequence[Part]) -> list[Popen[bytes]]:
    """They share a pipe with one byte for each missing part. Whoever reads it does that part."""
    missing = [part for part in parts if has_cache() and not _is_cached(part)]
    names = [f"{part.__module__}:{part.__name__}" for part in missing]
    command = [sys.executable, "-P", "-m", __name__, *names]
    same_modules = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    reading, writing = os.pipe()
    with FileIO(writing, "w") as pipe:
        pipe.write(bytes(range(len(missing))))
    helpers = []
    with FileIO(reading) as queue, suppress(OSError):  # such as a limit on processes
        for _ in range(min(len(missing), _room_for_helpers())):
            helper = Popen(command, env=same_modules, stdin=queue, stdout=DEVNULL, stderr=DEVNULL)
            atexit.register(helper.kill)
            helpers.append(helper)
    return helpers


def _room_for_helpers() -> int:
    """A container sees all of its host's cores, but is killed if it outgrows its memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            memory = min(memory, int(Path(path).read_text()))
    return min(memory // _PROCESS_BYTES - 1, os.process_cpu_count() or 1, _MOST_HELPERS)


if __name__ == "__main__":
    gc.disable()  # collecting would take a twentieth of the time
    while number := os.read(sys.stdin.fileno(), 1):
        resolve_name(sys.argv[1 + ord(number)])()
    os._exit(0)  # nor is tidying up worth the wait
