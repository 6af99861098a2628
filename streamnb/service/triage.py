"""Folding queued messages into campaigns, and ordering those by what a label is worth. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from streamnb.events import Message
from streamnb.models.base import Floats

# One key labels a whole row, so a row holds no more than a moderator can check by eye.
MAX_VARIANTS = 12
MAX_VARIANT_CHARACTERS = 500
MAX_ROW_MESSAGES = 500

# So that a large campaign comes up even when the model is sure of it.
_LEAST_DOUBT = 0.05


@dataclass
class Campaign:
    """Indices of messages. Those of one variant have exactly the same text."""

    variants: list[list[int]]
    size: int  # with the messages that did not fit, and wait for a later row

    @property
    def lead(self) -> int:
        return self.variants[0][0]

    @property
    def members(self) -> list[int]:
        return [index for variant in self.variants for index in variant]


def fold_copies(messages: Sequence[Message]) -> list[Campaign]:
    """Campaigns, in the order of their first messages."""
    by_content: dict[str, list[int]] = {}
    for index, message in enumerate(messages):
        by_content.setdefault(message.fingerprint(), []).append(index)
    return [_fit_in_row([variant]) for variant in by_content.values()]


def most_useful_first(campaigns: Sequence[Campaign], probs: Floats) -> list[Campaign]:
    """`probs` is (campaigns, classes), from the current model.

    A label teaches most where the two likeliest classes are closest, and it settles more when it
    stands for many messages.
    """
    runner_up, best = np.sort(probs, axis=1)[:, -2:].T
    sizes = np.array([campaign.size for campaign in campaigns])
    worth = (_LEAST_DOUBT + 1 - (best - runner_up)) * (1 + np.log2(sizes))
    return [campaigns[index] for index in np.argsort(-worth, kind="stable")]


def _fit_in_row(variants: list[list[int]]) -> Campaign:
    fitting, room = [], MAX_ROW_MESSAGES
    for variant in islice(variants, MAX_VARIANTS):
        if room:
            fitting.append(variant[:room])
            room -= len(fitting[-1])
    return Campaign(fitting, sum(map(len, variants)))
