"""Odd input, explanations and the [model] settings."""

import doctest
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from streamnb.config.model import ModelSettings
from streamnb.config.settings import Settings
from streamnb.errors import InputError
from streamnb.events import Message
from streamnb.models.kinds import build_model
from streamnb.text.batch import Batch
from tests.support.kinds import (
    ATTRIBUTE_KINDS,
    TEXTBOOK_KINDS,
    WORD_KINDS,
    empty,
    predict,
    random_attrs,
    random_messages,
    trained,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ODD = [
    Message(),
    Message("!?", {"a": "never seen", "": "", "a\0b": "c\0d"}),
    Message("w1 w2 w40 " * 2000, {"a": 2**63 - 1, "size": -9e18, "joined": 5e-324, "b": True}),
    Message("", {f"k{k}": k for k in range(128)}),
]


def odds(probs):
    return probs[:, 1:].sum(axis=1) / probs[:, 0]


@pytest.mark.parametrize("smoothing", [0, 1e-300, 1, 1e9])
@pytest.mark.parametrize("kind", TEXTBOOK_KINDS)
def test_every_answer_is_finite(kind, smoothing):
    messages, labels = random_messages(0, 30)
    for model in (
        empty(kind, 4, smoothing=smoothing),
        trained(kind, messages[:1], labels[:1], 4, smoothing=smoothing),
        trained(kind, messages + ODD, [*labels, 0, 1, 2, 0], 4, smoothing=smoothing),
    ):
        assert_allclose(predict(model, ODD + messages).sum(axis=1), 1)
        assert predict(model, []).shape == (0, 4)
        for message in ODD + messages[:3]:
            assert all(0 < piece.odds < np.inf for piece in model.explain(Batch([message]))[0])


@pytest.mark.parametrize("kind", TEXTBOOK_KINDS)
def test_with_no_labels_all_classes_are_equal(kind):
    assert_allclose(predict(empty(kind, 4), ODD), 0.25)


@pytest.mark.parametrize("kind", TEXTBOOK_KINDS)
def test_with_no_class_left_possible_the_prior_answers(kind):
    first, second = Message("x", {"a": "1", "b": "1"}), Message("y", {"a": "2", "b": "2"})
    network = {"a": ("class",), "b": ("class",)}
    model = trained(kind, [first] * 3 + [second], [0, 0, 0, 1], smoothing=0, network=network)
    probs = predict(model, [Message("x y", {"a": "1", "b": "2"}), second])
    assert_allclose(probs, [[0.75, 0.25], [0, 1]])


def test_without_smoothing_bernoulli_needs_the_words_that_a_class_always_has():
    model = trained("bernoulli", ["x y", "x", "y", "z", "x y"], [0, 0, 1, 1, 1], smoothing=0)
    joint = np.array([2 / 5 * 1 / 2, 3 / 5 * 1 / 3 * 2 / 3 * 2 / 3])
    assert_allclose(predict(model, ["y", "x y"]), [[0, 1], joint / joint.sum()])


@pytest.mark.parametrize("kind", ATTRIBUTE_KINDS)
def test_an_unseen_value_counts_as_missing(kind):
    model = trained(kind, *random_attrs(0, 100))
    unseen, missing = predict(model, [{"a": "new", "b": "v1", "e": 3}, {"b": "v1"}])
    assert_array_equal(unseen, missing)


def test_a_constant_number_says_nothing():
    model = trained("categorical", [{"n": 0.1}] * 4, [0, 0, 0, 1])
    assert_allclose(predict(model, [{"n": 0.1}, {"n": 7}]), [[2 / 3, 1 / 3]] * 2)


def test_a_number_that_is_constant_in_one_class_marks_that_class():
    model = trained("categorical", [{"n": n} for n in (0, 0, 0, 1, 5, 9)], [0, 0, 0, 1, 1, 1])
    assert predict(model, [{"n": 0}, {"n": 0.5}]).argmax(axis=1).tolist() == [0, 1]


def test_tiny_numbers_are_heard_beside_timestamps():
    rng = np.random.default_rng(0)
    labels = [0, 1] * 100
    rows = [{"at": rng.normal(1.7e12, 1e9), "rate": rng.normal(y * 1e-3, 1e-4)} for y in labels]
    assert predict(trained("categorical", rows, labels), rows).argmax(axis=1).tolist() == labels


@pytest.mark.parametrize("kind", [*ATTRIBUTE_KINDS, "adaptive"])
def test_bins_include_their_lower_edge(kind):
    rows = [{"a": 0}, {"a": 1}, {"a": 7}] * 9
    probs = predict(
        trained(kind, rows, [0, 1, 0] * 9, bins={"a": (1, 7)}),
        [{"a": a} for a in (-5, 0.99, 1, 6.9, 7, 1e9)],
    )
    assert_array_equal(probs[::2], probs[1::2])
    assert probs.argmax(axis=1).tolist() == [0, 0, 1, 1, 0, 0]


@pytest.mark.parametrize("kind", [*ATTRIBUTE_KINDS, "adaptive"])
def test_only_the_listed_attributes_are_used(kind):
    rows, labels = random_attrs(0, 100)
    fewer = [{"a": row["a"], "b": row["b"]} for row in rows]
    listed = trained(kind, rows, labels, attributes=("a", "b"))
    assert_array_equal(predict(listed, rows), predict(trained(kind, fewer, labels), fewer))


@pytest.mark.parametrize("kind", WORD_KINDS)
def test_a_words_evidence_is_what_removing_it_does_to_the_odds(kind):
    model = trained(kind, *random_messages(0, 200))
    text = "W1, w12 unknown w1 w0"
    evidence = model.explain(Batch([Message(text)]))[0]
    assert {piece.text for piece in evidence} == {"W1", "w12", "w0"}
    strengths = [abs(np.log(piece.odds)) for piece in evidence]
    assert strengths == sorted(strengths, reverse=True)
    for piece in evidence:
        assert text[slice(*piece.span)] == piece.text
        rest = [word for word in ("w1", "w12", "w1", "w0") if word != piece.text.lower()]
        whole, without = odds(predict(model, [text, " ".join(rest)]))
        assert piece.odds == approx(whole / without)


@pytest.mark.parametrize("kind", [*ATTRIBUTE_KINDS, "adaptive"])
def test_an_attributes_evidence_is_what_removing_it_does_to_the_odds(kind):
    model = trained(kind, *random_attrs(0, 200))
    attrs = {"a": "v1", "b": "v0", "d": "v2"}
    evidence = {piece.text: piece.odds for piece in model.explain(Batch([Message(attrs=attrs)]))[0]}
    whole, without = odds(predict(model, [attrs, {"a": "v1", "d": "v2"}]))
    assert evidence["b = v0"] == approx(whole / without)


def test_dictionaries_and_stop_words_shape_the_words_and_the_fingerprint(tmp_path):
    dictionary, stops = tmp_path / "dictionary.txt", tmp_path / "stops.txt"
    files = {"user_dictionaries": (str(dictionary),), "stop_words": (str(stops),)}
    dictionary.write_text("加微信 1000 v\n\n", encoding="utf-8-sig")
    stops.write_text("The\n请\n", encoding="utf-8")
    model = empty("multinomial", **files)
    assert model.read(Message("THE prize 请加微信")) == ["prize", "加微信"]
    fingerprints = {model.fingerprint, empty("multinomial", **files).fingerprint}
    for path in (dictionary, stops):
        path.write_text("other")
        fingerprints.add(empty("multinomial", **files).fingerprint)
    assert len(fingerprints) == 3


@pytest.mark.parametrize("key", ["user_dictionaries", "stop_words"])
def test_a_file_that_cannot_be_read_is_named(tmp_path, key):
    (tmp_path / "gbk.txt").write_bytes("微信".encode("gbk"))
    for name in ("absent.txt", "gbk.txt"):
        with pytest.raises(InputError, match=f"{key}.*{name}"):
            empty("bernoulli", **{key: (str(tmp_path / name),)})


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ('network = {a = ["class", "c"], b = ["a"], c = ["b"]}', "cycle: a -> b -> c -> a"),
        ('network = {a = ["class", "a"]}', "cycle: a -> a"),
        ('network = {a = ["class", "class"]}', "`network.a` names a parent twice"),
        ('network = {a = ["label"]}', '`network` needs an edge to or from "class"'),
        ('kind = "network"', "`network` needs an edge"),
        ("bins = {age = [7, 1]}", "`bins.age`"),
        ("bins = {age = []}", "`bins.age`"),
        ("bins = {age = [1, inf]}", "`bins.age`"),
        ('parent = "a"\nattributes = ["b"]', "`parent`"),
        ("min_support = 0", "min_support"),
        ('words = "list"', "words"),
    ],
)
def test_a_bad_setting_is_refused_by_name(toml, complaint):
    with pytest.raises(msgspec.ValidationError, match=complaint):
        msgspec.convert(tomllib.loads(toml), ModelSettings)


def test_a_network_too_dense_for_exact_inference_is_refused():
    with pytest.raises(InputError, match="too dense around hub, p0"):
        empty("network", network={"hub": ("class", *(f"p{n}" for n in range(20)))})


def test_settings_survive_json():
    settings = empty("network", bins={"a": (1, 2.5)}, attributes=("a", "b")).settings
    assert msgspec.json.decode(msgspec.json.encode(settings), type=ModelSettings) == settings


def test_settings_load_without_numpy():
    program = "import sys, streamnb.config.model; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_examples_in_the_manual_run():
    page = Path(__file__).parents[2] / "docs/models.md"
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed
    for toml in re.findall(r"```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        build_model(msgspec.convert(tomllib.loads(toml), Settings).model)


def test_the_segmenters_version_shapes_the_fingerprint(monkeypatch):
    before = empty("multinomial").fingerprint
    monkeypatch.setattr("streamnb.text.words.version", lambda _: "99.0")
    assert empty("multinomial").fingerprint != before
