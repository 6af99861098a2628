"""Which messages stand for a site's traffic: about a week's, with each text's copies as one."""

from collections.abc import Sequence

import numpy as np

from streamnb.events import Message
from streamnb.models.tables.hashed import Keys

SAMPLE_SIZE = 1000
SAMPLE_DAYS = 7
_LONGEST_TEXT = 16_000  # characters

_random = np.random.default_rng()


def draw(
    messages: Sequence[Message], families: Keys, recent: int, random: np.random.Generator = _random
) -> dict[str, int]:
    """The few rows of a batch to keep, each under the key of its family, as Verdicts has them.

    `recent` counts the messages of the last SAMPLE_DAYS. The keeper lets a message replace the
    one under its key, and drops the oldest beyond SAMPLE_SIZE.
    """
    count = random.binomial(len(messages), SAMPLE_SIZE / max(recent, len(messages), SAMPLE_SIZE))
    if not count:
        return {}
    drawn = np.sort(random.choice(len(messages), count, replace=False))
    return {
        f"{family:x}" if family else messages[row].fingerprint(): row
        for row, family in zip(drawn.tolist(), families[drawn].tolist(), strict=True)
        if not messages[row].private and len(messages[row].text) <= _LONGEST_TEXT
    }
