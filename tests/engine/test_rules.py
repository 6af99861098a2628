import doctest
import random

import pytest

from streamnb.config.rules import Rule
from streamnb.engine.rules import Rules
from streamnb.errors import InputError
from streamnb.events import ALLOW, BLOCK, MAX_TEXT_BYTES, REVIEW, Message
from streamnb.text import links
from streamnb.text.batch import Batch


def actions(rules, messages):
    return [(row, action) for row, action, _ in rules.match(Batch(messages))]


def applies(action, domain, text):
    return bool(list(Rules([Rule(action, domains=(domain,))]).match(Batch([Message(text)]))))


def test_the_first_rule_that_matches_sets_the_action():
    rules = Rules(
        [
            Rule("allow", authors=("staff",)),
            Rule("block", domains=("evil.test",)),
            Rule("review", attrs={"new": True}),
        ]
    )
    messages = [
        Message("beware of evil.test", author="staff"),
        Message("hello", author="Staff"),
        Message("visit evil.test", {"new": True}),
        Message("hello", {"new": True}),
    ]
    assert actions(rules, messages) == [(0, ALLOW), (2, BLOCK), (3, REVIEW)]
    assert list(Rules([]).match(Batch(messages))) == []


def test_a_rule_needs_all_of_its_conditions():
    attrs = {"room": "lobby", "posts": 0}
    rules = Rules([Rule("block", ("ann", "bo"), attrs, ("evil.test",))])
    messages = [
        Message("evil.test", attrs, author="cy"),
        Message("evil.test", {"room": "lobby"}, author="bo"),
        Message("evil.test", None, author="bo"),
        Message("good.test", attrs, author="bo"),
        Message("evil.test", attrs | {"extra": 1}, author="bo"),
    ]
    assert actions(rules, messages) == [(4, BLOCK)]


@pytest.mark.parametrize(("wanted", "rows"), [(True, [0]), (1, [1, 2]), ("1", [3]), (0, [5])])
def test_attributes_are_compared_as_json_values(wanted, rows):
    messages = [Message(attrs={"x": value}) for value in (True, 1, 1.0, "1", False, 0)]
    assert [
        row for row, *_ in Rules([Rule("block", attrs={"x": wanted})]).match(Batch(messages))
    ] == rows


@pytest.mark.parametrize(
    "text",
    [
        "example.com",
        "See https://example.com/docs/index.html?from=a.b#top, it helps.",
        "HTTP://WWW.EXAMPLE.COM:8080/a.html",
        "https://example.com./ or example.com.",
        "(https://example.com), _https://example.com_ and _example.com_",
        '<a href="https://example.com">docs</a> [docs](https://help.example.com/a)',
        "https://other.test:secret@example.com/",
        "write to first.last@example.com",
        "ｈｔｔｐｓ：／／ｅｘａｍｐｌｅ．ｃｏｍ",
        "ⓔxample。com",
        "https://exam\u00adple.com",
        "请访问example.com了解详情。OK",
        "详情见https://example.com。谢谢大家",
        "详情见https://example.com，价格3.5元",
        "https://example.com，https://help.example.com",
        "example.com has it for 3.50, e.g. in the U.S. store...really",
    ],
)
def test_a_link_to_the_domain_is_allowed_or_blocked_as_the_rule_says(text):
    assert applies("allow", "example.com", text)
    assert applies("block", "example.com", text)


@pytest.mark.parametrize(
    "text",
    [
        "no link at all",
        "https://\u0435xample.com",
        "example.c\u043em",
        "https://xn--xample-2of.com",
        "notexample.com",
        "not-example.com",
        "not－example.com",
        "a\u0338example.com",
        "not\u200bexample.com",
        "example.community",
        "example.com.evil.test",
        "example.com\u200b.evil.test",
        "example.com-login.test",
        "example.com@evil.test",
        "https://example.com@evil.test",
        "https://example.com:443@evil.test",
        "https://evil.test/example.com",
        "https://evil.test?example.com",
        "https://evil.test#@example.com",
    ],
)
def test_another_host_is_neither_allowed_nor_blocked(text):
    assert not applies("allow", "example.com", text)
    assert not applies("block", "example.com", text)


