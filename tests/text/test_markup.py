"""Markup is read as it is displayed, and hides nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb.events import MAX_TEXT_BYTES, Message
from streamnb.text.batch import Batch
from streamnb.text.escapes import decode, origins
from streamnb.text.hints import find_hints
from streamnb.text.markup import IMAGE, MENTION, PROFILE, display

FRAGMENTS = [
    *["<p>", "</p>", "<b>", "<br>", "<a href='//a.cn'>", "</a>", "<img alt='x y'>", "<!--", "-->"],
    *["<blockquote>", "</blockquote>", "<x-y>", "</x-y>", "[quote]", "[/quote]", "[url=", "[/url]"],
    *["[img]", "[/img]", "[", "]", "](", ")", "![", "]: ", "**", "_", "`", "```", "\\", "|", "- "],
    *["*", "~~", "# ", "1. ", "+ ", "=", "\t", "&gt;"],
    *["> ", "\n", "\n\n", "\r", " ", "    ", "&amp;", "&#x4e2d;", "&#1;", "@", "a", "中", "\ud800"],
]
markup = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def post(text, **byline):
    return Batch([Message(text, **byline)]).post(0)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("<p>one <B>two</B></p>\n  <p>three<br/>four</p>", "one two\nthree\nfour"),
        ('<div class="a b" style="color: red" hidden>fr<i></i>ee</div>', "free"),
        ("T&amp;Cs &#20013;&#x6587; &lt;b&gt; R&D", "T&Cs 中文 <b> R&D"),
        ("# 你好\n\n**粗体** and _this_, 1\\. ~~no~~", "你好\n粗体 and this, 1. no"),
        ("- one\n- two", "one\ntwo"),
        ("[size=3][B]big[/b][/size] [list][*]one[*]two[/list]", "big \none\ntwo"),
        ('<a href="http://a&#46;cn/?x=1&copy=2">more</a>', "more http://a.cn/?x=1&copy=2"),
        ("[more](http://a\\.cn)", "more http://a.cn"),
        ("[more][1]\n\n[1]: http://%61.cn", "more http://a.cn"),
        ("[url=http://a.cn]more[/url]", "more http://a.cn"),
        ("[url]http://a.cn[/url] <http://b.cn>", "http://a.cn http://b.cn"),
        ('<a href="https://www.a.cn/long/path">a.cn/lo…</a>', "a.cn/lo…"),
        ('a <img src="https://a.cn/b.png" alt="https://a.cn/b.png">', "a"),
        ('<a href="/threads/12">more</a>', "more"),
    ],
)
def test_the_body_is_what_is_displayed(source, shown):
    assert (post(source).body.text, post(source).asides) == (shown, [])


@pytest.mark.parametrize(
    "text",
    [
        "i <3 this, and 1 < 2 > 0 [really]",
        "<a free prize> or <URGENT! call now> <name>",
        "2*3*4 = snake_case_name, don`t you`re",
        "two\n\nparagraphs & a mail to a@b.cn",
    ],
)
def test_prose_that_resembles_markup_is_left_alone(text):
    assert display(text) is None


def test_markup_can_be_turned_off():
    assert Batch([Message("<p>a &amp; b</p>")], markup=False).bodies == ["<p>a &amp; b</p>"]


@pytest.mark.parametrize(
    ("source", "mark"),
    [
        ('hi <img src="https://IMG.example/a.png" width=5>', (IMAGE, "img.example")),
        ("hi ![](//img.example/a_b_c.png)", (IMAGE, "img.example")),
        ("hi [img=9x9]https://img.example/a.png[/img]", (IMAGE, "img.example")),
        (
            'hi <a href="//img.example/a.jpg"><img src="//img.example/s"></a>',
            (IMAGE, "img.example"),
        ),
        ("hi ![](/uploads/a.png)", (IMAGE, "")),
        ('<a href="https://m.example/@sam">@<span>sam</span></a> hi', (MENTION, "m.example")),
        ('<span class="mention">@sam</span> hi', (MENTION, "")),
        ("[user=7]sam[/user] hi", (MENTION, "")),
        ("<@U024BE7LH> hi", (MENTION, "")),
        ("@sam @小明 hi", (MENTION, "")),
    ],
)
def test_an_image_or_a_mention_is_a_mark_and_no_link(source, mark):
    assert (post(source).body.text, post(source).marks) == ("hi", [mark])


def test_a_profile_link_is_a_mark_with_the_host_that_a_browser_would_visit():
    for url in ("https://a.cn@WWW.%62.cn:80/x", "b.cn/x"):
        assert post("hi", author_url=url).marks == [(PROFILE, "b.cn")]


@pytest.mark.parametrize(
    "source",
    [
        "> said\n\nmine",
        "<blockquote><blockquote></blockquote><p>said</p></blockquote>mine",
        '[quote="ann, post:3, topic:77"]said[/quote]mine',
        "mine\n```\nsaid\n```",
        "mine\n\n    said",
        "mine `said`",
        "mine<pre><code>said</code></pre>",
        "mine [code]said[/code]",
    ],
)
def test_quotations_and_code_are_kept_apart(source):
    parts = post(source).parts
    assert [(part.text, part.is_quoted) for part in parts] == [("mine", False), ("said", True)]


@pytest.mark.parametrize("words", ["win cash now", "代开发票"])
@pytest.mark.parametrize(
    "template",
    [
        *["<{}>", "<b {}>", "<!-- {} -->", "<!-- {}", "<script>{}</script>", '<p data-x="{}">'],
        *['<img src=a alt="{}">', '<img src="{}">', '<a title="{}">a</a>', '<x y="{}"></x>'],
        *["![{}](a)", '[a](b "{}")', "[a](<{}>)", "```{}\n```", '[a]: b "{}"', "[{}]: a"],
        *["|a|\n|-|\n|b|{}|", "[{}]", "[img]{}[/img]", "[quote={}]a[/quote]", "[user]{}[/user]"],
        *["[url={}]a[/url]", "[img alt={}]a.png[/img]", "![a [{}](b)](c)"],
    ],
)
def test_markup_hides_nothing(template, words):
    assert any(words in part.text for part in post("ok\n\n" + template.format(words)).parts)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(markup)
def test_every_displayed_character_points_into_the_source(source):
    batch = Batch([Message(source)])
    assert display(source, find_hints([source]).get(0, 0)) == display(source), "hints miss nothing"
    for part in batch.post(0).parts:
        if part.pieces:
            spans = origins(source, part.pieces)
            assert len(spans) >= len(part.text)
            assert all(0 <= start <= end <= len(source) for start, end in spans)
            for char, (start, end) in zip(part.text, spans, strict=False):
                assert char in decode(source[start:end]) or char not in "a中"


@pytest.mark.parametrize(
    "unit", ["<div>", "<a b='", "<!--", "[", "[quote]", "> ", "*a ", "[a](", "![", "&#", "_a "]
)
def test_the_end_of_the_longest_broken_markup_is_read(unit):
    source = unit * (MAX_TEXT_BYTES // len(unit) - 20) + " [/b] last"
    assert any("last" in part.text for part in post(source).parts)


@pytest.mark.parametrize(
    "source",
    [
        '<blockquote><img src="/a.png" alt="win cash"></blockquote>scam?',
        "> ![win cash](/a.png)\n\nscam?",
        "scam?\n```\n<!-- win cash -->\n```",
        "scam?\n```\n</script>\nwin cash\n```",
        "&gt; win cash\n\nscam?",
        "<p>&gt; win cash</p><p>scam?</p>",
        "<p>scam?</p>\n> win cash",
        "<blockquote itemscope>win cash</blockquote>scam?",
        "[quote author=bob link=topic=12.msg34#msg34 date=1700000000]win cash[/quote]scam?",
        "scam? [icode]win cash[/icode]",
    ],
)
def test_nothing_inside_a_quotation_or_code_is_the_authors_own(source):
    parts = [(part.text.strip(), part.is_quoted) for part in post(source).parts]
    assert parts == [("scam?", False), ("win cash", True)]


@pytest.mark.parametrize("unit", ["<a b='", "<a "])
def test_the_longest_run_of_unclosed_tags_hides_nothing_from_rules(unit):
    source = unit * (MAX_TEXT_BYTES // len(unit) - 20) + " la<x>st"
    assert "last" in Batch([Message(source)]).running_texts[0]


def test_a_link_that_shows_another_address_is_one_link():
    body, hidden = post('see <a href="https://t.co/aB3">a.cn/2020/wor…</a>').parts
    assert (body.text.split(), hidden.text) == (["see", "https://t.co/aB3"], "a.cn/2020/wor…")


@pytest.mark.parametrize(
    "source",
    [
        "hi ![Screenshot 2024-01-15 at 10.32.11](/a.png)",
        "<!DOCTYPE html><html><body>hi</body></html>",
        "<:pepe:123456789012345678> hi",
        "[b:1a2b3c4d]hi[/b:1a2b3c4d]",
    ],
)
def test_what_a_program_wrote_around_a_post_is_not_its_text(source):
    assert [part.text for part in post(source).parts] == ["hi"]


@pytest.mark.parametrize(
    "template",
    [
        '<div class="quote">{}</div>',
        '<div class="gmail_quote"><div dir="ltr">bob wrote:</div><div class="quote"></div>{}</div>',
        '<aside class="quote no-group"><div class="title">{}</div></aside>',
        '<div class="bbcode_container"><div class="bbcode_quote"><div></div>{}</div></div>',
        "<table><tr><td class=quote>{}</td></tr></table>",
        '<div title="a<b c" class="ipsQuote">{}</div>',
        '<blockquote cite="a<b">{}</blockquote>',
        '<blockquote cite="<a b=c>">{}</blockquote>',
        "<blockquote expandable>{}</blockquote>",
    ],
)
def test_a_quotation_is_known_by_its_class_and_despite_its_attributes(template):
    body, quoted = post("a" + template.format("win cash") + "scam?").parts
    assert (body.text, quoted.is_quoted) == ("a\nscam?", True)
    assert "win cash" in quoted.text


@pytest.mark.parametrize("name", ["img", "video", "attach"])
@pytest.mark.parametrize("words", ["WIN_CASH_NOW_call_0800", "Win_£500,_see_a.cn/x", "代开发票"])
def test_what_is_no_address_between_media_tags_is_text(name, words):
    assert words in post(f"ok [{name}]{words}[/{name}]").body.text


WORD_SETTINGS = """<!--[if gte mso 9]><xml>
 <w:WordDocument><w:View>Normal</w:View><w:Spacing>7.8 磅</w:Spacing>
 <w:LsdException Locked="false" Name="heading 1"/></w:WordDocument>{}
