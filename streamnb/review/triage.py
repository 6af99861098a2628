"""Folding queued messages into campaigns. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from streamnb.events import Message
from streamnb.text.batch import Batch
from streamnb.text.sketch import SHARED_KEYS

PAGE_ROWS = 10

# One key labels a whole row, so a row holds no more than a moderator can check by eye.
MAX_VARIANTS = 12
MAX_VARIANT_CHARACTERS = 500
MAX_ROW_MESSAGES = 500

_SKETCHED_CHARACTERS = 4000


@dataclass
class Campaign:
    """Indices of messages. Those of one variant have exactly the same text and byline."""

    variants: list[list[int]]
    size: int  # with the messages that did not fit, and wait for a later row

    @property
    def members(self) -> list[int]:
        return [index for variant in self.variants for index in variant]


def fold_copies(messages: Sequence[Message]) -> list[Campaign]:
    """Campaigns, in the order of their first messages."""
    variants = _group_same(messages)
    groups = _group_near_copies([messages[variant[0]] for variant in variants])
    return [_fit_in_row([variants[index] for index in group]) for group in groups]


def fold_together(messages: Sequence[Message]) -> list[Campaign]:
    """Short texts share rows whatever they say. Each long one has its own."""
    short, long = list[list[int]](), list[list[int]]()
    for variant in _group_same(messages):
        is_short = len(messages[variant[0]].text) <= MAX_VARIANT_CHARACTERS
        (short if is_short else long).append(variant)
    rows = [short[first : first + MAX_VARIANTS] for first in range(0, len(short), MAX_VARIANTS)]
    return [_fit_in_row(variants) for variants in rows + [[variant] for variant in long]]


def sketch_starts(messages: Sequence[Message], *, markup: bool) -> list[list[int]]:
    """Each message's keys, of which near copies share SHARED_KEYS. A long text costs no more."""
    starts = [replace(message, text=message.text[:_SKETCHED_CHARACTERS]) for message in messages]
    keys = Batch(starts, markup=markup).sketches.keys.tolist() if messages else []
    return [list(filter(None, own)) for own in keys]


def _group_same(messages: Sequence[Message]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for index, message in enumerate(messages):
        groups.setdefault(message.fingerprint(), []).append(index)
    return list(groups.values())


def _group_near_copies(messages: Sequence[Message]) -> list[list[int]]:
    """Each text is compared with a group's first, so no group drifts from one text to another."""
    readable = [m if len(m.text) <= MAX_VARIANT_CHARACTERS else Message() for m in messages]
    groups: dict[int, list[int]] = {}  # by their first
    first_with_key: dict[int, int] = {}
    for index, keys in enumerate(Batch(readable).sketches.keys.tolist()):
        firsts = [first_with_key[key] for key in keys if key in first_with_key]
        if firsts and firsts.count(nearest := max(firsts, key=firsts.count)) >= SHARED_KEYS:
            groups[nearest].append(index)
        else:
            groups[index] = [index]
            first_with_key |= dict.fromkeys(filter(None, keys), index)
    return list(groups.values())


def _fit_in_row(variants: list[list[int]]) -> Campaign:
    fitting, room = [], MAX_ROW_MESSAGES
    for variant in islice(variants, MAX_VARIANTS):
        if room:
            fitting.append(variant[:room])
            room -= len(fitting[-1])
    return Campaign(fitting, sum(map(len, variants)))
