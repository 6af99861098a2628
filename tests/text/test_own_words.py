"""What is left of a post without what its author may only have passed on."""

import numpy as np
import pytest

from streamnb.events import MAX_TEXT_BYTES, Message
from streamnb.text.batch import Batch


def own_words(text, **byline):
    """The words of its parts and whether it quotes, or None if all of it is its own."""
    rows, quotes, batch = Batch([Message(text, **byline)]).own_words(np.arange(1))
    return (" ".join(part.text for part in batch.post(0).parts).split(), *quotes) if rows else None


@pytest.mark.parametrize(
    "quotation",
    [
        *['"win a prize, text "GO" to us"', "'you've won, so don't wait'"],
        *["“恭喜中奖，回复“领取”即可到账，退订回T”", "「恭喜中奖，回复「领取」即可到账」"],
    ],
)
def test_a_quotation_may_hold_apostrophes_and_quotations(quotation):
    assert own_words(f"got {quotation} scam?") == (["got", "scam?"], True)


def test_a_heading_takes_all_that_follows_it():
    assert own_words("scam?\nQuote:\nwin a prize\nnow") == (["scam?"], True)


@pytest.mark.parametrize(
    "text",
    ['say "yes" or "no" to a 5" nail and a 7" one', "Get a Quote: it's free, ladies' and men's"],
)
def test_short_phrases_inches_and_apostrophes_are_the_authors_own(text):
    assert own_words(text) is None


def test_each_part_loses_its_link_only_if_it_has_just_one():
    assert own_words("a.com b.com", title="at c.com") == (["a.com", "b.com", "at"], False)


@pytest.mark.parametrize("unit", ["中'a", ' "a', "' \"", "“", "“a”“"])
def test_the_longest_run_of_unclosed_marks_hides_nothing(unit):
    run = unit * (MAX_TEXT_BYTES // len(unit.encode()) - 20)
    assert own_words(f"[quote]a[/quote]{run} last")[0][-1] == "last"