@pytest.mark.parametrize(
    "text",
    [
        "exam\u200dple.com",
        "https://example\u200c.com",
        "\u202eexample.com",
        "https://假example.com",
        "https://💰example.com",
        "https://example.com邪恶.test",
        "example.com.邪恶.中国",
        "https://example.com。邪恶。中\u200b国",
        "example.com。evil。test",
        "https://example.com.™",
        "https://example.com!.test",
        'https://example.com".test',
        "https://example.com%2Eevil%2Etest",
        "https://example.com／@3221225985",
        "https://example.com\\@evil.test",
        "https://evil.test\\@example.com",
        "https://example.com" + "\u00ad" * 2000 + ".evil.test",
        "example.com http://[2001:db8::1]/",
        "example.com http://intranet/",
        "example.com app://join",
        "https://example.com,http://3221225985",
    ],
)
def test_a_link_that_may_lead_elsewhere_is_not_allowed(text):
    assert not applies("allow", "example.com", text)


@pytest.mark.parametrize(
    "text",
    [
        "example.com and evil.test",
        "[example.com](https://evil.test)",
        "[a](https://example.com/a)[b](//evil.test)",
        "https://example.com/a,evil.test",
        "https://example.com/go?to=https://evil.test",
        "去过example.com？evil.test更好",
        "https://example.com/a请看evil.test",
        "http://evil.test，联系bo@example.com",
        "example.com 1.5/evil.test",
        "example.com evil.test@bo",
        "example.com evil.test。Thanks",
        "example.com evil.test.手机也能看",
        "example.com http:\\\\evil.test\\a",
        "example.com https:evil.test",
        "example.com http://%65vil%2etest",
        "example.com e\u200dvil\u200b.\u2060test",
        "example.com ev" + "\u00ad" * 2000 + "il.test",
        "example.com 𝐞𝐯𝐢𝐥｡𝐭𝐞𝐬𝐭",
    ],
)
def test_one_bad_link_blocks_and_is_not_carried_in_by_a_good_one(text):
    assert applies("block", "evil.test", text)
    assert applies("review", "evil.test", text)
    assert not applies("allow", "example.com", text)


@pytest.mark.parametrize(
    ("domain", "text"),
    [
        ("Bücher.Example.", "xn--bcher-kva.example"),
        ("xn--bcher-kva.example", "bu\u0308cher.example"),
        ("例子.中国", "请看https://例子。中国了解详情"),
        ("例子.中国", "www.xn--fsqu00a.xn--fiqs8s"),
        ("test", "any.thing.test"),
        ("192.0.2.1", "打开192.0.2.1:8080/a.html"),
        ("192.0.2.1", "http://3221225985/"),
        ("192.0.2.1", "http://0xC0.0.01001"),
        ("[2001:db8::1]", "http://[2001:DB8:0:0::1]:80/"),
    ],
)
def test_every_spelling_of_a_host_is_the_same_host(domain, text):
    assert applies("allow", domain, text)
    assert applies("block", domain, text)


def test_a_chinese_domain_is_blocked_in_the_middle_of_a_sentence():
    assert applies("block", "例子.test", "请访问例子.test了解详情")
    assert not applies("block", "例子.test", "请访问样子.test了解详情")


def test_a_subdomain_does_not_cover_its_parent():
    assert not applies("block", "ads.example.com", "example.com and www.example.com")


@pytest.mark.parametrize(
    "domain",
    [
        "https://example.com",
        "example.com/a",
        "example.com:80",
        "[::1]:80",
        "bo@example.com",
        "*.example.com",
        ".example.com",
        "example..com",
        "a.test, b.test",
        "192.0.2.999",
        "a" * 64 + ".test",
        ".",
    ],
)
def test_a_bad_domain_is_named(domain):
    with pytest.raises(InputError) as raised:
        Rules([Rule("block", domains=("example.com", domain))])
    assert repr(domain) in str(raised.value)


