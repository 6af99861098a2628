"""Exact and near copies, and the table that counts them."""

import random
from collections import Counter

import numpy as np

from streamnb.events import Message
from streamnb.models.base import PAGES
from streamnb.models.copies import Copies
from streamnb.models.tables.hashed import HashedCounts
from streamnb.text.batch import Batch

OFFER = "Dear {}, your parcel is waiting at our depot. Call {} or pay the small fee at {} today"
OFFER_ZH = "{}您好，您的快递已到达本市仓库，请尽快致电{}或登录{}缴纳保管费用"
NOTICE = "Your account ending {} was debited {} dollars. Thank you for banking with us."


def batch(*texts):
    return Batch([Message(text) for text in texts])


def pages(table):
    return [table.page(number) for number in range(PAGES)]


def test_hashed_counts_agree_with_a_counter_and_with_their_mirrors():
    rng = np.random.default_rng(1)
    universe = rng.integers(1, 2**64, 40_000, np.uint64)
    table, follower, loaded, expected = HashedCounts(), HashedCounts(), HashedCounts(), Counter()
    table.tracking = True
    for _ in range(10):
        keys, amounts = rng.choice(universe, 8000), rng.choice([-1, 1], 8000).astype(np.int32)
        keys[::100] = 0
        before = table.add(keys, amounts).tolist()
        follower.apply(table.take_changes())
        for key, amount, count in zip(keys.tolist(), amounts.tolist(), before, strict=True):
            assert count == expected[key]
            expected[key] += amount if key else 0
    for page in pages(table):
        loaded.apply(page)
    assert table.get(universe).tolist() == [expected[key] for key in universe.tolist()]
    assert pages(table) == pages(follower) == pages(loaded)


def test_exact_copies_count_the_labels_of_the_raw_text():
    copies = Copies(3)
    copies.add(batch("hello", "hello", "hello", "Hello", ""), [0, 2, 2, 1, 1], 1)
    exact = copies.match(batch("hello", "Hello", "hello ", "")).exact
    assert exact.tolist() == [[1, 0, 2], [0, 1, 0], [0, 0, 0], [0, 0, 0]]


def test_subtracting_in_another_order_empties_the_tables():
    texts = [OFFER.format(i, i, i) + "x" * (i % 9) for i in range(100)]
    copies = Copies(2)
    copies.add(batch(*texts), [i % 2 for i in range(100)], 1)
    assert all(any(pages(table)) for table in copies.tables)
    copies.add(batch(*texts[::-1]), [i % 2 for i in range(100)][::-1], -1)
    assert not any(any(pages(table)) for table in copies.tables)


def test_labels_are_the_same_cases_together_and_one_by_one():
    rng = random.Random(3)
    texts = ["", "hello", *(each.format(n, n, n) for each in (OFFER, NOTICE) for n in range(5))]
    names = ["", *map(str, range(40))]
    messages = [Message(rng.choice(texts), author_name=rng.choice(names)) for _ in range(600)]
    labels = [rng.randrange(3) for _ in messages]
    together, apart = Copies(3), Copies(3)
    is_case = together.add(Batch(messages), labels, 1)
    for message, label, expected in zip(messages, labels, is_case, strict=True):
        assert apart.add(Batch([message]), [label], 1) == [expected]
    assert 0 < sum(is_case) < len(messages) / 2
    assert list(map(pages, together.tables)) == list(map(pages, apart.tables))


def test_a_han_character_weighs_more_than_a_letter():
    copies, texts = Copies(2), batch("", "thanks a lot", "请加我的微信领取今天的红包", "a" * 13)
    copies.add(texts, [1] * 4, 1)
    assert copies.match(texts).weak.tolist() == [True, True, False, True]


def test_another_name_number_link_or_disguise_is_a_near_copy():
    copies = Copies(2)
    first = (OFFER.format("Ann", 5550100, "a.com/1"), OFFER_ZH.format("王芳", 5550100, "a.com/1"))
    copies.add(batch(*first), [1, 1], 1)
    variants = batch(
        OFFER.format("Roberto", "020 555 0199", "https://pay.example.org/x"),
        OFFER_ZH.format("李小明", 13800138000, "https://pay.example.org/x"),
        " ".join(first[1]),
        first[0].upper().replace("A", "А"),
    )
    assert copies.match(variants).near.all()
    assert not copies.match(
        batch("Dear Ann, your mother is waiting at home", "王芳您好，明天开会吗")
    ).near.any()


def test_clean_labels_and_stock_phrases_make_no_near_copies():
    copies = Copies(2)
    copies.add(batch(NOTICE.format(1, 2), "call me 5550100"), [0, 1], 1)
    assert not copies.match(batch(NOTICE.format(3, 4), "call me 5550199")).near.any()


def test_one_wrong_label_does_not_hold_up_a_well_known_template():
    copies = Copies(2)
    copies.add(batch(NOTICE.format(1, 1), NOTICE.format(2, 2)), [1, 0], 1)
    assert copies.match(batch(NOTICE.format(77, 99))).near.all()
    copies.add(batch(*(NOTICE.format(i, 5) for i in range(20))), [0] * 20, 1)
    assert not copies.match(batch(NOTICE.format(77, 99))).near.any()


def test_texts_that_only_share_a_vocabulary_are_not_near_copies():
    rng = random.Random(2)
    words = ["".join(rng.choices("abcdefghij", k=rng.randint(2, 7))) for _ in range(500)]
    texts = [" ".join(rng.choices(words, k=20)) for _ in range(3000)]
    copies = Copies(2)
    copies.add(batch(*texts[:2000]), [1] * 2000, 1)
    assert copies.match(batch(*texts[2000:])).near.mean() < 0.005
