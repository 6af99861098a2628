import json
import os
import re
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

DEMO = [sys.executable, "-m", "streamnb", "demo"]
DAY = re.compile(r"^ +\d+ .*\d", re.MULTILINE)


def snapshot(client):
    return {key: client.dump(key) for key in client.scan_iter()}


def test_the_sample_is_mixed_and_says_who_labelled_it():
    lines = files("streamnb").joinpath("sample.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    assert len({row["id"] for row in rows}) == len({row["text"] for row in rows}) == len(rows)
    assert {row["labelled_by"] for row in rows} == {"model"}
    kinds = Counter((row["label"], bool(re.search("[一-鿿]", row["text"]))) for row in rows)
    assert len(kinds) == 4
    assert min(kinds.values()) >= 50


@pytest.fixture
def shallow():
    """In pytest's own deep folders, the server's socket would be named through a link."""
    with TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def test_it_learns_on_a_throwaway_server_and_leaves_nothing(shallow):
    folders = {"TMPDIR": str(shallow), "XDG_DATA_HOME": str(shallow)}
    result = subprocess.run(
        DEMO, cwd=shallow, env=os.environ | folders, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    days = [map(int, line.split()) for line in DAY.findall(result.stdout)]
    day, labels, spam_allowed, _, spam_blocked, _, _, clean_blocked = zip(*days, strict=True)
    assert day == tuple(range(1, 9))
    assert labels[0] == spam_blocked[0] == sum(clean_blocked) == 0
    assert sum(spam_allowed[-2:]) < sum(spam_allowed[:2])
    assert spam_blocked[-1] > 0
    assert len(re.findall(r"(?m)^(allow|review|block) +[01]\.\d+", result.stdout)) == 8
    assert "model-labelled" in result.stdout
    assert str(shallow) in result.stderr
    assert list(shallow.iterdir()) == []


def test_it_leaves_a_named_redis_as_it_was(server, tmp_path):
    config = '[redis]\nnamespace = "live"\n[streams]\nmessages = "demo-test:chat"\n'
    (tmp_path / "config.toml").write_text(config)
    server.client.xadd("demo-test:chat", {"text": "real traffic"})
    before = snapshot(server.client)
    result = subprocess.run([*DEMO, "--redis", server.url], cwd=tmp_path, capture_output=True)
    after = snapshot(server.client)
    server.client.delete("demo-test:chat")
    assert result.returncode == 0, result.stderr
    assert b"namespace demo-" in result.stderr
    assert after == before


def test_it_refuses_a_namespace_that_is_in_use(site):
    site.add("messages", {"text": "waiting for the first worker"})
    before = snapshot(site.client)
    assert "is in use" in site.cli("demo", status=2).stderr
    assert snapshot(site.client) == before


def test_it_cleans_up_when_it_is_stopped(site):
    screen, terminal = os.openpty()  # so that each line shows at once
    with (
        subprocess.Popen(site.command("demo"), stdout=terminal, cwd=site.folder) as demo,
        os.fdopen(screen) as lines,
    ):
        os.close(terminal)
        next(line for line in lines if DAY.match(line))
        assert site.client.keys(site.key("*"))
        demo.terminate()
        assert demo.wait() == 1
    assert site.client.keys(site.key("*")) == []
