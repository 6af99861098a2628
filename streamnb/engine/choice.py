"""The order in which to offer messages to a moderator."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from streamnb.engine.engine import Engine
from streamnb.engine.lessons import digest
from streamnb.events import Message, batched
from streamnb.models.base import SMALLEST, Floats
from streamnb.models.scale import log_odds

_PAGE_ROWS, _AUDIT_EVERY = 10, 5
_NEAR_BLOCKING, _CLEANEST = 3.0, -100.0  # log odds
_WAITING_BONUS = 1.0  # in log odds: someone waits for a held message


class Offer(NamedTuple):
    row: int
    chance: float  # as in Example


def offer(
    engine: Engine,
    messages: Sequence[Message],
    sizes: Sequence[int],
    held: Sequence[bool],
    sampled: Sequence[bool],
) -> Iterator[Offer]:
    """Score the messages, and `arrange` them."""
    if not messages:
        return iter(())
    classifier = engine.classifier
    batches = batched(messages, lambda message: len(message.text))
    probs = np.concatenate([classifier.assess(classifier.read(each))[0] for each in batches])
    return arrange(probs, messages, sizes, held, sampled, lacks_clean=engine.lacks_clean)


def arrange(
    probs: Floats,
    messages: Sequence[Message],
    sizes: Sequence[int],
    held: Sequence[bool],
    sampled: Sequence[bool],
    *,
    lacks_clean: bool,
    texts: Sequence[int] | int = 1,
) -> Iterator[Offer]:
    """Every row once. Each message leads `sizes` copies, and is held, in the sample, or both.

    Rows take turns: the nearest to even odds teach the ranking, and the nearest to a block show
    where blocking can start. Audit rows have fixed places, so they owe nothing to their score.

    A row of near copies has several `texts` to read, and teaches no more than one of them would.
    So it moves down, unless each text settles many messages.
    """
    bonus = np.log(sizes) - 2 * np.log(texts) + _WAITING_BONUS * np.array(held)
    # Until there are enough clean labels nothing is blocked, so look for those instead.
    aim = _CLEANEST if lacks_clean else _NEAR_BLOCKING
    distances = (_margins(probs), abs(log_odds(probs) - aim))
    lanes = cycle([iter(np.argsort(each - bonus, kind="stable").tolist()) for each in distances])
    audits = sorted(np.flatnonzero(sampled).tolist(), key=lambda row: digest(messages[row]))
    chance = _PAGE_ROWS / _AUDIT_EVERY / (len(audits) + _PAGE_ROWS)
    taken: set[int] = set()

    def take(rows: Iterator[int], count: int) -> list[int]:
        new = list(islice((row for row in rows if row not in taken), count))
        taken.update(new)
        return new

    undrawn = iter(audits)
    while len(taken) < len(messages):
        drawn = take(undrawn, _PAGE_ROWS // _AUDIT_EVERY)  # first, so that no pick displaces one
        picks = (take(next(lanes), 1) for _ in range(_PAGE_ROWS - len(drawn)))
        page = [Offer(row, 1) for pick in picks for row in pick]
        for number, row in enumerate(drawn, 1):
            page.insert(number * _AUDIT_EVERY - 1, Offer(row, chance))
        yield from page


def _margins(probs: Floats) -> Floats:
    """The log odds between each message's two likeliest classes."""
    runner_up, best = np.log(np.maximum(np.sort(probs, axis=1)[:, -2:], SMALLEST)).T
    margins: Floats = best - runner_up
    return margins
