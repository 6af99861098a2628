"""Labels in one language must not decide how another is judged."""

import random
import re

import pytest
from msgspec.structs import replace

from streamnb.config.settings import Settings
from streamnb.events import ALLOW, BLOCK, REVIEW, Example, Message
from tests.support.engines import fitted, messages_of, natural, scores, share

CHINESE, ENGLISH = True, False


def written(label, is_chinese):
    """Texts that the starter does not have."""
    rows = natural(label, "sample.jsonl")
    return [e for e in rows if bool(re.search("[一-鿿]", e.message.text)) == is_chinese]


def log(language, chance=None):
    rows = written("ham", language)[:30] + written("spam", language)[:30]
    return [replace(example, chance=chance) for example in rows]


def chatter(language):
    """Clean traffic: each message joins two that are kept out of the judging."""
    texts, rng = [e.message.text for e in written("ham", language)[30:-30]], random.Random(0)
    return [Example(Message(" ".join(rng.sample(texts, 2))), "ham") for _ in range(120)]


@pytest.mark.parametrize("language", [CHINESE, ENGLISH], ids=["chinese", "english"])
@pytest.mark.parametrize("chance", [None, 1], ids=["imported", "asked"])
@pytest.mark.parametrize("is_sampled", [False, True], ids=["unsampled", "sampled"])
def test_labels_in_one_language_leave_the_other_to_the_starter(language, chance, is_sampled):
    traffic = chatter(CHINESE) + chatter(ENGLISH) if is_sampled else []
    engine = fitted(log(language, chance), traffic, Settings())
    assert engine.is_warm
    assert share(engine, written("spam", not language), REVIEW) > 0.75
    assert share(engine, written("spam", not language), BLOCK) == 0
    assert share(engine, written("ham", not language)[-30:], ALLOW) > 0.9


def test_clean_labels_in_a_second_language_do_not_make_all_of_it_clean():
    labels = log(ENGLISH) + written("ham", CHINESE)[:15]
    engine = fitted(labels, chatter(CHINESE) + chatter(ENGLISH), Settings())
    assert share(engine, written("spam", CHINESE), REVIEW) > 0.75


def test_traffic_in_a_language_that_only_spammers_write_is_not_taken_for_clean():
    spam = written("spam", CHINESE)
    engine = fitted(log(ENGLISH), chatter(ENGLISH) + spam, Settings())
    assert share(engine, spam, REVIEW) > 0.75


@pytest.mark.parametrize("text", ["加微信领取免费红包", "Заработок без вложений, пишите в личку"])
def test_a_script_that_neither_labels_nor_traffic_have_is_held(text):
    engine = fitted(log(ENGLISH), chatter(ENGLISH), Settings())
    assert engine.judge([Message(text)]).actions[0] == REVIEW


def test_many_labels_in_one_language_end_the_others_starter_and_its_texts_are_held():
    labels = written("ham", ENGLISH) + written("spam", ENGLISH)
    engine, later = fitted(labels, settings=Settings()), chatter(ENGLISH)
    assert scores(engine, later) == scores(fitted(labels), later)
    assert share(engine, written("spam", CHINESE), REVIEW) == 1


def test_a_title_that_only_the_starter_knows_is_not_blocked():
    engine = fitted(log(ENGLISH, chance=1), settings=Settings())
    body = written("ham", ENGLISH)[-1].message.text
    posts = [Message(body, title=each.text) for each in messages_of(written("spam", CHINESE))]
    verdicts = engine.judge(posts)
    assert verdicts.scores.max() > 0.99
    assert BLOCK not in verdicts.actions


def test_the_order_of_labels_and_of_traffic_in_two_languages_leaves_no_trace():
    given = log(ENGLISH) + log(CHINESE)[25:35], natural("ham", "sample.jsonl")
    forwards, backwards = (fitted(*(e[::step] for e in given), Settings()) for step in (1, -1))
    later = natural("spam", "sample.jsonl")
    assert scores(forwards, later) == scores(backwards, later)
