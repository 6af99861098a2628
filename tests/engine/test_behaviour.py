"""Floods, waves and authors' records, through the engine."""

import random
import tracemalloc

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb.config.behaviour import BehaviourSettings
from streamnb.config.model import ModelSettings
from streamnb.config.rules import Rule
from streamnb.config.settings import Settings
from streamnb.engine.findings import Finding, describe
from streamnb.engine.floods import KIND, Floods
from streamnb.engine.sightings import ADDRESS, AUTHOR, FIRST_KEY, TIME, WIDTH
from streamnb.evaluation.offline import OfflineEngine
from streamnb.events import Example, Message
from streamnb.models.base import PAGES
from streamnb.text.addresses import conceal
from tests.support.traffic import make_rows

NOW, DAY = 1_700_000_000, 24 * 3600
NOTICE = "lunch meeting at home today, the garden report and dinner with mum is late"
CHINESE = "周末我们回家吃饭然后开会，谢谢大家今天可以过来一下"
SPAM = "claim your casino bonus prize now, urgent crypto loan offer for the winner"


def trained(**sections):
    engine = OfflineEngine(Settings(**sections))
    engine.learn([Example(Message(row["text"]), row["label"]) for row in make_rows(300)])
    engine.settle()
    return engine


@pytest.fixture(scope="module")
def classifier():
    return trained().classifier


@pytest.fixture
def engine(classifier):
    """It has seen no traffic. Tests that label use `trained`, since this model is shared."""
    engine = OfflineEngine(Settings())
    engine.classifier = classifier
    return engine


def posts(count, text=NOTICE, every=1, start=NOW, **fields):
    """Each field is a template, in which {} is the post's number."""
    fields = {"text": text, "id": f"{start}-{{}}", "author": "ann"} | fields
    return [
        Message(time=start + every * n, **{name: value.format(n) for name, value in fields.items()})
        for n in range(count)
    ]


def chatter(count, seed=0, start=NOW, **fields):
    """Different clean texts."""
    messages = posts(count, start=start, id=f"chat{seed}-{{}}", **fields)
    rng = random.Random(seed)
    for message in messages:
        words = ["".join(rng.choices("bcdfghjklmnpqrstvwxz", k=9)) for _ in range(4)]
        message.text = " thanks ".join(words) + " mum"
    return messages


def judge(engine, messages, live=True):
    return engine.judge(messages, live=live).as_rows(messages, 0)


def flooded(engine, messages):
    return [n for n, verdict in enumerate(judge(engine, messages)) if verdict.reason == "flood"]


def label(engine, author, *, ham=0, spam=0, time=NOW):
    rows = make_rows(ham, prefix=author, spam_share=0) + make_rows(spam, 1, author, spam_share=1)
    engine.learn([Example(Message(r["text"], author=author, time=time), r["label"]) for r in rows])
    engine.settle()


def outcome(engine, text, author, time=NOW):
    [verdict] = judge(engine, [Message(text, author=author, time=time)], live=False)
    return verdict.action, verdict.reason


@pytest.mark.parametrize(
    "text", [NOTICE, NOTICE + " {}", CHINESE + "{}", "thanks mum", "Thanks,  MUM {}!", "👍👍"]
)
def test_one_authors_near_copies_are_held_from_the_fifth(engine, text):
    assert flooded(engine, posts(8, text, every=140)) == [4, 5, 6, 7]


def test_a_hold_says_why(engine):
    verdicts = judge(engine, posts(5, every=40))
    assert [verdict.action for verdict in verdicts] == ["allow"] * 4 + ["review"]
    assert verdicts[4].detail == "5th near copy in 3 minutes, from this author"


def test_copies_with_words_swapped_are_one_flood(engine):
    rng, words = random.Random(0), (NOTICE + " so please take the train and bring it").split()
    messages = posts(30)
    for message in messages:
        message.text = " ".join(rng.choice(words) if rng.random() < 0.08 else w for w in words)
    assert len(flooded(engine, messages)) >= 22


@pytest.mark.parametrize("ip", ["192.0.2.7", "2001:db8:0:1::{}"])
def test_one_address_is_a_flood_whatever_the_names(engine, ip):
    verdicts = judge(engine, posts(6, author="name{}", ip=ip))
    assert [verdict.reason for verdict in verdicts] == ["model"] * 4 + ["flood"] * 2
    assert verdicts[4].detail.endswith("from this address")