</xml><![endif]--><!--[if gte mso 10]><style>
 /* Style Definitions */
 table.MsoNormalTable
\t{{mso-style-name:"Table Normal";
\tfont-size:10.0pt;}}
</style><![endif]-->"""


@pytest.mark.parametrize(
    "source",
    [
        WORD_SETTINGS.format("") + "<p class=MsoNormal>hi<o:p></o:p></p>",
        "<!--StartFragment--><![if !supportLists]>hi<![endif]><!--[endif]--><!--EndFragment-->",
        "hi [img:1a2b3c4d]https&#58;//img&#46;example/a&#46;png[/img:1a2b3c4d]",
        "[list:1a2b3c4d][*:1a2b3c4d]hi[/*:m:1a2b3c4d][/list:u:1a2b3c4d]",
        "[color=#FF0000:1a2b3c4d]hi[/color:1a2b3c4d]",
        "hi [attach]48213[/attach][media]dQw4w9_gXcQ[/media][img]uploads/2026/a_1.jpg[/img]",
    ],
)
def test_what_an_editor_or_a_forum_stores_with_a_post_is_not_its_text(source):
    assert [part.text for part in post(source).parts] == ["hi"]


@pytest.mark.parametrize("words", ["win cash now", "代开发票"])
@pytest.mark.parametrize("template", ["{}", "<w:View>{}</w:View>", "<{}>"])
def test_words_among_an_editors_settings_are_still_read(template, words):
    assert words in post("ok" + WORD_SETTINGS.format(template.format(words))).asides[0].text


def test_a_hashtag_is_its_word_unless_it_leads_to_something_else():
    tagged = post('hi <a href="https://m.example/tags/cats" rel="tag">#<span>Cats</span></a>')
    assert (tagged.body.text, tagged.marks) == ("hi #Cats", [(MENTION, "m.example")])
    assert "http://a.cn" in post('hi <a href="http://a.cn">#cats</a>').body.text


@pytest.mark.parametrize(
    ("source", "is_listing"),
    [
        ("got `win cash` from `bob`", False),
        ("got\n```\nwin cash\n```\nfrom `bob`", False),
        ("`run` says\n```\nerror 1\nerror 2\n```", True),
        ("says <pre><code>error 1</code><code>error 2</code>", True),
    ],
)
def test_only_code_of_several_lines_is_a_listing(source, is_listing):
    assert post(source).asides[0].is_listing == is_listing
