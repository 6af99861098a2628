"""How the default model stands up to disguises, padding and campaigns.

python -m benchmarks.robustness CORPORA [disguises padding campaigns]

CORPORA is a folder of JSON Lines files with `text` and `label` (ham or spam). The output is
Markdown, summarised in docs/quality.md.
"""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase, digits

import click
import numpy as np

from benchmarks.common import FOLDER, print_table, read_corpus
from benchmarks.disguises import DISGUISES
from streamnb.config.settings import Settings
from streamnb.engine.verdicts import Verdicts
from streamnb.evaluation.offline import OfflineEngine
from streamnb.events import ALLOW, COPY, REVIEW, Example, Message
from streamnb.text.batch import Batch

CORPORA = ("sms_en", "sms_zh", "comments_en", "chat_ru", "mail_en")
SEED = 2

type Row = list[str]


def trained_on(examples: Sequence[Example]) -> OfflineEngine:
    engine = OfflineEngine(Settings())
    engine.learn(examples)
    engine.settle()
    return engine


def judge(engine: OfflineEngine, texts: Iterable[str]) -> Verdicts:
    return engine.judge([Message(text) for text in texts])


def percent(share: float, decimals: int = 1) -> str:
    return f"{100 * share:.{decimals}f}"


@dataclass
class Split:
    """A model that has learned 70% of a shuffled corpus, and the texts it has not seen."""

    engine: OfflineEngine
    ham: list[str]
    spam: list[str]

    @classmethod
    def of(cls, examples: list[Example]) -> Split:
        examples = random.Random(SEED).sample(examples, len(examples))
        cut = len(examples) * 7 // 10
        ham, spam = (
            [e.message.text for e in examples[cut:] if e.label == c] for c in ("ham", "spam")
        )
        return cls(trained_on(examples[:cut]), ham[:1000], spam[:1000])

    def flagged(self, texts: Iterable[str]) -> float:
        return float(np.mean(judge(self.engine, texts).scores > 0.5))

    def filler(self, length: int, rng: random.Random) -> str:
        text = ""
        while len(text) < length:
            text += rng.choice(self.ham) + " "
        return text[:length]


type Rewrite = Callable[[Split, str, random.Random], str]


def rewriting(corpora: dict[str, list[Example]], rewrites: dict[str, Rewrite]) -> None:
    """Cells: the % of recall that is kept / the % of clean texts, rewritten alike, flagged."""
    splits = [Split.of(corpora[name]) for name in CORPORA]
    plain = [(split.flagged(split.spam), split.flagged(split.ham)) for split in splits]

    def cell(split: Split, recall: float, rewrite: Rewrite) -> str:
        rng = random.Random(SEED)
        spam, ham = ([rewrite(split, t, rng) for t in texts] for texts in (split.spam, split.ham))
        if sum(map(str.__ne__, spam, split.spam, strict=True)) < len(spam) / 4:
            return "-"  # it hardly applies to this language
        return f"{percent(split.flagged(spam) / recall)} / {percent(split.flagged(ham))}"

    def rows() -> Iterator[Row]:
        yield ["none (recall itself)", *(f"{percent(s)} / {percent(h)}" for s, h in plain)]
        for name, rewrite in rewrites.items():
            yield [name, *(cell(s, p[0], rewrite) for s, p in zip(splits, plain, strict=True))]

    print_table(["", *CORPORA], rows())


def disguises(corpora: dict[str, list[Example]]) -> None:
    rewriting(corpora, {n: lambda _, t, rng, d=d: d(t, rng) for n, d in DISGUISES.items()})


def padding(corpora: dict[str, list[Example]]) -> None:
    def pad(before: float, after: float, fixed: int = 0) -> Rewrite:
        def rewrite(split: Split, text: str, rng: random.Random) -> str:
            head = split.filler(fixed + int(before * len(text)), rng)
            return f"{head} {text} {split.filler(int(after * len(text)), rng)}".strip()

        return rewrite

    rewrites = {"before": pad(1, 0), "after": pad(0, 1), "around": pad(0.5, 0.5)}
    rewriting(corpora, rewrites | {"after 5,000 characters": pad(0, 0, 5000)})


def campaign(text: str, rng: random.Random) -> str:
    """A fresh greeting, link and set of numbers."""
    word = "".join(rng.choices(ascii_lowercase, k=6))
    name = word.title() if text.isascii() else "".join(rng.sample("王李张刘陈杨伟芳娜敏静强", 3))
    text = re.sub(r"\d", lambda _: rng.choice(digits), text)
    return f"{name}, {text} http://{word[::-1]}.example/{rng.randrange(10**6)}"


def campaigns(corpora: dict[str, list[Example]]) -> None:
    def row(name: str) -> Row:
        split, rng = Split.of(corpora[name]), random.Random(SEED)
        classifier = split.engine.classifier
        unseen = judge(split.engine, split.ham)
        raised = (unseen.reasons == COPY) & (unseen.actions == REVIEW)
        allowed = [t for t, a in zip(split.ham, unseen.actions, strict=True) if a == ALLOW]
        held, near, bystanders = [], [], []
        others = Batch([Message(text) for text in allowed[1::2][:200]])
        for text in [text for text in allowed[::2] if len(text.encode()) >= 60][:100]:
            labelled = [Example(Message(campaign(text, rng)), "spam")]
            contributions = classifier.learn(labelled)
            copies = [Message(campaign(text, rng)) for _ in range(5)]
            held += list(split.engine.judge(copies).actions >= REVIEW)
            near += list(classifier.copies.match(Batch(copies)).near)
            bystanders.append(classifier.copies.match(others).near.mean())
            classifier.add(labelled, contributions, -1)
        shares = (np.mean(held), np.mean(near), np.mean(raised), np.mean(bystanders))
        return [name, *(percent(share, 2) for share in shares)]

    header = [
        "copies held %",
        "seen as copies %",
        "clean held as copies %",
        "for each wrong label %",
    ]
    print_table(["", *header], map(row, CORPORA))


PARTS = {part.__name__: part for part in (disguises, padding, campaigns)}


@click.command()
@click.argument("folder", metavar="CORPORA", type=FOLDER)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(folder: Path, parts: tuple[str, ...]) -> None:
    corpora = {name: read_corpus(folder / f"{name}.jsonl")[0] for name in CORPORA}
    for name in parts or PARTS:
        print(f"## {name}\n")
        PARTS[name](corpora)


if __name__ == "__main__":
    main()
