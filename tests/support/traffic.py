"""Seeded messages that a model can learn, for tests of everything but detection."""

import json
import random

_SHARED = "the you and today for now please your with this 今天 你 我们 一下 可以"
_WORDS = {
    "ham": "lunch meeting home mum train late dinner thanks report garden 吃饭 开会 回家 周末 谢谢",
    "spam": "prize winner claim casino loan bonus crypto offer urgent pills 中奖 贷款 发票 加微",
}


def make_rows(count, seed=0, prefix="m", spam_share=0.5):
    """Rows of id, text and label. No two have the same text."""
    rng = random.Random(f"{prefix}{seed}")
    rows = []
    for number in range(count):
        label = "spam" if rng.random() < spam_share else "ham"
        words = rng.choices(_WORDS[label].split(), k=6) + rng.choices(_SHARED.split(), k=4)
        words.append("".join(rng.choices("bcdfghjklmnpqrstvwxz", k=8)))
        rng.shuffle(words)
        rows.append({"id": f"{prefix}{number}", "text": " ".join(words), "label": label})
    return rows


def as_messages(rows):
    return [{"id": row["id"], "text": row["text"]} for row in rows]


def as_labels(rows):
    return [{"id": row["id"], "label": row["label"]} for row in rows]


def read_corpus(folder, name):
    return list(map(json.loads, (folder / f"{name}.jsonl").read_bytes().splitlines()))
