"""The cache of compiled code never changes a result, and never stops a start."""

import ast
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from streamnb import jit

KERNEL = """
import sys
import numpy as np
from streamnb.jit import kernel, subroutine
from streamnb.text.constant import FACTOR

@subroutine
def times(value):
    return value * FACTOR

@kernel
def scale(value):
    scaled = np.empty(1, np.int64)
    scaled[0] = times(value)
    return scaled

@kernel
def scale_twice(value):
    return scale(scale(value)[0])

print(eval(sys.argv[1]), sum(scale.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    """Runs a small package with today's jit. Gives its result, and whether that was cached."""
    text = tmp_path / "streamnb" / "text"
    text.mkdir(parents=True)
    (text.parent / "__init__.py").touch()
    shutil.copytree(Path(jit.__file__).parent, text.parent / "jit")
    (text / "scale.py").write_text(KERNEL)

    def run(factor, result="scale(2)[0]"):
        (text / "constant.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", "-m", "streamnb.text.scale", result]
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return [*map(int, subprocess.check_output(command, cwd=tmp_path, env=variables).split())]

    return run


def test_a_constant_changed_in_another_file_reaches_the_kernel(run):
    assert [run(3), run(4)] == [[6, False], [8, False]]


def test_damaged_cache_files_are_replaced(run, tmp_path):
    run(3)
    for suffix in ("nbi", "nbc"):
        [path] = tmp_path.rglob(f"*.{suffix}")
        path.write_bytes(path.read_bytes()[:100])
        assert run(3) == [6, False]
    assert run(3) == [6, True]


@pytest.mark.skipif(not jit.TAKES_SHORTCUTS, reason="not checked against this numba")
def test_the_compiler_is_imported_only_for_a_kernel_that_is_not_cached(run):
    uses_compiler = "scale(2)[0] and int('numba.np.linalg' in sys.modules)"
    assert [run(3, uses_compiler), run(3, uses_compiler)] == [[True, False], [False, True]]
    assert run(3, "scale(2)[0] + scale_twice(2)[0]") == [6 + 18, True]


def test_the_digest_covers_every_file_that_compiled_code_reads():
    read = {Path(jit.__file__)}
    for path in jit.sources():
        nodes = ast.parse(path.read_bytes()).body
        origins = {
            alias.asname or alias.name: node.module
            for node in nodes
            if isinstance(node, ast.ImportFrom) and node.module.startswith("streamnb")
            for alias in node.names
        }
        for node in nodes:
            if {"kernel", "subroutine"} & {*map(ast.unparse, getattr(node, "decorator_list", ()))}:
                names = {getattr(n, "id", "") for line in node.body for n in ast.walk(line)}
                read |= {Path(find_spec(origins[name]).origin) for name in names & origins.keys()}
    assert len(read) > 5
    assert read <= set(jit.sources())


REHEARSAL = """
from streamnb import jit
from streamnb.config.model import ModelSettings
from streamnb.engine import rehearsal

for part in (*rehearsal.PARTS, rehearsal._do_rare_things):
    part()
shared = [len(kernel.signatures) for kernel in jit._cached_kernels]
rehearsal.rehearse(ModelSettings())
for kernel, count in zip(jit._cached_kernels, shared):
    print(kernel.__module__, kernel.__name__, count, len(kernel.signatures))
"""


def test_the_shared_parts_compile_each_kernel_of_the_default_model_just_as_it_is_called():
    output = subprocess.check_output([sys.executable, "-c", REHEARSAL], text=True)
    kernels = [line.split() for line in output.splitlines() if ".textbook." not in line]
    assert len(kernels) > 10
    assert [kernel for kernel in kernels if kernel[2:] != ["1", "1"]] == []


PARTS = """
from streamnb.jit import kernel

@kernel
def one():
    return 1

@kernel
def two():
    return 2

@kernel
def three():
    return 3

def first():
    one()

def second():
    two()

def later():
    three()
"""
SHARING = """
import sys, threading
from streamnb.jit import sharing
from streamnb.text.parts import first, later, second, three

exec(sys.argv[1])
sharing.load([first, second])
is_loaded = sharing.load_or_leave_to_a_helper(later)
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
print(is_loaded, three(), "numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def start(run, tmp_path):
    """Says whether the last part was loaded at once, its result, and whether any compiled here."""
    (tmp_path / "streamnb" / "text" / "parts.py").write_text(PARTS)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def start(setup=""):
        command = [sys.executable, "-B", "-c", SHARING, setup]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).strip()

    return start


@pytest.mark.skipif(not jit.TAKES_SHORTCUTS, reason="not checked against this numba")
def test_helpers_do_all_the_compiling_of_a_first_start(start):
    assert [start(), start()] == ["False 3 False", "True 3 False"]


def test_a_start_compiles_by_itself_where_no_helper_can_run(start):
    assert start("sys.executable = 'gone'") == "True 3 True"


def test_no_helper_starts_in_a_container_that_has_no_room_for_one(start, tmp_path):
    (tmp_path / "memory.max").write_text(f"{512 * 2**20}\n")
    assert start("sharing._CONTAINER_LIMITS = ['memory.max']") == "True 3 True"
