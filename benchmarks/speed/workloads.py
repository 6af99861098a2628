"""Messages and labels for timing, from the public corpora."""

import json
import random
from itertools import cycle, islice
from pathlib import Path

from tests.support.traffic import read_corpus

Row = dict[str, str]


class Workload:
    """Half of the rows are for learning. The others, which the model never sees, are traffic."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = random.Random(0).sample(rows, len(rows))
        self.known, self.unseen = self.rows[::2], self.rows[1::2]

    @classmethod
    def of(cls, corpora: Path, *names: str) -> "Workload":
        return cls([row for name in names for row in read_corpus(corpora, name)])

    def traffic(self, count: int, prefix: str = "t") -> list[Row]:
        rows = enumerate(islice(cycle(self.unseen), count))
        return [_unlabelled(row) | {"id": f"{prefix}{number}"} for number, row in rows]

    def with_attrs(self) -> "Workload":
        """Ten attributes, half of them numbers, each loosely tied to the class."""
        rng = random.Random(1)

        def attrs(row: Row) -> str:
            lean = row["label"] == "spam"
            values = {f"kind{n}": f"v{rng.randrange(6) + lean}" for n in range(5)}
            values |= {f"count{n}": int(rng.lognormvariate(3 + lean, 1)) for n in range(5)}
            return json.dumps(values)

        return Workload([row | {"attrs": attrs(row)} for row in self.rows])

    def stretched(self, length: int) -> "Workload":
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


def _unlabelled(row: Row) -> Row:
    return {name: value for name, value in row.items() if name != "label"}
