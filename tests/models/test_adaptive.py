"""The default model's use of attrs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamnb.config.model import ModelSettings
from streamnb.events import Message
from streamnb.models.adaptive.text_model import TextModel
from streamnb.text.batch import Batch
from tests.support.kinds import (
    batch,
    empty,
    error,
    load,
    log_loss,
    predict,
    prequential,
    random_messages,
    trained,
)


def vague_texts(labels, seed):
    """Texts that tell the classes apart about four times in five."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(40)]
    picks = rng.normal(17 + 5 * np.array(labels)[:, None], 7, (len(labels), 5)).astype(int) % 40
    return [" ".join(words[pick] for pick in row) for row in picks]


def noise(count, seed):
    """Attributes that say nothing: ids, a clock, categories, a number and a flag."""
    rng = np.random.default_rng(seed)
    sizes = {"user": 800, "country": 40, "channel": 4}
    return [
        {name: f"v{rng.integers(size)}" for name, size in sizes.items()}
        | {"request": f"r{at}", "sent": 60 * at, "load": rng.random(), "app": rng.random() < 0.5}
        for at in range(count)
    ]


def senders(labels, seed):
    """The noise, and attributes that follow the class."""
    rng = np.random.default_rng([seed, 1])
    days = rng.lognormal(5 - 2 * np.array(labels), 1.5).tolist()
    links = rng.poisson(0.3 + np.array(labels)).tolist()
    return [
        row | {"account_days": age, "links": count, "verified": age > 60 and rng.random() < 0.7}
        for row, age, count in zip(noise(len(labels), seed), days, links, strict=True)
    ]


def run(labels, texts=None, attrs=None):
    pairs = zip(texts or [""] * len(labels), attrs or [None] * len(labels), strict=True)
    return prequential(empty("adaptive", max(labels) + 1), [Message(*p) for p in pairs], labels)


def test_without_attrs_it_is_the_text_model():
    messages, labels = random_messages(0, 200, classes=2)
    messages = [message for message in messages if message.text]
    labels = labels[: len(messages)]
    text_model, texts = TextModel(ModelSettings()), [message.text for message in messages]
    text_model.learn(batch(texts), labels)
    model = trained("adaptive", messages, labels)
    assert_array_equal(predict(model, texts), predict(text_model, texts))
    assert_array_equal(predict(model, [texts[0], {"a": "v1"}])[0], predict(model, texts)[0])
    assert model.explain(Batch([Message(texts[0])])) == text_model.explain(
        Batch([Message(texts[0])])
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_text_and_attrs_together_beat_either_alone(classes):
    labels = np.random.default_rng(0).integers(classes, size=1500).tolist()
    texts, attrs = vague_texts(labels, 1), senders(labels, 2)
    both = run(labels, texts, attrs)
    for alone in (run(labels, texts=texts), run(labels, attrs=attrs)):
        assert error(both, labels) < error(alone, labels)
        assert log_loss(both, labels) < log_loss(alone, labels)


def test_noise_and_ids_cost_less_than_two_percent_of_the_loss():
    labels = (np.random.default_rng(3).random(1500) < 0.3).astype(int).tolist()
    texts = vague_texts(labels, 4)
    noisy, plain = run(labels, texts, noise(len(labels), 5)), run(labels, texts)
    assert log_loss(noisy, labels) < 1.02 * log_loss(plain, labels)


@pytest.mark.parametrize("name", ["car", "tic_tac_toe"])
def test_attrs_alone_beat_aode(corpora, name):
    rows, labels = load(corpora / f"tables/{name}.jsonl", "attrs")
    aode = prequential(empty("aode", max(labels) + 1), rows, labels)
    assert error(run(labels, attrs=rows), labels) < error(aode, labels)


@pytest.mark.parametrize(("centre", "gap"), [(0, 1e-3), (100, 10), (1.7e9, 3e7), (-1e18, 1e17)])
def test_numbers_of_any_size_need_no_configuration(centre, gap):
    labels = [0, 1] * 400
    numbers = np.random.default_rng(0).normal(centre + gap * np.array(labels), gap / 6)
    rows = [{"n": number} for number in numbers.tolist()]
    assert error(predict(trained("adaptive", rows[:600], labels[:600]), rows[600:]), labels) < 3


def test_it_learns_what_only_two_attributes_together_show():
    rows = [
        {"p": bool(p), "q": f"{q}"} for p, q in np.random.default_rng(0).integers(2, size=(200, 2))
    ]
    labels = [row["p"] ^ int(row["q"]) for row in rows]
    assert error(predict(trained("adaptive", rows, labels), rows), labels) == 0


def test_the_widest_and_oddest_attrs_are_scored():
    rows = [
        {f"k{k}": (k + y, f"{y}", -(2**63) + 1, 5e-324)[k % 4] for k in range(128)} for y in (0, 1)
    ]
    assert predict(trained("adaptive", rows * 20, [0, 1] * 20), rows).argmax(axis=1).tolist() == [
        0,
        1,
    ]


def test_an_explanation_has_both_words_and_attributes():
    labels = [0, 1] * 200
    texts, attrs = vague_texts(labels, 0), senders(labels, 0)
    model = trained("adaptive", list(map(Message, texts, attrs, strict=True)), labels)
    evidence = model.explain(Batch([Message(texts[1], {"account_days": 1.5, "links": 3})]))[0]
    assert any(piece.span for piece in evidence)
    assert {piece.text: piece.odds for piece in evidence}["links = 3"] > 1
