"""The default model: an exact sum, hard to fool, and able to say why."""

import json
import random
from hashlib import blake2b

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamnb.config.model import ModelSettings
from streamnb.events import MAX_TEXT_BYTES, Message
from streamnb.models.adaptive import tallies, text_scores
from streamnb.models.adaptive.text_model import TextModel
from streamnb.models.base import PAGES
from streamnb.text.batch import Batch
from streamnb.text.features import VIEWS, extract

# Model-labelled vocabularies, one for each class, and one that they share.
TOPICS = [
    "lunch meeting tomorrow mother garden homework train evening 今天 开会 吃饭 回家",
    "prize winner claim casino bonus jackpot discount urgent 中奖 优惠 贷款 发票",
    "idiot stupid loser moron ugly pathetic clown trash 笨蛋 傻瓜 废物 白痴",
]
COMMON = "the you and for now with this your please"


def sentence(label, rng, length=12):
    return " ".join(rng.choices(f"{TOPICS[label]} {COMMON}".split(), k=length))


def sample(classes, count, seed=0):
    rng = random.Random(seed)
    labels = [rng.randrange(classes) for _ in range(count)]
    return [sentence(label, rng, rng.randrange(3, 30)) for label in labels], labels


def batch(*texts):
    return Batch([Message(text) for text in texts])


def new_model(classes=2):
    return TextModel(ModelSettings(classes=("ham", "spam", "abuse")[:classes]))


def state(model):
    return [blake2b(table.rows).digest() for table in model.tables]


def scores(model, *texts):
    return 1 - model.predict(batch(*texts))[:, 0]


@pytest.fixture(scope="module")
def trained():
    model = new_model()
    texts, labels = sample(2, 400)
    model.learn(batch(*texts), labels)
    return model


@pytest.mark.parametrize("classes", [2, 3])
def test_it_learns_the_same_in_one_batch_as_one_by_one(classes):
    texts, labels = sample(classes, 150)
    together, apart = new_model(classes), new_model(classes)
    contributions = together.learn(batch(*texts), labels)
    for text, label, contribution in zip(texts, labels, contributions, strict=True):
        assert apart.learn(batch(text), [label]) == [contribution]
    unseen, truth = sample(classes, 100, seed=1)
    assert np.array_equal(together.predict(batch(*unseen)), apart.predict(batch(*unseen)))
    assert (together.predict(batch(*unseen)).argmax(axis=1) == truth).mean() > 0.95


@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_add_up_in_any_order_and_subtract_to_nothing(classes):
    texts, labels = sample(classes, 100)
    texts[:3] = "", "🔥", "long " * 5000
    model, copy = new_model(classes), new_model(classes)
    contributions = model.learn(batch(*texts), labels)
    copy.add(batch(*texts[::-1]), labels[::-1], contributions[::-1], 1)
    assert state(copy) == state(model)
    model.add(batch(*texts), labels, contributions, -1)
    assert not any(table.rows.any() for table in model.tables)


def test_a_mirror_follows_the_changes():
    model, mirror = new_model(), new_model()
    texts, labels = sample(2, 60)
    for table in model.tables:
        table.tracking = True
    for part in (slice(30), slice(30, 60)):
        model.learn(batch(*texts[part]), labels[part])
        for table, follower in zip(model.tables, mirror.tables, strict=True):
            follower.apply(table.take_changes())
        assert np.array_equal(scores(mirror, *texts), scores(model, *texts))


def test_counts_change_only_with_the_fingerprint():
    """If this fails, raise the version in text_model.py or features.py, and then update it."""
    model = new_model()
    model.learn(batch("Ｗin £500 at www.example.com/a, 加微信 abc_123 or 5550100123"), [1])
    counts = b"".join(model.tables[0].page(number) for number in range(PAGES))
    assert (model.fingerprint, blake2b(counts, digest_size=8).hexdigest()) == (
        "adaptive-3-5-9205bee81c922b9d",
        "67eb82ce3fb29b11",
    )


def test_the_view_scores_follow_their_formulas():
    counted = tallies.Tallies(2)
    texts, labels = sample(2, 40)
    for rows, features in extract(batch(*texts).folded, counted.bits, 1000):
        counted.read(features, np.array(labels[rows]))
    [(_, features)] = extract(batch("Claim your lunch, winner 中奖 42").folded, counted.bits, 1000)
    found = counted.read(features).scores[tallies.WHOLE, 0, 0]
    views = [np.unique(slots) for slots in np.split(features.slots, features.offsets[0, 1:-1])]
    for view, slots in enumerate(views):
        ham, spam, errors, squares = counted.slots.rows[slots].T / [[1], [1], [2**15], [2**15]]
        share = (counted.totals.rows[view, 1] + 1) / (counted.totals.rows[view].sum() + 2)
        bayes = np.log((1 + spam / (0.75 * share)) / (1 + ham / (0.75 * (1 - share))))
        bayes = 16 * np.tanh(bayes / 16)
        rarity = np.maximum(ham + spam, 1) ** -0.25
        learned = (0.35 + abs(bayes)) * errors * np.sqrt(rarity / (squares + 0.03))
        learned += 0.15 * bayes * rarity**2
        step = (VIEWS * (len(slots) + 30) * (sum(map(len, views)) + 30)) ** -0.25
        expected = (bayes * rarity).sum() / np.sqrt(len(slots) + 1), 1.3 * step * learned.sum()
        pair = found[text_scores.VIEW_BAYES + view], found[text_scores.VIEW_LEARNED + view]
        assert pair == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_trial_reads_as_if_its_owners_features_never_counted(classes):
    texts, labels = sample(classes, 20)
    counted, rng = tallies.Tallies(classes), np.random.default_rng(0)
    _, features = next(extract(batch(*texts).folded, counted.bits, 1000))
    counted.read(features, np.array(labels[: len(features.lengths)]))
    owners = rng.integers(4, size=len(features.slots))
    rows, hidden = np.array([0, 0, 2, 3, 3]), np.array([1, 2, 2, 0, 3])
    tried = counted.read(features, trials=tallies.Trials(rows, hidden, owners))
    for turn, (row, owner) in enumerate(zip(rows, hidden, strict=True)):
        earlier = np.where(owners == owner, 2**31 - 1, features.earlier)
        expected = counted.read(features._replace(earlier=earlier))
        assert np.array_equal(tried.scores[:, turn], expected.scores[:, row])
        assert tried.bars[turn] == expected.bars[row]


