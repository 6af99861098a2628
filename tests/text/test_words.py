import json
import subprocess
import sys

import pytest

from streamnb.text.words import MAX_RUN, Segmenter


@pytest.fixture(scope="module")
def by_jieba():
    """Any user dictionary makes jieba itself the engine."""
    return Segmenter(["加微信 1000 v"])


def test_a_bridge_is_not_a_mayor(by_jieba):
    assert Segmenter().words("南京市长江大桥") == ["南京市", "长江大桥"]
    assert by_jieba.words("南京市长江大桥") == ["南京市", "长江大桥"]


def test_spans_point_into_the_original_text():
    text = "😀 Win £100, İyi café: 买T恤 привет\ud800x"
    words = [text[start:end] for start, end in Segmenter().spans(text)]
    assert words == ["Win", "100", "İyi", "café", "买", "T恤", "привет", "x"]


def test_a_user_dictionary_changes_the_cut(by_jieba):
    assert "加微信" in by_jieba.words("请加微信领取")
    assert "加微信" not in Segmenter().words("请加微信领取")


@pytest.mark.parametrize("letter", ["a", "é", "哈"])
def test_long_runs_are_capped(letter):
    words = Segmenter().words(letter * 32_000)
    assert max(map(len, words)) <= MAX_RUN
    assert "".join(words) == letter * 32_000


@pytest.mark.parametrize("name", ["sms_zh", "news_zh", "abuse_zh"])
def test_both_engines_give_the_same_words(corpora, name, by_jieba):
    lines = (corpora / f"{name}.jsonl").read_bytes().splitlines()[:500]
    for text in (json.loads(line)["text"] for line in lines):
        if "加微信" not in text:
            assert Segmenter().words(text) == by_jieba.words(text)


def test_jieba_loads_late_and_quietly_and_leaves_no_cache(tmp_path):
    program = """
import sys
from streamnb.text.words import Segmenter
segmenter = Segmenter(["加微信"])
segmenter.words("no Chinese, café")
assert not {"jieba", "rjieba"} & set(sys.modules)
assert segmenter.words("加微信") == ["加微信"]
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, env={"TMPDIR": str(tmp_path)}
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())
