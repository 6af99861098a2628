"""Posts with markup, quotations and bylines, from the label to the action."""

import random

import numpy as np
import pytest

from streamnb.config.model import ModelSettings
from streamnb.config.rules import Rule
from streamnb.config.settings import Settings
from streamnb.engine.causes import Cause
from streamnb.engine.engine import Engine
from streamnb.events import ACTIONS, BYLINE, REASONS, Example, Message
from streamnb.models.classifier import Classifier

# Model-labelled.
WORDS = {
    "ham": "lunch meeting tomorrow mother garden homework train evening the you and for",
    "spam": "prize winner claim casino bonus jackpot discount urgent the you and for",
}
CLEAN = "mother and the garden for lunch tomorrow evening"
SPAM = "urgent winner claim the casino jackpot bonus prize"
LINK = "https://www.example.org/offers/8812"


def sentence(label, rng):
    return " ".join(rng.choices(WORDS[label].split(), k=rng.randint(4, 12)))


@pytest.fixture
def engine():
    rng, engine = random.Random(0), Engine(Settings())
    engine.classifier = Classifier(ModelSettings())
    examples = [Example(Message(sentence(name, rng)), name) for name in ["ham", "spam"] * 200]
    for example in examples[1::4]:
        example.message.text += f" https://www.example.org/offers/{rng.randrange(9999)}"
    engine.classifier.learn(examples)
    return engine


def verdict(engine, text, **byline):
    verdicts = engine.judge([Message(text, **byline)])
    return ACTIONS[verdicts.actions[0]], REASONS[verdicts.reasons[0]]


def score(engine, text, **byline):
    return engine.judge([Message(text, **byline)]).scores[0]


def label(engine, name, text, **byline):
    engine.classifier.learn([Example(Message(text, **byline), name)])


def test_markup_and_an_ordinary_nickname_leave_the_score_alone(engine):
    for text in (CLEAN, SPAM):
        assert score(engine, f"<p>[b]{text}[/b]</p>") == score(engine, text)
    assert score(engine, SPAM, author_name="kate1991") == score(engine, SPAM)
    assert verdict(engine, CLEAN, author_name="kate1991", author_url=LINK)[0] == "allow"


@pytest.mark.parametrize("field", ["title", "author_name"])
def test_spam_in_a_byline_is_caught_and_explained_there(engine, field):
    written = SPAM.replace("casino", "c&#97;sino")
    assert verdict(engine, CLEAN, **{field: written}) == ("block", "model")
    quoted = [
        piece for piece in engine.explain([Message(CLEAN, **{field: written})])[0] if piece.span
    ]
    assert {piece.field for piece in quoted} == {field}
    assert all(written[slice(*piece.span)] == piece.text for piece in quoted)
    assert "c&#97;sino" in [piece.text for piece in quoted]


def test_evidence_points_at_the_users_own_characters(engine):
    text = "你好 <p>urgent **jackpot** <i>\u202eonisac\u202c</i></p>"
    pieces = {piece.text: piece.span for piece in engine.explain([Message(text)])[0] if piece.span}
    assert {"urgent", "jackpot", "onisac"} <= pieces.keys()
    assert all(text[slice(*span)] == written for written, span in pieces.items())


@pytest.mark.parametrize("template", ["> {}", "> {}\n\nfor you", "ok\n```\n{}\n```"])
def test_a_quotation_or_code_holds_a_post_and_only_its_own_words_block_it(engine, template):
    assert verdict(engine, template.format(SPAM))[0] == "review"
    assert verdict(engine, f"{template.format(CLEAN)}\n\n{SPAM}")[0] == "block"


@pytest.mark.parametrize(
    "template",
    [
        *['"{}"', "you and “{}”", "'{}, don't you' and", "「{}」", '"{} "for" the"', "«{}»"],
        '<div class="smallfont">Quote:</div><table><tr><td class="alt2">{}</td></tr></table>',
        "<div>Originally Posted by <strong>ann</strong></div><div><i>{}</i></div>",
        "<fieldset><legend>引用</legend><div>{}</div></fieldset>",
        *["ann wrote:\n{}", "-----Original Message-----\n{}", "//@ann:{}"],
        "【 在 ann 的大作中提到: 】\n: {}",
    ],
)
def test_a_quotation_that_only_its_marks_or_its_heading_show_is_held(engine, template):
    verdicts = engine.judge([Message(template.format(f"{SPAM} {SPAM}"))])
    assert verdicts.scores[0] > 0.98
    assert (ACTIONS[verdicts.actions[0]], verdicts.causes[0]) == ("review", Cause("quotation"))
    assert (
        verdict(engine, f"{SPAM} {SPAM}\n{template.format('for you and the train')}")[0] == "block"
    )


