"""Messages and labels for timing, from the public corpora."""

import json
import random
from copy import copy
from html import escape
from itertools import cycle, islice
from pathlib import Path

from benchmarks.harness import Row

_AUTHORS = {"ham": 20_000, "spam": 5_000}
_HTML_SHARE = 0.1
_HTML = (
    "<p>{}</p>\n<p>{}</p>",
    "<p>{}<br>{}</p>",
    "<div><strong>{}</strong>{}</div>",
    '<p>{} <a href="https://example.org/t/42" rel="nofollow">{}</a></p>',
    "<blockquote><p>{}</p></blockquote>\n<p>{}</p>",
    '<p>{} <img src="/emoji/smile.png" alt=":smile:"> {}</p>',
)


class Workload:
    """Half of the rows are for learning. The others, which the model never sees, are traffic."""

    def __init__(self, rows: list[Row], *, shuffle: bool = True) -> None:
        self.rows = random.Random(0).sample(rows, len(rows)) if shuffle else rows
        self.known, self.unseen = self.rows[::2], self.rows[1::2]

    @classmethod
    def of(cls, corpora: Path, *names: str) -> Workload:
        return cls([row for name in names for row in _read(corpora / f"{name}.jsonl")])

    def traffic(self, count: int, prefix: str = "t") -> list[Row]:
        rows = enumerate(islice(cycle(self.unseen), count))
        rng = random.Random(prefix)
        return [_posted_again(row, rng) | {"id": f"{prefix}{number}"} for number, row in rows]

    def as_posts(self) -> Workload:
        """Every row has an author, and one in ten is HTML."""
        rng = random.Random(3)
        return Workload([_as_post(row, rng) for row in self.rows], shuffle=False)

    def with_rare_spam(self, share: float) -> Workload:
        """The same labels, and traffic of which only this share is spam."""
        clean, spam = ([row for row in self.unseen if row["label"] == c] for c in ("ham", "spam"))
        rows, thinned = clean + spam[: round(len(clean) * share / (1 - share))], copy(self)
        thinned.unseen = random.Random(5).sample(rows, len(rows))
        return thinned

    def huge(self, count: int, size: int) -> list[Row]:
        """Messages of `size` bytes, each a different stretch of all the texts end to end."""
        whole = " ".join(row["text"] for row in self.unseen).encode()
        starts = random.Random(4).sample(range(len(whole) - size), count)
        texts = (whole[start : start + size].decode(errors="ignore") for start in starts)
        return [{"id": f"huge-{number}", "text": text} for number, text in enumerate(texts)]

    def with_attrs(self) -> Workload:
        """Ten attributes, half of them numbers, each loosely tied to the class."""
        rng = random.Random(1)

        def attrs(row: Row) -> str:
            lean = row["label"] == "spam"
            values = {f"kind{n}": f"v{rng.randrange(6) + lean}" for n in range(5)}
            values |= {f"count{n}": int(rng.lognormvariate(3 + lean, 1)) for n in range(5)}
            return json.dumps(values)

        return Workload([row | {"attrs": attrs(row)} for row in self.rows])

    def stretched(self, length: int) -> Workload:
        texts = ((row, (row["text"] * (length // len(row["text"]) + 1))) for row in self.rows)
        return Workload([row | {"text": text[:length]} for row, text in texts])


def many_labels(corpora: Path, sms: Workload, count: int) -> list[Row]:
    """Distinct short texts: real ones first, then halves of two real ones joined."""
    others = Workload.of(corpora, "abuse_en", "abuse_zh", "news_zh", "comments_en").rows
    real = [row | {"label": "spam" if row["label"] == "spam" else "ham"} for row in others]
    rows, rng = (sms.known + real)[:count], random.Random(2)
    for number in range(count - len(rows)):
        first, second = rng.choice(real), rng.choice(sms.known)
        text = first["text"][: len(first["text"]) // 2] + second["text"][len(second["text"]) // 2 :]
        rows.append({"id": f"joined-{number}", "text": text, "label": second["label"]})
    return rng.sample(rows, len(rows))


def _read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _as_post(row: Row, rng: random.Random) -> Row:
    text, middle = row["text"], len(row["text"]) // 2
    if rng.random() < _HTML_SHARE:
        text = rng.choice(_HTML).format(escape(text[:middle]), escape(text[middle:]))
    return row | {"text": text, "author": _author(row["label"], rng)}


def _author(label: str, rng: random.Random) -> str:
    """A few write much, and most write little."""
    return f"{label}-{int(_AUTHORS[label] * rng.random() ** 2)}"


def _posted_again(row: Row, rng: random.Random) -> Row:
    message = {name: value for name, value in row.items() if name != "label"}
    return message | {"author": _author(row["label"], rng)} if "author" in row else message
