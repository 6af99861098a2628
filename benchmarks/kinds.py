"""The model kinds: error on tables, speed against River, and what attrs add to the default.

python benchmarks/kinds.py CORPORA
"""

import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import process_time

import msgspec
import numpy as np
from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB
from senders import noise, senders
from sklearn.metrics import log_loss, roc_auc_score

from streamnb.config.model import Kind, ModelSettings
from streamnb.events import Attrs, Message
from streamnb.models.base import Floats, Model
from streamnb.models.kinds import build_model
from streamnb.text.batch import Batch
from streamnb.text.words import load_jieba

UNSCORED = 200  # rows at the start of a file
BATCH = 512  # a worker's
REPEATS = 3


class Row(msgspec.Struct):
    label: str
    text: str = ""
    attrs: Attrs | None = None


class Corpus:
    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self.rows = msgspec.json.Decoder(Row).decode_lines(path.read_bytes())
        self.classes = tuple(sorted({row.label for row in self.rows}))
        self.messages = [Message(row.text, row.attrs) for row in self.rows]
        self.labels = [self.classes.index(row.label) for row in self.rows]

    def model(self, kind: Kind) -> Model:
        """An empty model. The network is a chain of the attributes, in the file's order."""
        names = list(dict.fromkeys(name for row in self.rows for name in row.attrs or ()))
        chain = {name: ("class", *names[:at][-1:]) for at, name in enumerate(names)}
        return build_model(ModelSettings(kind=kind, classes=self.classes, network=chain))


def test_then_train(model: Model, corpus: Corpus) -> Floats:
    probs = []
    for message, label in zip(corpus.messages, corpus.labels, strict=True):
        batch = Batch([message])
        probs.append(model.predict(batch)[0])
        model.learn(batch, [label])
    return np.array(probs[UNSCORED:])


def error(probs: Floats, corpus: Corpus) -> float:
    return 100 * np.mean(probs.argmax(axis=1) != corpus.labels[UNSCORED:])


def predict(model: Model, messages: Sequence[Message]) -> None:
    for start in range(0, len(messages), BATCH):
        model.predict(Batch(messages[start : start + BATCH]))


def rate(corpus: Corpus, work: Callable[[], object]) -> float:
    """Rows for each second of CPU time, at best."""
    seconds = []
    for _ in range(REPEATS):
        start = process_time()
        work()
        seconds.append(process_time() - start)
    return len(corpus.rows) / min(seconds)


def report(corpus: Corpus, kind: Kind) -> float:
    """Print a row of the table, and return the rate of prediction."""
    model = corpus.model(kind)
    wrong = error(test_then_train(model, corpus), corpus)
    predicted = rate(corpus, partial(predict, model, corpus.messages))
    evaluated = rate(corpus, lambda: test_then_train(corpus.model(kind), corpus))
    print(f"| {corpus.name} | {kind} | {wrong:.1f} | {predicted:,.0f} | {evaluated:,.0f} |")
    return predicted


def river_rate(corpus: Corpus, cut: Callable[[str], Sequence[str]]) -> float:
    words, model = BagOfWords(tokenizer=cut, strip_accents=False), MultinomialNB()
    for row in corpus.rows:
        model.learn_one(words.transform_one(row.text), row.label)
    return rate(
        corpus, lambda: [model.predict_proba_one(words.transform_one(r.text)) for r in corpus.rows]
    )


def compare_kinds(folder: Path) -> None:
    print("| Corpus | Kind | Error % | Predicted/s | Tested, then learned/s |")
    print("|---" * 5 + "|")
    for table in ("car", "nursery", "tic_tac_toe", "vote"):
        corpus = Corpus(folder / "tables" / f"{table}.jsonl")
        for kind in ("categorical", "spode", "aode", "tan", "network", "adaptive"):
            report(corpus, kind)
    comparisons = []
    for name, cut in (("sms_en", re.compile(r"\w+").findall), ("sms_zh", load_jieba())):
        corpus = Corpus(folder / f"{name}.jsonl")
        ours = {kind: report(corpus, kind) for kind in ("multinomial", "bernoulli")}
        theirs = river_rate(corpus, cut)
        ratios = ", ".join(f"{kind} {ours[kind] / theirs:.1f} times that" for kind in ours)
        comparisons.append(f"{name}: River predicts {theirs:,.0f}/s; {ratios}")
    print("", *comparisons, sep="\n")


def compare_attrs(folder: Path) -> None:
    """The default model on real texts, with made-up attrs."""
    print("| Corpus | Messages have | (1 - AUC) % | Error % | Log loss | Predicted/s |")
    print("|---" * 6 + "|")
    for name in ("sms_en", "sms_zh", "comments_en"):
        corpus = Corpus(folder / f"{name}.jsonl")
        texts, labels = [row.text for row in corpus.rows], corpus.labels
        telling = senders(labels, seed=0)
        for content, messages in {
            "text": map(Message, texts),
            "attrs": (Message(attrs=attrs) for attrs in telling),
            "text and attrs": map(Message, texts, telling, strict=True),
            "text and noise": map(Message, texts, noise(len(texts), seed=0), strict=True),
        }.items():
            corpus.messages, model = list(messages), corpus.model("adaptive")
            probs, scored = test_then_train(model, corpus), labels[UNSCORED:]
            misranked = 100 * (1 - roc_auc_score(scored, probs[:, 1]))
            predicted = rate(corpus, partial(predict, model, corpus.messages))
            print(
                f"| {name} | {content} | {misranked:.3f} | {error(probs, corpus):.2f} "
                f"| {log_loss(scored, probs):.4f} | {predicted:,.0f} |"
            )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare_kinds(Path(sys.argv[1]))
    print()
    compare_attrs(Path(sys.argv[1]))