def test_an_address_has_one_digest_for_each_key():
    assert conceal("::ffff:192.0.2.7", b"k") == conceal("192.0.2.7", b"k")
    others = [("192.0.2.7", b"k"), ("192.0.2.7", b"j"), ("::ffff:192.0.2.8", b"k"), ("a:\0", b"k")]
    assert len({conceal(*other) for other in others}) == 4


@pytest.mark.parametrize(
    "text", [NOTICE + " http://site{}.example.com/a", "回家吃饭 微信 abc12{}", NOTICE + " @deals{}"]
)
def test_new_accounts_with_a_contact_are_a_wave_from_the_tenth(engine, text):
    assert flooded(engine, posts(12, text, author="new{}")) == [9, 10, 11]


@pytest.mark.parametrize(
    "fields",
    [
        {"text": NOTICE + ' <a href="http://example.com/{}">here</a>'},
        {"text": "thanks", "author_name": "微信 abc123"},
        {"title": "www.example.com"},
        {"author_url": "http://example.com"},
    ],
)
def test_a_waves_contact_may_be_anywhere_in_the_post(engine, fields):
    messages = posts(11, author="new{}", **fields)
    findings = engine.judge(messages, live=True).findings
    assert {row: finding.kind for row, finding in findings.items()} == {9: "wave", 10: "wave"}


def test_a_wave_counts_copies_and_accounts_apart(engine):
    messages = posts(14, NOTICE + " www.example.com", every=13, author="new{}")
    messages[1].author = messages[2].author = "new0"
    assert judge(engine, messages)[-1].detail == "14th near copy in 3 minutes, from 12 accounts"


@pytest.mark.parametrize("history", ["labels", "posts"])
def test_accounts_with_a_record_are_no_wave(history):
    engine = trained()
    for n in range(12):
        if history == "labels":
            label(engine, f"old{n}", ham=1)
        else:
            judge(engine, chatter(3, seed=n, start=NOW - 2 * DAY, author=f"old{n}"))
    assert not flooded(engine, posts(12, NOTICE + " www.example.com", author="old{}"))


def test_a_few_words_just_before_it_do_not_hide_a_wave(engine):
    for n in range(12):
        judge(engine, chatter(3, seed=n, start=NOW - 600, author=f"new{n}"))
    assert flooded(engine, posts(12, NOTICE + " www.example.com", author="new{}")) == [9, 10, 11]


@pytest.mark.parametrize(
    "messages",
    [
        posts(50, "Happy new year!", author="fan{}"),
        posts(50, "@ann congratulations!", author="fan{}"),
        posts(50, "congratulations @ann", author="fan{}", author_url="http://example.com/{}"),
        posts(50, NOTICE, author="fan{}"),
        posts(50, "新年快乐", author="Guest"),
        posts(50, NOTICE, author="guest", ip="192.0.2.{}"),
        posts(50, NOTICE, author=""),
        posts(50, NOTICE + " {}", id="edited"),
        posts(50, every=170),
        posts(50, every=-3600),
        posts(50, ""),
        chatter(50),
    ],
)
def test_what_is_no_flood(engine, messages):
    assert not flooded(engine, messages)


def test_a_backlog_goes_by_when_its_entries_were_added(engine):
    messages = posts(10)
    for n, message in enumerate(messages):
        message.time, message.entry = 0, f"{(NOW + 3600 * n) * 1000}-0"
    assert not flooded(engine, messages)


def test_an_import_of_old_copies_neither_joins_nor_ends_a_flood(engine):
    old, recent = posts(6, every=3600, start=NOW - DAY), posts(6)
    mixed = [message for pair in zip(recent, old, strict=True) for message in pair]
    assert flooded(engine, mixed) == [8, 10]


def test_a_redelivered_message_gets_the_same_verdict(engine):
    messages = posts(8)
    assert judge(engine, messages) == judge(engine, messages)


def test_messages_edited_into_copies_are_a_flood(engine):
    judge(engine, chatter(6))
    assert flooded(engine, posts(6, id="chat0-{}")) == [4, 5]


def test_only_live_traffic_is_counted(engine):
    assert {verdict.reason for verdict in judge(engine, posts(9), live=False)} == {"model"}
    assert not flooded(engine, posts(4, start=NOW + 9))