def test_any_text_gets_a_finite_score_and_an_explanation(trained):
    texts = ["", " ", "🔥", "\u200b", "\ud800", "http://a.b", "prize " * 9000, "中" * 50_000]
    for model in (trained, new_model(3)):
        probs = model.predict(batch(*texts))
        assert np.allclose(probs.sum(axis=1), 1)
        assert all(0 < e.odds < np.inf for text in texts for e in model.explain(batch(text))[0])
    assert trained.predict(batch()).shape == (0, 2)
    assert trained.explain(batch()) == []


def test_spam_is_found_at_the_end_of_the_longest_text(trained):
    rng = random.Random(1)
    preamble = sentence(0, rng, 60_000).encode()[: MAX_TEXT_BYTES - 500].decode(errors="ignore")
    clean, padded = scores(trained, preamble, f"{preamble} {sentence(1, rng, 30)}")
    assert clean < 0.2
    assert padded > 0.5


def test_a_disguise_is_evidence_once_spam_has_used_it():
    model = new_model()
    texts, labels = sample(2, 200)
    hidden = ["\u200b".join(t) if label else t for t, label in zip(texts, labels, strict=True)]
    model.learn(batch(*hidden), labels)
    plain, disguised = scores(model, "something else", "some\u200bthing else")
    assert disguised > plain
    evidence = {e.text: e for e in model.explain(batch("some\u200bthing else"))[0]}
    assert evidence["invisible characters"].odds > 1


def test_evidence_quotes_the_text_as_it_was_written(trained):
    text = "ｊａｃｋ\u200bｐｏｔ winner mother 开会發票 casino prize"
    evidence = trained.explain(batch(text))[0]
    odds = {e.text: e.odds for e in evidence}
    assert min(odds["ｊａｃｋ\u200bｐｏｔ"], odds["發票"]) > 1 > max(odds["mother"], odds["开会"])
    assert all(text[slice(*e.span)] == e.text for e in evidence if e.span)
    strengths = [abs(np.log(e.odds)) for e in evidence]
    assert strengths == sorted(strengths, reverse=True)


def test_a_message_gets_the_same_evidence_alone_and_among_others(trained):
    rng = random.Random(2)
    texts = [sentence(rng.randrange(2), rng, rng.choice([0, 1, 8, 200])) for _ in range(60)]
    texts += ["", "\u200b", "发票" * 120, "开会", "\u202eezirp", "call 13800138000 at http://a.cn"]
    messages = [Message(text, title=rng.choice(["", "", "casino prize"])) for text in texts]
    rng.shuffle(messages)
    together = trained.explain(Batch(messages))
    assert together == [trained.explain(Batch([message]))[0] for message in messages]
    assert {piece.field for pieces in together for piece in pieces} == {"text", "title"}


def test_evidence_says_when_one_passage_decided(trained):
    rng = random.Random(1)
    spam = sentence(1, rng, 20)
    for text, is_padded in ((spam, False), (f"{sentence(0, rng, 100)} {spam}", True)):
        assert any("passage" in e.text for e in trained.explain(batch(text))[0]) == is_padded


@pytest.mark.parametrize("name", ["sms_en", "sms_zh"])
def test_real_spam_is_ranked_well_and_survives_padding(corpora, name):
    with (corpora / f"{name}.jsonl").open(encoding="utf-8", newline="\n") as lines:
        rows = [json.loads(line) for line in lines]
    texts, labels = [row["text"] for row in rows], [int(row["label"] == "spam") for row in rows]
    model = new_model()
    model.learn(batch(*texts[:4000]), labels[:4000])
    assert roc_auc_score(labels[4000:], scores(model, *texts[4000:])) > 0.99
    ham, spam = ([row["text"] for row in rows[4000:] if row["label"] == c] for c in ("ham", "spam"))
    rng = random.Random(1)
    padded = [" ".join(rng.sample(ham, 40))[: len(text)] + " " + text for text in spam]
    assert (scores(model, *padded) > 0.5).sum() >= 0.85 * (scores(model, *spam) > 0.5).sum()


@pytest.mark.parametrize("classes", [("ham", "spam"), ("ham", "spam", "abuse")])
def test_a_batch_can_be_scored_as_if_each_label_came_right_after_its_message(classes):
    texts = [f"{word} number {i}" for i in range(20) for word in ("lunch", "winner", "idiot")]
    labels = [i % 3 % len(classes) for i in range(len(texts))]
    together, apart = (TextModel(ModelSettings(classes=classes)) for _ in range(2))
    probs, contributions = together.test_then_learn(batch(*texts), labels)
    for row, text in enumerate(texts):
        assert np.allclose(apart.predict(batch(text)), probs[row])
        assert apart.learn(batch(text), [labels[row]]) == [contributions[row]]
    assert np.array_equal(together.predict(batch(*texts)), apart.predict(batch(*texts)))
