"""A refit: the labels, the starter and the traffic, made into one model."""

import random
from math import inf

import numpy as np
import pytest
from msgspec.structs import replace

from streamnb.config.model import ModelSettings
from streamnb.config.settings import DecisionSettings, Settings
from streamnb.engine.refit import Refit, seconds_until_due
from streamnb.events import ALLOW, BLOCK, MODEL, REVIEW, WARMUP, Example, Message
from streamnb.models.base import PAGES
from streamnb.models.classifier import Classifier
from streamnb.text.batch import Batch
from tests.support.engines import as_examples, fitted, messages_of, natural, scores, share
from tests.support.traffic import make_rows

HAM, SPAM = natural("ham"), natural("spam")
UNSEEN_HAM, UNSEEN_SPAM = natural("ham", "sample.jsonl"), natural("spam", "sample.jsonl")
UNSEEN = UNSEEN_HAM + UNSEEN_SPAM
LOG = HAM[:40] + SPAM[:200]
QUIET_TRAFFIC = HAM[40:440] + SPAM[200:212]


def in_english(examples):
    return [each for each in examples if each.message.text.isascii()]


@pytest.fixture(scope="module")
def site():
    return fitted(LOG, QUIET_TRAFFIC)


def test_traffic_undoes_the_class_mix_of_a_moderation_log(site):
    by_labels = fitted([replace(example, chance=1) for example in LOG])
    assert share(by_labels, UNSEEN_HAM, ALLOW) < 0.7
    assert share(site, UNSEEN_HAM, ALLOW) > 0.9
    assert share(site, UNSEEN_SPAM, ALLOW) < 0.5


def test_a_log_does_not_hold_the_clean_traffic_of_the_first_day():
    assert share(fitted(LOG), UNSEEN_HAM, ALLOW) > 0.85


def test_a_flood_of_one_text_does_not_teach_that_it_is_normal(site):
    text = UNSEEN_SPAM[0].message.text
    flood = [Example(Message(f"{text} {number}"), "spam") for number in range(580)]
    flooded = fitted(LOG, QUIET_TRAFFIC + flood)
    assert len(flooded.sample) <= len(site.sample) + 1
    assert scores(flooded, flood[:1])[0] > 0.8 * scores(site, flood[:1])[0]
    assert share(flooded, UNSEEN_SPAM, ALLOW) < share(site, UNSEEN_SPAM, ALLOW) + 0.05


@pytest.mark.parametrize("chance", [None, 0.01], ids=["imported", "audited"])
def test_a_day_of_heavy_spam_does_not_teach_that_spam_is_normal(chance):
    labels = [replace(example, chance=chance) for example in HAM[:100] + SPAM[:15]]
    usual = share(fitted(labels, HAM[100:500]), UNSEEN_SPAM, ALLOW)
    for traffic in (SPAM[15:400], HAM[100:500] + SPAM[15:400]):
        assert share(fitted(labels, traffic), UNSEEN_SPAM, ALLOW) < usual + 0.05


def test_most_of_a_wave_of_spam_is_held_with_three_spam_labels_and_no_audit():
    labels = as_examples(make_rows(40, spam_share=0) + make_rows(3, spam_share=1), chance=1)
    engine = fitted(labels, as_examples(make_rows(800, seed=1, spam_share=0.5)))
    assert share(engine, as_examples(make_rows(100, seed=2, spam_share=1)), ALLOW) < 0.5


def test_the_order_of_labels_and_of_traffic_leaves_no_trace(site):
    shuffled = (random.Random(1).sample(each, len(each)) for each in (LOG, QUIET_TRAFFIC))
    assert scores(fitted(*shuffled), UNSEEN) == scores(site, UNSEEN)


def test_a_label_shows_at_once_and_forgetting_it_restores_every_score(site):
    before, label = scores(site, UNSEEN), [replace(UNSEEN_HAM[0], label="spam")]
    contributions = site.classifier.learn(label)
    assert scores(site, UNSEEN)[0] > before[0]
    site.classifier.add(label, contributions, -1)
    assert scores(site, UNSEEN) == before


def test_new_spam_labels_do_not_get_clean_traffic_held_before_the_next_refit():
    labels = [replace(example, chance=1) for example in HAM[:60] + SPAM[:18]]
    engine = fitted(labels[:70], HAM[60:700] + SPAM[200:220])
    before = share(engine, UNSEEN_HAM, ALLOW)
    engine.classifier.learn(labels[70:])
    assert share(engine, UNSEEN_HAM, ALLOW) > before - 0.2


def test_what_traffic_taught_is_stored_with_the_counts(site):
    copy, batch = Classifier(site.classifier.settings), site.classifier.read(messages_of(UNSEEN))
    for page in range(PAGES):
        copy.apply(site.classifier.page(page))
    np.testing.assert_equal(copy.assess(batch), site.classifier.assess(batch))


def test_neither_traffic_nor_the_starter_counts_as_labels():
    engine = fitted(UNSEEN_SPAM[:2], QUIET_TRAFFIC, Settings())
    assert engine.classifier.label_counts == engine.classifier.case_counts == {"ham": 0, "spam": 2}


def test_evidence_is_in_the_odds_of_the_score_as_issued(site):
    message = UNSEEN_SPAM[0].message
    raw = site.classifier.model.explain(Batch([message]))[0][0]
    assert site.explain([message])[0][0].odds != pytest.approx(raw.odds)
    assert (site.explain([message])[0][0].odds > 1) == (raw.odds > 1)