def test_a_quoted_word_and_an_apostrophe_quote_nothing(engine):
    for text in (" ".join(f'"{word}"' for word in SPAM.split()), f"you're {SPAM} winners' prize"):
        assert verdict(engine, text)[0] == "block"


def test_one_link_holds_a_post_and_only_its_words_block_it(engine):
    for fields in ({"text": LINK}, {"text": f"for lunch {LINK}"}, {"text": "", "title": LINK}):
        assert score(engine, **fields) > 0.98
        assert verdict(engine, **fields)[0] == "review"
    assert verdict(engine, f"{SPAM} {LINK}")[0] == "block"


@pytest.mark.parametrize("template", ["> {}\n> casino bonus", "```\n{} casino bonus\n```"])
def test_a_clean_label_on_a_reply_does_not_teach_that_its_quotation_is_clean(engine, template):
    before, rng = score(engine, "casino bonus"), random.Random(1)
    for _ in range(40):
        label(engine, "ham", f"{template.format(sentence('spam', rng))}\n\n{sentence('ham', rng)}")
    assert score(engine, "casino bonus") == pytest.approx(before, abs=0.01)


def test_plain_spam_in_a_thread_does_not_make_its_title_suspect(engine):
    rng, title = random.Random(1), "Photographs from our autumn walk"
    before = score(engine, "", title=title)
    for _ in range(5):
        label(engine, "spam", sentence("spam", rng), title=title)
    assert score(engine, "", title=title) == pytest.approx(before, abs=0.05)


def test_clean_labels_free_a_suspicious_nickname(engine):
    rng, name = random.Random(1), "Jackpot Winner"
    assert verdict(engine, CLEAN, author_name=name)[0] != "allow"
    for _ in range(10):
        label(engine, "ham", sentence("ham", rng), author_name=name)
    assert verdict(engine, CLEAN, author_name=name)[0] == "allow"
    assert verdict(engine, SPAM)[0] == "block"


def test_clean_labels_stop_logs_from_being_held(engine):
    def with_log(text, number):
        return f"{text}\n```\nGET {LINK}{number} urgent\nretry {number}: claim failed\n```"

    rng = random.Random(1)
    assert verdict(engine, with_log("the train", 0))[0] == "review"
    for number in range(1, 20):
        label(engine, "ham", with_log(sentence("ham", rng), number))
    assert verdict(engine, with_log("the train", 0))[0] == "allow"


@pytest.mark.parametrize(
    "extra",
    [
        lambda text: {"text": text, "author_name": "Cheap Replica Watches"},
        lambda text: {"text": text, "title": "Cheap replica watches"},
        lambda text: {"text": text, "author_url": "https://watches.example/"},
        lambda text: {"text": f"{text} ![](https://watches.example/a.png)"},
    ],
)
def test_labels_make_a_byline_or_an_image_evidence(engine, extra):
    rng = random.Random(1)
    assert verdict(engine, **extra("the train for you"))[0] == "allow"
    for _ in range(15):
        label(engine, "spam", **extra(sentence("ham", rng)))
        for _ in range(3):
            label(engine, "ham", sentence("ham", rng))
    assert verdict(engine, **extra("the train for you"))[0] != "allow"
    assert verdict(engine, "the train for you")[0] == "allow"


def test_labels_on_posts_are_subtracted_exactly(engine):
    model = engine.classifier
    tables = [*model.model.tables, *model.copies.tables]
    before = [[table.page(number) for number in range(0, 1024, 8)] for table in tables]
    messages = [
        Message(f"> {SPAM}\n\n{CLEAN} ![a cat](//a.cn/b)", {"n": 1}, author_name="ann"),
        Message(f"> {SPAM}", author_url=LINK),
        Message(title=SPAM),
        Message(f"{CLEAN} <!-- casino -->", title="the train", author_name="urgent winner"),
    ]
    examples = [Example(message, name) for message in messages for name in ("ham", "spam")]
    contributions = model.learn(examples)
    for example, contribution in zip(examples, contributions, strict=True):
        model.add([example], [contribution], -1)
    assert [[table.page(number) for number in range(0, 1024, 8)] for table in tables] == before