def test_a_text_labelled_clean_may_be_sent_in_bulk():
    engine = trained()
    engine.learn([Example(Message(NOTICE), "ham")])
    assert {verdict.action for verdict in judge(engine, posts(50))} == {"allow"}


def test_one_clean_label_frees_its_own_authors_template():
    engine = trained()
    engine.learn([Example(Message(f"{NOTICE} 99", author="bank"), "ham")])
    assert not flooded(engine, posts(9, NOTICE + " {}", author="bank"))
    assert flooded(engine, posts(5, NOTICE + " {}", author="mimic", id="other{}")) == [4]
    assert flooded(engine, posts(5, CHINESE, author="bank")) == [4]


def test_a_shared_name_needs_four_times_the_copies(engine):
    assert flooded(engine, posts(21, author="guest")) == [19, 20]


@pytest.mark.parametrize("sender", [{"author": "visitor"}, {"author": "a{}", "ip": "10.0.0.1"}])
def test_a_name_or_a_proxy_that_everyone_shares_may_say_thanks(engine, sender):
    judge(engine, chatter(40, **sender))
    assert not flooded(engine, posts(20, "thanks", start=NOW + 40, **sender))


def test_a_flood_leaves_blocks_and_rules_alone(engine):
    assert {verdict.action for verdict in judge(engine, posts(8, SPAM))} == {"block"}
    engine.configure(Settings(rules=(Rule(action="allow", authors=("ann",)),)))
    assert {(v.action, v.detail) for v in judge(engine, posts(8))} == {("allow", None)}


def test_thresholds_can_change_without_losing_count(engine):
    judge(engine, posts(2))
    engine.configure(Settings(behaviour=BehaviourSettings(flood_copies=3)))
    assert flooded(engine, posts(1, start=NOW + 2)) == [0]
    engine.configure(Settings(behaviour=BehaviourSettings(flood_copies=0)))
    assert not flooded(engine, posts(9, start=NOW + 3))
    engine.configure(Settings(behaviour=BehaviourSettings(minutes=60)))
    assert flooded(engine, posts(5, every=800, start=NOW + 20)) == [4]


def test_several_spam_labels_hold_an_author_until_they_fade():
    engine = trained()
    label(engine, "bob", spam=3)
    [verdict] = judge(engine, posts(1, author="bob"))
    assert (verdict.action, verdict.reason) == ("review", "author")
    assert verdict.detail == "the author has 3 recent spam labels and 0 clean labels"
    assert outcome(engine, NOTICE, "bob", NOW + 80 * DAY) == ("review", "author")
    assert outcome(engine, NOTICE, "bob", NOW + 92 * DAY) == ("allow", "model")
    assert engine.classifier.authors.record("bob") == (0, 3)
    label(engine, "bob", ham=2)
    assert outcome(engine, NOTICE, "bob") == ("allow", "model")


def test_a_clean_record_turns_a_block_into_a_hold_and_no_further():
    engine = trained()
    label(engine, "ann", ham=25)
    assert outcome(engine, SPAM, "stranger") == ("block", "model")
    assert outcome(engine, SPAM, "ann") == ("review", "author")
    engine.learn([Example(Message(SPAM), "spam")])
    assert outcome(engine, SPAM, "ann") == ("block", "copy")


def test_a_shared_author_has_no_record():
    engine = trained()
    label(engine, "guest", spam=20)
    label(engine, "mixed", spam=60, ham=10)
    label(engine, "busy", spam=20)
    assert (
        outcome(engine, NOTICE, "guest") == outcome(engine, NOTICE, "mixed") == ("allow", "model")
    )
    reasons = [verdict.reason for verdict in judge(engine, chatter(60, author="busy"))]
    assert set(reasons[:30]) == {"author"}
    assert set(reasons[30:]) == {"model"}


def test_taking_labels_back_leaves_no_trace_of_their_author():
    classifier = OfflineEngine(Settings()).classifier
    [table] = classifier.authors.tables
    examples = list(
        map(Example, posts(4, every=9 * DAY), ["ham", "spam", "spam", "spam"], strict=True)
    )
    contributions = classifier.learn(examples)
    assert classifier.authors.record("ann") == (1, 3)
    classifier.add(examples, contributions, -1)
    assert not any(map(table.page, range(PAGES)))


