"""Made-up sender attributes, since no public corpus has both them and text."""

from collections.abc import Sequence

import numpy as np

from streamnb.events import Attrs


def noise(count: int, seed: int) -> list[Attrs]:
    """Seven attributes that say nothing, ids among them."""
    rng = np.random.default_rng(seed)
    return [
        {
            "request": f"r{at}",
            "user": f"u{rng.integers(800)}",
            "sent": 1_700_000_000 + 60 * at,
            "country": f"c{rng.integers(40)}",
            "channel": f"ch{rng.integers(4)}",
            "load": rng.random(),
            "mobile": rng.random() < 0.5,
        }
        for at in range(count)
    ]


def senders(labels: Sequence[int], seed: int) -> list[Attrs]:
    """The noise, and three attributes that follow the class and each other."""
    rng = np.random.default_rng(seed + 1000)
    rows = noise(len(labels), seed)
    for row, label in zip(rows, labels, strict=True):
        row["account_days"] = rng.lognormal(5 - 2 * label, 1.5)
        row["links"] = int(rng.poisson(0.3 + label))
        row["verified"] = row["account_days"] > 60 and rng.random() < 0.7
    return rows
