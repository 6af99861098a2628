"""The model kinds: error on tables, speed against River, and what attrs add to the default.

python -m benchmarks.kinds CORPORA
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from time import process_time

import click
import numpy as np
from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.common import BATCH, FOLDER, UNSCORED, print_table, read_corpus
from benchmarks.senders import noise, senders
from streamnb.config.model import Kind, ModelSettings
from streamnb.events import Message
from streamnb.models.base import Floats, Model
from streamnb.models.kinds import build_model
from streamnb.text.batch import Batch
from streamnb.text.words import load_jieba

REPEATS = 3


class Corpus:
    def __init__(self, path: Path) -> None:
        self.name = path.stem
        examples, self.classes = read_corpus(path)
        self.messages = [example.message for example in examples]
        self.labels = [self.classes.index(example.label) for example in examples]

    def model(self, kind: Kind) -> Model:
        """An empty model. The network is a chain of the attributes, in the file's order."""
        names = list({**(message.attrs or {}) for message in self.messages})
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
    for part in batched(messages, BATCH, strict=False):
        model.predict(Batch(part))


def rate(corpus: Corpus, work: Callable[[], object]) -> float:
    """Rows for each second of CPU time, at best."""
    seconds = []
    for _ in range(REPEATS):
        start = process_time()
        work()
        seconds.append(process_time() - start)
    return len(corpus.labels) / min(seconds)


def measure(corpus: Corpus, kind: Kind) -> list[str]:
    model = corpus.model(kind)
    wrong = error(test_then_train(model, corpus), corpus)
    predicted = rate(corpus, partial(predict, model, corpus.messages))
    evaluated = rate(corpus, lambda: test_then_train(corpus.model(kind), corpus))
    return [corpus.name, kind, f"{wrong:.1f}", f"{predicted:,.0f}", f"{evaluated:,.0f}"]


def measure_river(corpus: Corpus, cut: Callable[[str], Sequence[str]]) -> list[str]:
    words, model = BagOfWords(tokenizer=cut, strip_accents=False), MultinomialNB()
    texts = [message.text for message in corpus.messages]
    for text, label in zip(texts, corpus.labels, strict=True):
        model.learn_one(words.transform_one(text), label)
    predicted = rate(
        corpus, lambda: [model.predict_proba_one(words.transform_one(t)) for t in texts]
    )
    return [corpus.name, "River's MultinomialNB", "", f"{predicted:,.0f}", ""]


def compare_kinds(folder: Path) -> Iterator[list[str]]:
    for table in ("car", "nursery", "tic_tac_toe", "vote"):
        corpus = Corpus(folder / "tables" / f"{table}.jsonl")
        for kind in ("categorical", "spode", "aode", "tan", "network", "adaptive"):
            yield measure(corpus, kind)
    for name, cut in (("sms_en", re.compile(r"\w+").findall), ("sms_zh", load_jieba())):
        corpus = Corpus(folder / f"{name}.jsonl")
        for kind in ("multinomial", "bernoulli"):
            yield measure(corpus, kind)
        yield measure_river(corpus, cut)


def compare_attrs(folder: Path) -> Iterator[list[str]]:
    """The default model on real texts, with made-up attrs."""
    for name in ("sms_en", "sms_zh", "comments_en"):
        corpus = Corpus(folder / f"{name}.jsonl")
        texts, labels = [message.text for message in corpus.messages], corpus.labels
        telling = senders(labels, seed=0)
        for content, messages in {
            "text": map(Message, texts),
            "attrs": (Message(attrs=attrs) for attrs in telling),
            "text and attrs": map(Message, texts, telling, strict=True),
            "text and noise": map(Message, texts, noise(len(texts), seed=0), strict=True),
        }.items():
            corpus.messages, model = list(messages), corpus.model("adaptive")
            probs, scored = test_then_train(model, corpus), labels[UNSCORED:]
            yield [
                name,
                content,
                f"{100 * (1 - roc_auc_score(scored, probs[:, 1])):.3f}",
                f"{error(probs, corpus):.2f}",
                f"{log_loss(scored, probs):.4f}",
                f"{rate(corpus, partial(predict, model, corpus.messages)):,.0f}",
            ]


@click.command()
@click.argument("corpora", type=FOLDER)
def main(corpora: Path) -> None:
    header = ["Corpus", "Kind", "Error %", "Predicted/s", "Tested, then learned/s"]
    print_table(header, compare_kinds(corpora))
    header = ["Corpus", "Messages have", "(1 - AUC) %", "Error %", "Log loss", "Predicted/s"]
    print_table(header, compare_attrs(corpora))


if __name__ == "__main__":
    main()
