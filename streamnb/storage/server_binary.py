"""Finds a Redis or Valkey server on this machine that can load a given data folder."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from streamnb.errors import StreamnbError

OLDEST = (7, 0)
FORKED_AT = (7, 2)  # the last Redis whose files Valkey reads

HOW_TO_INSTALL = (
    "Install one with `apt install redis-server`, `brew install redis` or"
    " `conda install -c conda-forge redis-server`, or name a running Redis with --redis."
)


class Release(NamedTuple):
    brand: str
    version: tuple[int, int]  # file formats do not change within a minor version

    def __str__(self) -> str:
        return f"{self.brand} server v={self.version[0]}.{self.version[1]}"

    @classmethod
    def parse(cls, banner: str) -> Self | None:
        """Read what `--version` prints, or `str` of a release."""
        found = re.search(r"(Redis )?[Ss]erver v=(\d+)\.(\d+)", banner)
        # Valkey 7.2 calls itself just "Server".
        brand = "Redis" if found and found[1] else "Valkey"
        return cls(brand, (int(found[2]), int(found[3]))) if found else None

    def can_load(self, writer: Release) -> bool:
        if self.brand == writer.brand:
            return self.version >= writer.version
        return writer.brand == "Redis" and writer.version <= FORKED_AT


def find_server(writer: Release | None = None) -> tuple[str, Release]:
    """The first server that is new enough and can load what `writer` wrote."""
    refused = []
    for path in _candidates():
        release = _release_of(path)
        if release is None:
            refused.append(f"{path} does not report its version")
        elif release.version < OLDEST:
            refused.append(f"{path} is {release}, which is too old")
        elif writer and not release.can_load(writer):
            refused.append(f"{path} is {release}, which may not load the data")
        else:
            return path, release
    found = "; ".join(refused) or "there is no redis-server or valkey-server on PATH"
    if writer:
        raise StreamnbError(
            f"the private Redis's data was written by {writer}, but {found}. Install that server"
            " or a later one, or set `redis.data_dir` to another folder."
        )
    raise StreamnbError(f"streamnb needs a Redis server, 7.0 or later: {found}. {HOW_TO_INSTALL}")


def _candidates() -> Iterator[str]:
    paths = (
        shutil.which(name, path=folders)
        for name in ("redis-server", "valkey-server")
        for folders in (None, Path(sys.prefix, "bin"))
    )
    # Not resolved: Debian's redis-server is a link, and behaves by the name it is called.
    yield from dict.fromkeys(str(Path(path).absolute()) for path in paths if path)


def _release_of(path: str) -> Release | None:
    try:
        asked = subprocess.run([path, "--version"], capture_output=True, timeout=30, check=False)
    except OSError, subprocess.TimeoutExpired:
        return None
    return Release.parse(asked.stdout.decode(errors="replace"))