def test_a_post_is_judged_alike_in_any_company(engine):
    messages = [
        Message(CLEAN, title=SPAM),
        Message(SPAM),
        Message(f"> {SPAM}\n\nok", author_name="ann"),
        Message(f"{LINK} <!-- {CLEAN} -->", author_url=LINK),
    ]
    together, apart = engine.judge(messages), [engine.judge([message]) for message in messages]
    assert np.allclose(together.scores, [alone.scores[0] for alone in apart])
    assert together.actions.tolist() == [alone.actions[0] for alone in apart]


def test_a_clean_text_does_not_carry_a_spam_byline_in_as_its_copy(engine):
    label(engine, "ham", CLEAN, author_name="ann")
    for name in ("ann", "bo", ""):
        assert verdict(engine, CLEAN, author_name=name) == ("allow", "copy")
    for field in ("title", "author_name"):
        assert verdict(engine, CLEAN, **{field: SPAM}) == ("block", "model")


def test_a_nickname_does_not_hide_a_spam_copy(engine):
    label(engine, "spam", CLEAN)
    assert verdict(engine, CLEAN, author_name="bo") == ("block", "copy")


def test_a_text_that_may_have_been_labelled_for_its_byline_is_held_and_not_blocked(engine):
    label(engine, "spam", CLEAN, author_name=SPAM)
    assert verdict(engine, CLEAN, author_name=SPAM) == ("block", "copy")
    assert verdict(engine, CLEAN, author_name="bo") == verdict(engine, CLEAN) == ("review", "copy")


def test_near_copies_come_from_the_displayed_words_and_not_from_shared_markup(engine):
    frame = '<div class="comment-body markdown-content"><p style="margin-bottom:0">{}</p></div>'
    offer = "genuine replica watches shipped overnight to your door"
    label(engine, "spam", frame.format(offer), title="Welcome to our gardening club")
    others = [
        Message(frame.format("see you there"), title="Welcome to our gardening club"),
        Message(f"**{offer}**!"),
        Message("hello", title=offer),
    ]
    classifier = engine.classifier
    assert classifier.copies.match(classifier.read(others)).near.tolist() == [False, True, True]


def test_a_verdict_names_the_rule_copy_or_safeguard_that_set_it(engine):
    rules = Rule("review", words=("pills", "watches")), Rule("block", domains=("evil.test",))
    engine.configure(Settings(rules=rules))
    label(engine, "spam", CLEAN)
    texts = "the train", "W4TCHES", "a.evil.test", CLEAN, f"> {SPAM}", LINK
    verdicts = engine.judge([Message(text) for text in texts])
    assert verdicts.causes == {
        1: Cause("rule", 1, "watches"),
        2: Cause("rule", 2, "a.evil.test"),
        3: Cause("exact_copy", label="spam"),
        4: Cause("quotation"),
        5: Cause("link"),
    }
    assert verdicts.select([0, 4]).causes == {1: Cause("quotation")}


def test_any_post_gets_a_finite_score_and_evidence_in_its_own_characters(engine):
    rng = random.Random(2)
    pieces = [
        *["<p>", "</a>", "<a href='//a.cn/中'>", "<img alt='casino' src=", "<!--", ">", "[quote]"],
        *["[/quote]", "[", "](", ")", "![", "**", "`", "\n", " ", "&#", "99;", "@", "\u202e", "ﬁ"],
        *["prize", "w1n", "点", " dot ", "a.com", "http://", "\x00", "%00"],
    ]
    engine.configure(Settings(rules=(Rule("block", domains=("a.cn",), words=("win", "ﬁ点")),)))
    for _ in range(300):
        fields = rng.sample(["text", *BYLINE], rng.randint(1, 4))
        message = Message(**{f: "".join(rng.choices(pieces, k=rng.randint(1, 12))) for f in fields})
        assert np.isfinite(engine.judge([message]).probs).all()
        for piece in engine.explain([message])[0]:
            assert not piece.span or getattr(message, piece.field)[slice(*piece.span)] == piece.text
        engine.classifier.learn([Example(message, rng.choice(["ham", "spam"]))])
