import json
import random

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamnb.cli.evaluate import evaluate
from streamnb.config.model import ModelSettings
from streamnb.config.settings import DecisionSettings, Settings
from streamnb.engine.policy import Policy
from streamnb.errors import InputError, StreamnbError
from streamnb.evaluation.confusion import Confusion
from streamnb.evaluation.outcomes import Outcomes, score_then_learn
from streamnb.evaluation.report import build_report
from streamnb.events import Example, Message
from streamnb.models.classifier import Classifier
from streamnb.text.batch import Batch

CLASSES = ("ham", "spam")
WORDS = {"ham": "lunch home soon thanks call", "spam": "win free prize cash call"}


def examples(count=60):
    rng = random.Random(0)
    return [
        Example(Message(" ".join(rng.choices(WORDS[label].split(), k=4)), id=f"m{n}"), label)
        for n, label in enumerate(rng.choices(CLASSES, k=count))
    ]


def report(classes, labels, probs, spam_rate=None):
    actions = Policy(DecisionSettings(), classes).choose(np.array(probs))
    outcomes = Outcomes(classes, np.array(labels), np.array(probs), actions)
    return build_report("any", outcomes, spam_rate)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, rows=None):
        lines = (f"{row.message.id},{row.message.text},{row.label}\n" for row in rows or examples())
        (tmp_path / "in.csv").write_text("id,text,label\n" + "".join(lines))
        return CliRunner().invoke(evaluate, ["in.csv", *arguments], catch_exceptions=False)

    return run


@pytest.fixture
def scored(tmp_path):
    return lambda: [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]


@pytest.mark.parametrize("seed", range(5))
def test_figures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=400)
    weights = rng.integers(1, 40, (400, 3)) + 20 * np.eye(3)[labels]  # with ties
    probs = weights / weights.sum(axis=1, keepdims=True)
    scores, predicted = probs[:, 1:].sum(axis=1), probs.argmax(axis=1)
    found = report(("a", "b", "c"), labels, probs)
    assert found.auc == pytest.approx(metrics.roc_auc_score(labels > 0, scores))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert found.confusion == metrics.confusion_matrix(labels, predicted).tolist()
    ours = [(each.precision, each.recall, each.f1, each.rows) for each in found.per_class.values()]
    assert np.transpose(ours) == pytest.approx(
        np.array(metrics.precision_recall_fscore_support(labels, predicted, average=None))
    )


def test_calibration_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    scores = np.append(rng.random(500), [0, 1])
    labels = (rng.random(502) < scores**2).astype(int)
    found = report(CLASSES, labels, np.column_stack([1 - scores, scores]))
    shares, means = calibration_curve(labels, scores, n_bins=10, strategy="uniform")
    sizes, _ = np.histogram(scores, bins=10)
    assert found.calibration_error == pytest.approx(np.average(abs(shares - means), weights=sizes))


def test_figures_with_nothing_to_measure_are_none():
    assert Confusion(np.zeros((2, 2), int)).accuracy is None
    found = report(CLASSES, [0], [[0.9, 0.1]])
    spam = found.per_class["spam"]
    assert (found.auc, spam.precision, spam.recall, found.thresholds) == (None, None, None, [])


def test_the_share_reviewed_follows_the_spam_rate():
    scores = np.array([0.0, 0.1, 0.5, 0.99, 0.1, 0.6, 0.6, 0.999])
    found = report(CLASSES, [0] * 4 + [1] * 4, np.column_stack([1 - scores, scores]), 0.1)
    row = next(row for row in found.thresholds if (row.review_at, row.block_at) == (0.2, 0.995))
    assert (row.clean_blocked, row.spam_blocked, row.spam_missed) == (0, 0.25, 0.25)
    configured = found.thresholds[0]
    assert configured.clean_blocked == 0.25
    assert configured.reviewed == pytest.approx(0.9 * 0.25 + 0.1 * 0.5)