@pytest.mark.parametrize("filler", ["a", "1.", "a.bc。", "字", "http:", "://", "\u0301\u0316"])
def test_a_link_is_found_at_the_end_of_the_longest_text(filler):
    padding = filler * (MAX_TEXT_BYTES // len(filler.encode()) - 30)
    assert applies("block", "evil.test", f"http://{padding} evil.test")


def test_the_examples_in_docstrings_are_true():
    failed, attempted = doctest.testmod(links)
    assert attempted
    assert not failed


def matches(rule, message):
    return bool(list(Rules([rule]).match(Batch([message]))))


@pytest.mark.parametrize(
    "message",
    [
        Message('<a href="http://evil&#46;test/x">more</a>'),
        Message("[more](http://evil\\.test/x)"),
        Message("evil<b>.</b>te<!-- -->st"),
        Message("![](//evil&period;test/a.png)"),
        Message("evil[.]test"),
        Message("www DOT evil (dot) test"),
        Message("请看evil点test"),
        Message("\u202etset.live"),
        Message("hello", title="evil dot test"),
        Message("hello", author_name="evil.test"),
        Message("hello", author_url="https://evil.test/me"),
    ],
)
def test_a_host_that_readers_make_out_can_block_and_never_allows(message):
    assert matches(Rule("block", domains=("evil.test",)), message)
    assert not matches(Rule("allow", domains=("evil.test",)), message)
    message.text = f"https://example.com {message.text}"
    assert not matches(Rule("allow", domains=("example.com",)), message)


WORDS = Rule(
    "block", words=("casino", "Buy Now", "therapist", "代开发票", "六合彩", "c++", "🍆", "18")
)


@pytest.mark.parametrize(
    "text",
    [
        *[
            "CASINO!",
            "a ｃａѕíｎｏ",
            "go c a s i n o s",
            "cas*ino",
            "c4s1n0",
            "casino888",
            "去casino玩",
        ],
        *["buy\n  now", "buy-now", "b u y n o w", "\u202eonisac", "ca<b>si</b>no", "&#99;asino"],
        *[
            "> casino\n\nno",
            "![casino](a.png)",
            "可代開發票",
            "代.开 发★票",
            "买3六合彩",
            "in c++11",
        ],
        *["a🍆b", "over 18s"],
    ],
)
def test_a_word_is_found_through_disguises(text):
    assert matches(WORDS, Message(text))


@pytest.mark.parametrize(
    "text",
    [
        *[
            "casinos",
            "precasino",
            "buy nowhere",
            "buynow",
            "the rapist",
            "现代，开发票据",
            "带开发票",
        ],
        *["c and c+", "2018", "ib", '<p class="casino">a</p>', ""],
    ],
)
def test_other_words_are_not_taken_for_it(text):
    assert not matches(WORDS, Message(text))


@pytest.mark.parametrize("field", ["title", "author_name", "author_url"])
def test_a_word_is_found_in_a_byline(field):
    messages = [Message("hi", **{field: value}) for value in ("my-shop.cn", "my-casino.cn")]
    assert actions(Rules([WORDS]), messages) == [(1, BLOCK)]


def test_thousands_of_words_from_a_file_match_as_a_set_of_words_would(tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdeilo", k=rng.randint(4, 7))) for _ in range(16_000)]
    banned, path = set(words[:10_000]), tmp_path / "banned.txt"
    path.write_text("\n".join(banned), "utf-8-sig")
    texts = [words[i : i + 3] for i in range(9_700, 16_000, 3)]
    found = Rules([Rule("review", word_files=(str(path),))]).match(
        Batch([Message(" ".join(text)) for text in texts])
    )
    assert [row for row, *_ in found] == [row for row, t in enumerate(texts) if banned & set(t)]


def test_an_empty_word_file_matches_nothing_and_a_missing_one_is_named(tmp_path):
    path = tmp_path / "banned.txt"
    rule = Rule("block", word_files=(str(path),))
    with pytest.raises(InputError, match=r"banned\.txt"):
        Rules([rule])
    path.touch()
    assert not matches(rule, Message("hello"))


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/&#9;/2130706433">x</a>',
        '<a x href="//2130706433">x</a>',
        '<a/href="//evil%2etest">x',
        '<a href="http://example.com&#10;@2130706433">x</a>',
        '<img srcset="//evil&#46;test/a">',
    ],
)
def test_a_trusted_link_carries_in_no_other_that_a_browser_would_follow(link):
    assert not applies("allow", "example.com", f"https://example.com/a {link}")


