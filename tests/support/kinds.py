"""Short ways to train and ask a model, and seeded data to do it with."""

import json
import random

import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.events import Message
from streamnb.models.base import PAGES
from streamnb.models.kinds import build_model
from streamnb.text.batch import Batch

NETWORK = {"a": ("class",), "b": ("class", "a"), "c": ("a", "b"), "class": ("d",)}
WORD_KINDS = ["multinomial", "bernoulli"]
ATTRIBUTE_KINDS = ["categorical", "spode", "aode", "tan", "network"]
TEXTBOOK_KINDS = WORD_KINDS + ATTRIBUTE_KINDS


def batch(items):
    """Of messages, texts or attrs."""
    wrap = {str: Message, dict: lambda attrs: Message(attrs=attrs), Message: lambda m: m}
    return Batch([wrap[type(item)](item) for item in items])


def empty(kind, classes=2, **settings):
    settings.setdefault("network", NETWORK)
    return build_model(ModelSettings(kind, tuple(map(str, range(classes))), **settings))


def trained(kind, items, labels, classes=None, **settings):
    model = empty(kind, classes or max(2, max(labels) + 1), **settings)
    model.learn(batch(items), labels)
    return model


def predict(model, items):
    return model.predict(batch(items))


def prequential(model, items, labels):
    """Each item's probabilities from just before its label, after the first 200."""
    probs = []
    for item, label in zip(items, labels, strict=True):
        one = batch([item])
        probs.append(model.predict(one)[0])
        model.learn(one, [label])
    return np.array(probs[200:])


def error(probs, labels):
    """In percent, against the last of the labels."""
    return 100 * np.mean(probs.argmax(axis=1) != labels[-len(probs) :])


def log_loss(probs, labels):
    return -np.log(probs[range(len(probs)), labels[-len(probs) :]]).mean()


def pages(model):
    return [[table.page(number) for number in range(PAGES)] for table in model.tables]


def load(path, field, limit=None):
    rows = [json.loads(line) for line in path.read_bytes().splitlines()[:limit]]
    classes = sorted({row["label"] for row in rows})
    return [row[field] for row in rows], [classes.index(row["label"]) for row in rows]


def random_attrs(seed, count, classes=3, missing=0.0):
    """Rows in which each attribute leans on the class and on the attribute before it."""
    rng = random.Random(seed)
    rows, labels = [], []
    for _ in range(count):
        label, value, row = rng.randrange(classes), 0, {}
        for name, size in zip("cadb", (3, 2, 4, 3), strict=True):
            value = (value + label) % size if rng.random() < 0.6 else rng.randrange(size)
            if rng.random() >= missing:
                row[name] = f"v{value}"
        rows.append(row)
        labels.append(label)
    return rows, labels


def random_messages(seed, count, classes=3):
    """With text, attrs or both, and with rare words, values and names that come and go."""
    rng = random.Random(seed)
    rows, labels = random_attrs(seed, count, classes, missing=0.2)
    messages = []
    for row, label in zip(rows, labels, strict=True):
        words = [f"w{int(rng.expovariate(0.1)) + label}" for _ in range(rng.randrange(6))]
        row["size"] = rng.gauss(label, 1) * 1e-3
        row["joined"] = 1_700_000_000 + rng.randrange(1000 * (label + 1))
        if rng.random() < 0.2:
            row[rng.choice(["a", "size", f"rare{rng.randrange(9)}"])] = f"odd{rng.randrange(9)}"
        messages.append(Message(" ".join(words), row if not words or rng.random() < 0.8 else None))
    return messages, labels