def test_textbook_kinds_ignore_the_traffic_and_the_starter():
    settings = Settings(model=ModelSettings(kind="bernoulli"))
    rows = as_examples(make_rows(40))
    plain = Classifier(settings.model)
    plain.learn(rows)
    expected = plain.model.predict(plain.read(messages_of(rows)))
    engine = fitted(rows, as_examples(make_rows(100, seed=1)), settings)
    np.testing.assert_equal(engine.judge(messages_of(rows)).probs, expected)


def test_a_refit_is_due_for_the_starter_and_then_for_enough_new_traffic(site):
    assert seconds_until_due(Classifier(ModelSettings())) == 0
    assert seconds_until_due(Classifier(ModelSettings(starter=False))) == inf
    assert seconds_until_due(site.classifier, sampled=100) == inf
    assert seconds_until_due(site.classifier, sampled=250) < 5


def test_a_wrong_label_among_a_hundred_is_the_most_doubted():
    rows = as_examples(make_rows(100, spam_share=0.5))
    rows[7] = replace(rows[7], label="ham" if rows[7].label == "spam" else "spam")
    refit = Refit(ModelSettings(), rows)
    assert sum(refit.steps()) == 100
    assert np.flatnonzero(refit.doubts > 0.5).tolist() == [7]


def test_the_starter_holds_obvious_spam_and_never_blocks():
    engine = fitted([], settings=Settings(decision=DecisionSettings(warmup_labels=0)))
    assert share(engine, SPAM, REVIEW) > 0.5
    assert share(engine, SPAM, BLOCK) == 0
    assert share(engine, HAM, ALLOW) > 0.98


def test_the_starter_is_gone_after_ten_labels_of_each_side_in_the_sites_one_language():
    ham, spam = in_english(UNSEEN_HAM), in_english(UNSEEN_SPAM)
    rows, traffic, later = ham[:10] + spam[:10], ham[10:], spam[10:]

    def is_gone(labels):
        usual, without = fitted(labels, traffic, Settings()), fitted(labels, traffic)
        return scores(usual, later) == scores(without, later)

    assert is_gone(rows)
    assert not is_gone(rows[1:])


def test_the_starter_gives_way_to_a_hundred_spam_found_but_not_to_an_import():
    texts = (each.message.text for each in in_english(SPAM)[:150])
    rows = [{"text": text, "label": "spam"} for text in texts]
    assert fitted(as_examples(rows, chance=1), settings=Settings()).classifier.scale.starter == 0
    assert fitted(as_examples(rows), settings=Settings()).classifier.scale.starter


def test_the_starter_leaves_soon_even_if_labels_never_pause():
    engine = fitted([], settings=Settings())
    for example in as_examples(make_rows(50, spam_share=0.5)):
        engine.learn([example])
    assert engine.is_warm


def test_classes_that_are_not_about_spam_get_no_starter():
    engine = fitted([], settings=Settings(model=ModelSettings(classes=("fine", "abuse"))))
    assert scores(engine, SPAM[:1]) == pytest.approx([0.5], abs=0.3)
    assert engine.classifier.scale.starter == 0


def test_a_few_spam_labels_do_not_get_a_whole_language_blocked():
    chinese_spam, chinese_ham = (
        [each for each in side if "的" in each.message.text] for side in (SPAM, HAM)
    )
    engine = fitted(in_english(HAM + SPAM) + chinese_spam[:10])
    verdicts = engine.judge(messages_of(chinese_ham))
    sure = verdicts.scores > 0.99
    assert sure.any()
    assert set(verdicts.reasons[sure]) == {WARMUP}
    assert BLOCK not in verdicts.actions


def test_a_model_of_a_sites_own_history_blocks_from_the_first_message():
    engine, later = fitted(as_examples(make_rows(400))), as_examples(make_rows(200, seed=1))
    assert share(engine, [each for each in later if each.label == "spam"], BLOCK) > 0.9
    verdicts = engine.judge([Message("lunch meeting home, και κάτι εντελώς καινούργιο για φαγητό")])
    assert (verdicts.actions[0], verdicts.reasons[0]) == (ALLOW, MODEL)


def test_traffic_unlike_the_imported_labels_is_not_measured_by_them():
    labels = as_examples(make_rows(400))
    assert scores(fitted(labels, HAM[:200]), UNSEEN) == scores(fitted(labels), UNSEEN)


def test_a_class_without_labels_does_not_stop_the_blocking_of_others():
    settings = Settings(model=ModelSettings(classes=("ham", "spam", "abuse")))
    engine = fitted(as_examples(make_rows(400)), as_examples(make_rows(200, seed=1)), settings)
    assert share(engine, as_examples(make_rows(100, seed=2, spam_share=1)), BLOCK) > 0.9
    assert share(engine, as_examples(make_rows(100, seed=2, spam_share=0)), ALLOW) == 1


def test_an_import_of_many_classes_is_not_taken_for_a_moderation_log():
    settings = Settings(model=ModelSettings(classes=("a", "b", "c", "d")))
    rows = [replace(example, label="abcd"[n % 4]) for n, example in enumerate(HAM[:80])]
    judged = [replace(example, chance=1) for example in rows]
    imported, asked = (scores(fitted(each, settings=settings), UNSEEN) for each in (rows, judged))
    assert imported == pytest.approx(asked, abs=0.05)


def test_labels_on_all_of_the_traffic_show_its_share_of_spam_though_nobody_asked():
    traffic = [replace(example, chance=0) for example in HAM[:100] + SPAM[:100]]
    engine = fitted(traffic, traffic)
    assert np.mean(scores(engine, UNSEEN_HAM[:100] + UNSEEN_SPAM[:100])) == pytest.approx(
        0.5, abs=0.1
    )
