"""The package as users get it, away from the checkout."""

import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.deployment import ROOT, check


def files_under(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


def test_the_wheel_installs_every_file_and_the_command(tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    check(*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    fresh = tmp_path / "fresh"
    venv.create(fresh, symlinks=True)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    check(*pip, "--python", fresh, "install", *offline, "--no-compile", wheel)

    packages = Path(sysconfig.get_path("purelib", "venv", {"base": fresh}))
    assert files_under(packages / "streamnb") == files_under(ROOT / "streamnb")
    # The dependencies are borrowed, so that the test needs no network.
    borrowed = (path for path in sys.path if path.endswith("site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    assert "Show the model" in check(fresh / "bin/streamnb", "status", "--help")
