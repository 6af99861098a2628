"""What import-linter cannot see, since these folders are not packages."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(("folder", "other"), [("tests", "benchmarks"), ("benchmarks", "tests")])
def test_tests_and_benchmarks_do_not_import_each_other(folder, other):
    imports = re.compile(rf"^\s*(from|import) {other}\b", re.MULTILINE)
    sources = {path: path.read_text() for path in (ROOT / folder).rglob("*.py")}
    assert sources
    assert not [path for path, source in sources.items() if imports.search(source)]
