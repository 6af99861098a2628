"""How markup, quotations and bylines change the actions on unseen text, and what they cost.

python -m benchmarks.markup CORPORA
"""

import html
import random
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from benchmarks.common import FOLDER, print_table, read_corpus
from streamnb.config.rules import Rule
from streamnb.config.settings import Settings
from streamnb.engine.engine import Engine
from streamnb.evaluation.offline import OfflineEngine
from streamnb.events import ALLOW, BLOCK, Message, batched

CORPORA = ("sms_en", "sms_zh", "comments_en")
IMAGE = "https://cdn.example.net/uploads/2026/03/{:x}.png"
LINKS = (
    "https://en.wikipedia.org/wiki/Naive_Bayes_classifier",
    "https://github.com/redis/redis/issues/1234",
    "https://www.zhihu.com/question/20448464",
)
NICKNAMES = (
    *("anna", "Tom Baker", "kate1991", "dev_ops_42", "guest7731", "NightOwl", "Prof. Maria Lopez"),
    *("阿杰", "云淡风轻", "用户7203958841", "爱喝奶茶的小张", "momo", "老李1968"),
)
TITLES = (
    *("Re: tomorrow", "A quick question", "Thoughts on the new version?", "Lost my keys again"),
    *("周末去哪儿玩", "请问这个怎么设置", "分享一下今天的心得"),
)

# From an unseen text, another clean one, and a source of chance.
type Wrapper = Callable[[str, str, random.Random], Message]


def around(template: str, escape: Callable[[str], str] = str) -> Wrapper:
    return lambda text, other, rng: Message(
        template.format(escape(text), image=IMAGE.format(rng.getrandbits(32)), other=escape(other))
    )


WRAPPERS: dict[str, Wrapper] = {
    "plain": around("{}"),
    "`<p>`": around("<p>{}</p>", html.escape),
    "styled HTML": around('<div class="post"><p><span style="color:#333">{}</span><br></p></div>'),
    "entities": around("{}", lambda text: "".join(f"&#{ord(char)};" for char in text)),
    "Markdown bold": around("**{}**"),
    "BBCode": around("[size=3][color=red][b]{}[/b][/color][/size]"),
    "HTML image": around('<p>{}</p><img src="{image}" alt="IMG_2034.jpg" width="640">'),
    "Markdown image": around("{} ![photo]({image})"),
    "`[img]`": around("{}[img]{image}[/img]"),
    "linked mention": around('<a href="/users/4821" class="mention">@sam</a> {}'),
    "plain mention": around("@kate1991 {}"),
    "all in a quotation": around("> {}"),
    "in a code block": around("ok\n```\n{}\n```"),
    "in an `alt`": around('ok <img src="{image}" alt="{}">', html.escape),
    "in a comment": around("ok <!-- {} -->"),
    "quoting clean text": around("[quote=anna]{other}[/quote]{}"),
    "with a nickname": lambda text, _, rng: Message(text, author_name=rng.choice(NICKNAMES)),
    "with a title": lambda text, _, rng: Message(text, title=rng.choice(TITLES)),
    "with a profile link": lambda text, _, rng: Message(text, author_url=rng.choice(LINKS)),
    "as the title of clean text": lambda text, other, _: Message(other, title=text),
    "quoted by clean text": around("> {}\n\n{other}"),
    "in quotation marks": around("{other} “{}”"),
    "under a forum's heading": around("<div>Quote:</div><table><td>{}</td></table>{other}"),
    "with a link": lambda text, _, rng: Message(f"{text} {rng.choice(LINKS)}"),
}


def trained(path: Path) -> tuple[Engine, list[str], list[str]]:
    """An engine that has learned 70% of a corpus, and the clean and spam texts that are left."""
    examples, _ = read_corpus(path)
    random.Random(0).shuffle(examples)
    cut = len(examples) * 7 // 10
    engine = OfflineEngine(Settings())
    engine.learn(examples[:cut])
    engine.settle()
    clean, spam = (
        [e.message.text for e in examples[cut:] if e.label == c] for c in ("ham", "spam")
    )
    return engine, clean[:1000], spam[:1000]


def actions(engine: Engine, messages: list[Message]) -> np.ndarray:
    batches = batched(messages, lambda message: len(message.text))
    return np.concatenate([engine.judge(batch).actions for batch in batches])


def wrap(wrapper: Wrapper, texts: list[str], others: list[str]) -> list[Message]:
    rng = random.Random(0)
    return [wrapper(text, rng.choice(others), rng) for text in texts]


def cells(engine: Engine, clean: list[str], spam: list[str]) -> list[str]:
    plain = actions(engine, [Message(text) for text in clean])
    allowed = [text for text, action in zip(clean, plain, strict=True) if action == ALLOW]
    found = []
    for wrapper in WRAPPERS.values():
        sides = [actions(engine, wrap(wrapper, texts, allowed)) for texts in (clean, spam)]
        found.append(
            " / ".join(f"{np.mean(a > ALLOW):.1%} ({np.mean(a == BLOCK):.1%})" for a in sides)
        )
    return [cell.replace("%", "") for cell in found]


def microseconds(engine: Engine, texts: list[str]) -> dict[str, float]:
    """Of CPU for each message, at the best of several turns."""
    rng = random.Random(0)
    letters = "abcdefghijklmnopqrstuvwxyz", [chr(code) for code in range(0x4E00, 0x5E00)]
    words = ["".join(rng.choices(letters[n % 2], k=3 if n % 2 else 7)) for n in range(10_000)]
    with_words = Engine(Settings(rules=(Rule("review", words=tuple(words)),)))
    with_words.classifier = engine.classifier
    names = ("plain", "`<p>`", "styled HTML", "Markdown image", "with a nickname")
    runs = {name: (engine, wrap(WRAPPERS[name], texts, texts)) for name in names}
    runs["10,000 words"] = with_words, runs["plain"][1]
    best = dict.fromkeys(runs, np.inf)
    for _ in range(7):
        for name, run in runs.items():
            start = time.process_time()
            actions(*run)
            best[name] = min(best[name], (time.process_time() - start) / len(texts) * 1e6)
    return best


@click.command()
@click.argument("folder", metavar="CORPORA", type=FOLDER)
def main(folder: Path) -> None:
    columns, costs = [], {}
    for name in CORPORA:
        engine, clean, spam = trained(folder / f"{name}.jsonl")
        columns.append(cells(engine, clean, spam))
        costs[name] = microseconds(engine, clean + spam)
    print("Clean flagged % (blocked %) / spam flagged % (blocked %)\n")
    print_table(["", *CORPORA], zip(WRAPPERS, *columns, strict=True))
    for name, cost in costs.items():
        print(f"{name}, µs:", ", ".join(f"{kind} {value:.1f}" for kind, value in cost.items()))


if __name__ == "__main__":
    main()