def test_a_record_moves_the_score_but_only_ever_towards_a_hold():
    engine = trained()
    label(engine, "good", ham=5)
    label(engine, "bad", spam=2)
    rng, words = random.Random(0), f"{NOTICE} {SPAM}".split()
    texts = [" ".join(rng.choices(words, k=6)) for _ in range(400)]
    plain, good, bad = (
        judge(engine, [Message(text, author=author, time=NOW) for text in texts], live=False)
        for author in ("", "good", "bad")
    )
    for others, change in ((good, ("block", "review")), (bad, ("allow", "review"))):
        moves = {(a.action, b.action) for a, b in zip(plain, others, strict=True)}
        assert {move for move in moves if move[0] != move[1]} == {change}
    for low, middle, high in zip(good, plain, bad, strict=True):
        assert low.score <= middle.score <= high.score


def test_a_textbook_kind_keeps_its_probabilities():
    engine = trained(model=ModelSettings(kind="multinomial"))
    label(engine, "bob", spam=3)
    bobs, plain = judge(engine, [*posts(1, author="bob"), Message(NOTICE)])
    assert (bobs.probs, bobs.reason) == (plain.probs, "author")


_MESSAGES = st.builds(
    Message,
    text=st.sampled_from([NOTICE, NOTICE + " www.example.com", "thanks", ""]),
    id=st.integers(0, 60).map(str),
    author=st.sampled_from(["", "guest", *"aaabcd"]),
    ip=st.sampled_from(["", "192.0.2.1", "192.0.2.2"]),
    time=st.integers(NOW, NOW + 900),
)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(_MESSAGES, min_size=20, max_size=40), st.integers(1, 7))
def test_how_traffic_is_cut_into_batches_changes_nothing(classifier, messages, size):
    strict = Settings(behaviour=BehaviourSettings(flood_copies=3, wave_accounts=3))
    whole, cut = OfflineEngine(strict), OfflineEngine(strict)
    for engine in (whole, cut):
        engine.classifier, engine.behaviour.address_key = classifier, b"key"
    parts = [judge(cut, messages[at : at + size]) for at in range(0, len(messages), size)]
    assert [(v.reason, v.detail) for part in parts for v in part] == [
        (v.reason, v.detail) for v in judge(whole, messages)
    ]


def test_a_flood_is_found_among_a_million_authors_with_no_more_memory():
    floods, rng = Floods(BehaviourSettings()), np.random.default_rng(0)
    floods.observe(np.zeros((1, WIDTH), np.uint32))
    found = []
    tracemalloc.start()
    for _ in range(200):
        sightings = rng.integers(1, 2**32, (5000, WIDTH), np.uint32)
        sightings[:, TIME], sightings[:, ADDRESS:FIRST_KEY] = NOW, 0
        sightings[0, AUTHOR], sightings[0, FIRST_KEY:] = 7, np.arange(FIRST_KEY, WIDTH) * 99991
        kinds = floods.observe(sightings)[:, KIND]
        assert not kinds[1:].any()
        found.append(bool(kinds[0]))
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 1_000_000
    assert sum(found) > 150


def test_a_flood_too_large_to_count_stays_a_flood():
    sightings = np.zeros((70_000, WIDTH), np.uint32)
    sightings[:, TIME], sightings[:, AUTHOR], sightings[:, FIRST_KEY:] = (
        NOW,
        7,
        range(FIRST_KEY, WIDTH),
    )
    assert Floods(BehaviourSettings()).observe(sightings)[4:, KIND].all()


def test_findings_are_worded_in_plain_english():
    ordinals = [describe(Finding("author_flood", n)).split()[0] for n in (2, 11, 21, 103, 113)]
    assert ordinals == ["2nd", "11th", "21st", "103rd", "113th"]
    trusted = Finding("clean_record", clean=20)
    assert describe(trusted) == "held rather than blocked, because the author has 20 clean labels"
    assert msgspec.json.encode(trusted) == b'{"kind":"clean_record","clean":20}'


def test_one_picture_posted_again_and_again_is_a_flood_and_many_pictures_are_none(engine):
    assert flooded(engine, posts(6, "[img]https://a.example/ad.png[/img]")) == [4, 5]
    assert not flooded(engine, posts(6, "[img]https://a.example/{}.png[/img]", author="bo"))
