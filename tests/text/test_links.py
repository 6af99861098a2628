"""The hints only save time. What links mean to rules is in tests/engine/test_rules.py."""

import random

from streamnb.text import links

FRAGMENTS = [
    *["http:", "WSS:", "ftp:", "://", ":", "/", "\\", "@", "?", "-", " ", " ", "\n", "\x1c", "，"],
    *[".", ".", "．", "。", "｡", "a", "cn", "é", "ｃ", "xn--a", "看", "中国", "1", "1.2", "２"],
    *["点", "點", "dot", " DOT ", "[", "]", "(", "）", "\u200b", "\u202e", "\u3000"],
]


def test_hints_change_no_hosts(monkeypatch):
    def hosts():
        return [(links.find_links(text), links.spelled_hosts(text)) for text in texts]

    rng = random.Random(0)
    texts = ["".join(rng.choices(FRAGMENTS, k=rng.randint(3, 14))) for _ in range(10_000)]
    hinted = hosts()
    assert sum(bool(found.hosts) for found, _ in hinted) > 1000
    for hint in ("_MAY_LINK", "_MAY_SPELL_DOT"):
        monkeypatch.setattr(links, hint, lambda _: True)
    assert hosts() == hinted
