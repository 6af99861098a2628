import os
from pathlib import Path

import pytest

from tests.support.servers import RedisServer
from tests.support.site import Site


@pytest.fixture(autouse=True)
def _own_settings_only(monkeypatch):
    """A developer's variables must not point a test at their real Redis."""
    for name in list(os.environ):
        if name.startswith("STREAMNB_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def corpora():
    """The folder of public corpora, which the project does not ship."""
    default = Path(__file__).parents[2] / "shared" / "corpora"
    folder = Path(os.environ.get("TEST_CORPORA", default))
    if not folder.is_dir():
        pytest.skip("set TEST_CORPORA to a folder of corpora")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def site(server, tmp_path):
    """A namespace of the test's own. Its workers stop when the test ends."""
    with Site(server.client, server.url, tmp_path) as site:
        yield site
    for key in server.client.scan_iter(site.key("*")):
        server.client.unlink(key)
