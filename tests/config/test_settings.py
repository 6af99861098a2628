"""Where settings come from, and what is refused."""

import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from streamnb.config.settings import LossTable, Settings
from streamnb.config.sources import Sources
from streamnb.errors import InputError

SHIPPED = Path(__file__).parents[2] / "config.toml"


def load(tmp_path, content, **flags):
    path = tmp_path / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Sources(path, flags).settings


def test_the_shipped_file_shows_every_default_and_changes_none(tmp_path):
    assert Sources(SHIPPED).settings == Settings()
    uncommented = re.sub(r"^#(?=\w)", "", SHIPPED.read_text(), flags=re.MULTILINE)
    shown = load(tmp_path, uncommented)
    assert shown.decision.loss == LossTable()
    assert msgspec.structs.replace(shown, decision=Settings().decision) == Settings()
    for section, keys in tomllib.loads(uncommented).items():
        unshown = set(getattr(shown, section).__struct_fields__) - set(keys)
        assert unshown <= {"review_at", "block_at"}


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    content = '[redis]\nnamespace = "file"'
    assert load(tmp_path, content).redis.namespace == "file"
    monkeypatch.setenv("STREAMNB_REDIS_NAMESPACE", "007")
    monkeypatch.setenv("STREAMNB_MODEL_CLASSES", '["ok", "bad"]')
    assert load(tmp_path, content).redis.namespace == "007"
    assert load(tmp_path, content).model.classes == ("ok", "bad")
    monkeypatch.setenv("STREAMNB_NAMESPACE", "short")
    assert load(tmp_path, content).redis.namespace == "short"
    assert load(tmp_path, content, **{"redis.namespace": "flag"}).redis.namespace == "flag"


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("[model]\nknd = 'tan'", "knd"),
        ("[modle]", "modle"),
        ("[model]\nkind = 'deep'", "model.kind.*one of adaptive"),
        ("[model]\nsmoothing = -1", "model.smoothing"),
        ("[model]\nsmoothing = nan", "model.smoothing"),
        ("[model]\nclasses = ['ham']", "classes"),
        ('[model]\nclasses = ["ham", "sp\\nam"]', "classes"),
        ("[redis]\nnamespace = 'a}b'", "redis.namespace"),
        ("[decision]\nreview_at = 0.9\nblock_at = 0.5", "review_at"),
        ("[decision]\nblock_at = 0.9\nloss.allow = [0, 1]", "not both"),
        ("[streams]\nmessage_fields = { body = 'text' }", "body"),
        ("[streams]\nverdict_fields = { label = 'action' }", "two fields the name `action`"),
        ("[streams]\nverdict_fields = { id = 'x', meta = 'x' }", "two fields the name `x`"),
        ("[streams]\nmessages = 'one'\nverdicts = 'one'", "own key"),
        ("[model\n", "line 1"),
        ("[model]".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, content, named):
    with pytest.raises(InputError, match=named):
        load(tmp_path, content)


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    content = '[model]\r\nclasses = ["正常", "垃圾"]\r\n'.encode("utf-8-sig")
    assert load(tmp_path, content).model.classes == ("正常", "垃圾")