@pytest.mark.parametrize("gap", ["\n", "\t", "&#10;"])
def test_what_a_browser_drops_from_an_address_hides_no_host(gap):
    assert applies("block", "evil.test", f'<a href="http://ev{gap}il.test">x</a>')


def test_a_short_word_is_not_found_by_chance_in_a_hash_or_an_id():
    rule = Rule("block", words=("ass", "sex"))
    for text in ("commit 3a55e1f", "https://youtu.be/x3Sex9_Qw"):
        assert not matches(rule, Message(text))
    assert matches(rule, Message("sex888 here"))


@pytest.mark.parametrize("text", ["evil&nbsp;dot&nbsp;test", "evil\u200b[.]test"])
def test_other_spaces_hide_no_spelled_host(text):
    assert applies("block", "evil.test", text)


@pytest.mark.parametrize(
    "split",
    [
        *["`{}`", "<tt>{}</tt>", "[icode]{}[/icode]", "<span class=quote>{}</span>"],
        *['<a href="http://a.cn">{}</a>', "[{}](http://a.cn)", "[url=http://a.cn]{}[/url]"],
    ],
)
def test_code_or_a_link_inside_a_word_or_a_host_hides_neither(split):
    rule = Rule("block", words=("casino", "代开发票"))
    assert matches(rule, Message(f"cas{split.format('i')}no"))
    assert matches(rule, Message(f"代{split.format('开')}发票"))
    assert applies("block", "evil.test", f"ev{split.format('i')}l.test")
    assert not matches(rule, Message(f"{split.format('cas')} {split.format('ino')}"))


@pytest.mark.parametrize(
    "tag",
    [
        *["<x>", "</x>", "<X-y/>", "<x free prize>", "<b oops>", '<x a=">" b>', "<x<y>"],
        *["<?x>", "<!x>", "</ >", "<x><b></b><y>", "<x\n>"],
    ],
)
def test_a_stray_tag_inside_a_word_or_a_host_hides_neither(tag):
    rule = Rule("block", words=("casino", "代开发票"))
    for template in ("{}", "<p>{}</p>", "> {}"):
        assert matches(rule, Message(template.format(f"cas{tag}ino")))
    assert matches(rule, Message(f"代{tag}开发票"))
    assert applies("block", "evil.test", f"ev{tag}il.test")
    assert not matches(rule, Message(f"cas{tag} ino"))


def test_what_only_resembles_a_tag_neither_hides_nor_makes_a_word():
    rule = Rule("block", words=("casino", "free money"))
    for text in ("if a<b then cas<x>ino", "a<b cas`i`no c>d", "<the casino>"):
        assert matches(rule, Message(text))
    for text in ("cas&lt;x&gt;ino", "cas<p oops>ino", "cas<3>ino", "money <x> is free"):
        assert not matches(rule, Message(text))


def test_a_models_number_is_no_disguise():
    rule = Rule("block", words=("ass", "asses", "casino", "sex"))
    for text in ("Galaxy A55", "flight A5535", "53X"):
        assert not matches(rule, Message(text))
    for text in ("4ss", "s3x", "c451n0"):
        assert matches(rule, Message(text))


def test_a_phrase_crosses_a_stop_only_where_it_has_one():
    rule = Rule("block", words=("free money", "dr. evil"))
    for text in ("It is free. Money is not", "free? Money", "(free.)\nMoney", "free。money"):
        assert not matches(rule, Message(text))
    for text in ("free.money", 'free "money"', "free - money", "Dr. Evil", "dr evil"):
        assert matches(rule, Message(text))
