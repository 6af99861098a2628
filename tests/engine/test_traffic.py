"""The rule that samples the traffic."""

import numpy as np
import pytest

from streamnb.engine.traffic import SAMPLE_SIZE, draw
from streamnb.events import Message
from streamnb.text.batch import Batch
from tests.support.traffic import make_rows


def drawn(messages, *arguments):
    families = Batch(messages).sketches.keys[:, 0]
    return [messages[row] for row in draw(messages, families, *arguments).values()]


def test_a_small_site_keeps_everything_but_private_and_huge_messages():
    kept = [Message("a"), Message(attrs={"n": 1}), Message("see you at the station at noon")]
    left = [Message("between us", private=True), Message("x" * 20_000)]
    assert drawn(kept + left, 10) == kept
    assert drawn(left, 10) == drawn([], 0) == []


def test_a_busy_site_keeps_one_sample_a_week():
    messages, random = [Message(row["text"]) for row in make_rows(500)], np.random.default_rng(0)
    count = sum(len(drawn(messages, 200 * 500, random)) for _ in range(200))
    assert count == pytest.approx(SAMPLE_SIZE, rel=0.1)


def test_copies_that_differ_in_numbers_and_links_share_one_place():
    copies = [Message(f"Claim your {n} free spins today at http://{n}.example") for n in range(50)]
    assert len(drawn(copies, 0)) == 1
