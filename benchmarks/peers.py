"""Other online learners, each run test-then-train over the same rows.

Each returns one score a row, from before that row was learned.
"""

import logging
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import sqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import jieba
import numpy as np
lazy from river.naive_bayes import MultinomialNB

from benchmarks import vowpal
from streamnb.models.base import Floats

jieba.setLogLevel(logging.WARNING)

_HAN = re.compile("([\u4e00-\u9fff]+)")

BOGOFILTER_NEUTRAL = 0.52  # its score for a text about which it knows nothing

# (learning rate, whether to add word pairs and character grams to the words)
VOWPAL_SETTINGS = ((1.0, True), (0.5, True), (2.0, True), (1.0, False))


def cut(text: str) -> str:
    """Chinese with spaces between its words, which none of the peers can find alone."""
    return _HAN.sub(lambda run: f" {' '.join(jieba.cut(run[0]))} ", text)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", cut(text).lower())


def river(texts: Sequence[str], labels: Sequence[int], classes: int) -> Floats:
    """MultinomialNB on counts of words. Returns (rows, classes)."""
    model = MultinomialNB(alpha=1)
    probs = np.zeros((len(texts), classes))
    for row, (text, label) in enumerate(zip(texts, labels, strict=True)):
        counts = Counter(_words(text))
        for known, prob in model.predict_proba_one(counts).items():
            probs[row, known] = prob
        model.learn_one(counts, label)
    return probs


def vowpal_wabbit(python: Path, texts: Sequence[str], labels: Sequence[int]) -> Iterator[Floats]:
    """Logistic regression: the scores under each of VOWPAL_SETTINGS."""
    chinese = sum(bool(_HAN.search(text)) for text in texts) * 2 > len(texts)
    widths = range(1, 4) if chinese else range(2, 6)
    lines = {
        rich: [
            f"{1 if label else -1} {_vowpal_line(text, widths if rich else None)}"
            for text, label in zip(texts, labels, strict=True)
        ]
        for rich in (False, True)
    }
    for rate, rich in VOWPAL_SETTINGS:
        options = f"--adaptive --invariant --noconstant -l {rate}"
        logits = vowpal.run(python, options, lines[rich]).logits
        yield 1 / (1 + np.exp(-np.array(logits)))


def _vowpal_line(text: str, widths: range | None) -> str:
    """Features scaled to unit length, and hashed so that no text can break the line's syntax."""
    words = _words(text)
    features = {f"w{word}" for word in words}
    if widths:
        lower = text.lower()
        features |= {f"p{first} {second}" for first, second in pairwise(words)}
        features |= {f"c{lower[at : at + n]}" for n in widths for at in range(len(lower) - n + 1)}
    hashes = sorted(crc32(feature.encode()) for feature in features)
    return f"|f:{1 / sqrt(len(hashes) or 1):.6f} {' '.join(map(str, hashes))}"


def bogofilter(texts: Sequence[str], labels: Sequence[int]) -> Floats:
    """Its default settings, on each text as the body of a mail."""
    scores = []
    with TemporaryDirectory() as folder:
        command = ["bogofilter", "-C", "-d", folder, "--db-transaction=no"]
        for text, label in zip(texts, labels, strict=True):
            mail = f"Content-Type: text/plain; charset=utf-8\n\n{cut(text)}\n".encode()
            if scores:  # it has no word list to score with until it has learned once
                asked = subprocess.run([*command, "-TT"], input=mail, capture_output=True)
                scores.append(float(asked.stdout))
            else:
                scores.append(0.5)
            subprocess.run([*command, "-s" if label else "-n"], input=mail, check=True)
    return np.array(scores)
