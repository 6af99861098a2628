"""python -m benchmarks.behaviour TIMELINES: what behaviour gains and costs.

TIMELINES is a folder of JSON Lines files in time order, with text, label, author and time.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from benchmarks.common import BATCH, FOLDER, UNSCORED, print_table, read_corpus
from streamnb.config.settings import Settings
from streamnb.evaluation.offline import OfflineEngine
from streamnb.evaluation.scores import auc
from streamnb.events import ALLOW, FLOOD, Example, Message

SEEDS = 4


def play(examples: Sequence[Example], labelled: np.ndarray) -> np.ndarray:
    """Test, then train on the labelled rows. Returns (score, held, flood) for each row."""
    engine, start, results = OfflineEngine(Settings()), 0, []
    for end in sorted({*(np.flatnonzero(labelled) + 1).tolist(), len(examples)}):
        verdicts = engine.judge([example.message for example in examples[start:end]], live=True)
        results.append(np.c_[verdicts.scores, verdicts.actions > ALLOW, verdicts.reasons == FLOOD])
        engine.learn(examples[end - 1 : end])
        start = end
    return np.concatenate(results)[UNSCORED:]


def compare(examples: Sequence[Example], share: float, seed: int) -> tuple[float, float, float]:
    """1 - AUC without authors and with them, and the share of clean rows held by behaviour."""
    labelled = np.random.default_rng(seed).random(len(examples)) < share
    is_spam = np.array([example.label == "spam" for example in examples[UNSCORED:]])
    nameless = [replace(each, message=replace(each.message, author="")) for each in examples]
    alone, both = play(nameless, labelled), play(examples, labelled)
    held = (both[:, 1] > alone[:, 1]) | (both[:, 2] > 0)
    return 1 - auc(is_spam, alone[:, 0]), 1 - auc(is_spam, both[:, 0]), held[~is_spam].mean()


def comparisons(corpora: dict[str, list[Example]]) -> Iterator[list[str]]:
    for name, examples in corpora.items():
        for share, seeds in ((0.1, SEEDS), (1, 1)):
            means = np.mean([compare(examples, share, seed) for seed in range(seeds)], axis=0)
            yield [name, f"{share:.0%}", *(f"{mean:.2%}" for mean in means)]


def microseconds(examples: Sequence[Example]) -> tuple[float, float]:
    """The engine's CPU time for a message, without and with a new author and address on each."""
    engine, seconds = OfflineEngine(Settings()), np.zeros((300, 2))
    engine.learn(examples[:1000])
    for turn in range(len(seconds)):
        numbers = range(turn * BATCH, (turn + 1) * BATCH)
        plain = [
            Message(
                examples[n % len(examples)].message.text, id=str(n), entry=f"{1.7e12 + n:.0f}-0"
            )
            for n in numbers
        ]
        sent = [replace(m, author=f"user{m.id}", ip=f"10.0.{m.id}") for m in plain]
        for column, messages in enumerate((plain, sent)):
            began = time.process_time()
            engine.judge(messages, live=True)
            seconds[turn, column] = time.process_time() - began
    return tuple(np.median(seconds, axis=0) / BATCH * 1e6)


@click.command()
@click.argument("timelines", type=FOLDER)
@click.option("--speed", is_flag=True, help="Measure CPU time instead.")
def main(timelines: Path, speed: bool) -> None:
    corpora = {path.stem: read_corpus(path)[0] for path in sorted(timelines.glob("*.jsonl"))}
    if speed:
        rows = (
            [name, *(f"{each:.1f}" for each in microseconds(corpora[name]))] for name in corpora
        )
        print_table(["Timeline", "µs for a message", "With senders"], rows)
    else:
        header = ["Timeline", "Labelled", "1 - AUC", "With authors", "Clean held by behaviour"]
        print_table(header, comparisons(corpora))


if __name__ == "__main__":
    main()