@pytest.mark.parametrize(
    ("kind", "delay", "window"),
    [("adaptive", 0, 0), ("adaptive", 7, 0), ("multinomial", 0, 0), ("multinomial", 3, 10)],
)
def test_a_row_is_scored_by_just_the_labels_that_had_arrived(kind, delay, window):
    rows, settings = examples(), ModelSettings(kind=kind, window=window, starter=False)
    probs = score_then_learn(rows, Settings(model=settings), delay=delay).probs
    for row in (0, 8, 59):
        fresh = Classifier(settings)
        fresh.learn(rows[: max(row - delay, 0)][-window:])
        assert probs[row] == pytest.approx(fresh.model.predict(Batch([rows[row].message]))[0])


def test_scores_are_written_unrounded_for_every_row(run, scored):
    result = run("--scores", "out", "--skip", "10", "--json")
    assert [(row["id"], row["label"]) for row in scored()] == [
        (row.message.id, row.label) for row in examples()
    ]
    expected = score_then_learn(examples(), Settings()).probs.tolist()
    assert [[row["probs"][name] for name in CLASSES] for row in scored()] == expected
    assert json.loads(result.stdout)["rows"] == 50
    assert "Wrote the scores to out" in result.stderr


def test_a_sorted_file_is_interleaved_unless_that_is_forbidden(run, scored):
    rows = sorted(examples(), key=lambda row: row.label)
    assert "interleaved" in run("--scores", "out", rows=rows).stderr
    assert {row["label"] for row in scored()[:4]} == set(CLASSES)
    assert "interleaved" not in run("--scores", "out", "--keep-order", rows=rows).stderr
    assert [row["id"] for row in scored()] == [row.message.id for row in rows]


def test_classes_come_from_the_file_unless_the_configuration_names_them(run, tmp_path):
    rows = [Example(row.message, {"ham": "b", "spam": "a"}[row.label]) for row in examples()]
    result = run("--json", rows=rows)
    assert json.loads(result.stdout)["classes"] == ["a", "b"]
    assert "a is taken as the clean class" in result.stderr
    (tmp_path / "config.toml").write_text('[model]\nclasses = ["b", "a", "c"]\n')
    assert json.loads(run("--json", rows=rows).stdout)["classes"] == ["b", "a", "c"]
    with pytest.raises(InputError, match="line 2"):
        run()


def test_kinds_are_compared_in_text_and_in_curves(run, tmp_path):
    result = run("--kind", "adaptive,multinomial", "--spam-rate", "2%", "--plot", "curves.svg")
    assert [line.split()[0] for line in result.stdout.splitlines()[-2:]] == [
        "adaptive",
        "multinomial",
    ]
    assert "where 2.00% of messages are spam" in result.stdout
    drawn = (tmp_path / "curves.svg").read_text()
    assert all(word in drawn for word in ("Learning", "ROC", "Reliability", "multinomial"))


def test_plotting_without_matplotlib_says_what_to_install(run, monkeypatch):
    monkeypatch.setattr("streamnb.cli.evaluate.find_spec", lambda name: None)
    with pytest.raises(StreamnbError, match=r"streamnb\[plot\]"):
        run("--plot", "curves.png")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--scores in.csv", "is being read"),
        ("--scores missing/out", "no folder"),
        ("--kind bayes", "bayes"),
        ("--kind adaptive,bernoulli --scores out", "one --kind"),
        ("--skip 60", "leaves none"),
        ("--plot curves.doc", ".png"),
    ],
)
def test_bad_usage_is_refused_before_the_run(run, arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        run(*arguments.split())


def test_the_configured_row_has_the_actions_as_issued(run, tmp_path):
    (tmp_path / "shadow.toml").write_text('[decision]\nmax_action = "allow"\n')
    configured, *others = json.loads(run("--json", "--config", "shadow.toml").stdout)["thresholds"]
    assert configured["spam_missed"] == 1
    assert min(row["spam_missed"] for row in others) < 1
