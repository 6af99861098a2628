"""Find the tags of HTML and BBCode, and say what each does to the display.

An HTML parser would build a tree that nobody needs, in quadratic time where tags nest deeply, and
would forget where its text came from. No pattern here reads into another tag's attributes.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

type Span = tuple[int, int]

# Effects. REPLACE shows the tag's value, which is most often nothing. HIDE covers words that
# readers may not see. CLOSE_QUOTE also closes code. A link's or image's value is its address,
# and that of a quotation or code is its tag's name.
REPLACE, BREAK, HIDE, IMAGE, MENTION = range(5)
OPEN_QUOTE, OPEN_CODE, CLOSE_QUOTE, OPEN_LINK, CLOSE_LINK = range(5, 10)


class Tag(msgspec.Struct, gc=False):
    """Characters of the source that are not displayed as they stand. Tags may overlap."""

    start: int
    end: int
    effect: int
    value: str = ""


def _effects(names: str, *opening_and_closing: int) -> dict[str, tuple[int, ...]]:
    return dict.fromkeys(names.split(), opening_and_closing)


_QUOTING = (OPEN_QUOTE, OPEN_CODE, CLOSE_QUOTE)
_INLINE = (REPLACE, REPLACE)
_EFFECTS = (
    _effects(
        "abbr b bdi bdo big cite color del em font i input ins mark o:p path s size small source "
        "span spoiler strike strong sub sup time u wbr",
        *_INLINE,
    )
    | _effects(
        "* article aside body br caption center dd details div dl dt figcaption figure footer h1 "
        "h2 h3 h4 h5 h6 head header hr html li list meta ol p section summary table tbody td th "
        "thead title tr ul",
        BREAK,
        BREAK,
    )
    | _effects(
        "blockquote q quote",
        OPEN_QUOTE,
        CLOSE_QUOTE,
    )
    | _effects("code icode kbd php pre samp script style tt", OPEN_CODE, CLOSE_QUOTE)
    | _effects("a email iframe url", OPEN_LINK, CLOSE_LINK)
    | _effects("audio img video", IMAGE, REPLACE)
)

# Any other word without a value makes a "tag" prose, as in <a free prize>.
_FLAG = (
    "(?:allowfullscreen|alt|async|autoplay|checked|contenteditable|controls|disabled|download"
    r"|hidden|itemscope|loop|muted|open|playsinline|(?:data|v)-[\w-]++)"
)
_NO_TAG = rf"<(?![a-z][\w:-]*+\s++(?:[\w:-]++\s*+=|{_FLAG}))"
_VALUE = rf"""(?:"(?:[^"<]++|{_NO_TAG})*+"|'(?:[^'<]++|{_NO_TAG})*+'|[^\s<>"']++)"""
_HTML = re.compile(
    rf"""<(?:
        span\s[^<>]{{0,200}}?mention[^<>]{{0,200}}+>(?P<mention>[^<>]{{1,40}}+)</span>
      | (?P<closing>/?)(?P<name>[a-z][\w:-]*+)
        (?P<attributes>(?:\s++(?:[\w:-]++\s*+=\s*+{_VALUE}|{_FLAG}))*+)\s*+/?>
      | (?P<broken_quote>blockquote)[\s/]
      | !--(?P<comment>.*?)(?:-->|\Z) | !\[(?:if\ !\w{{1,24}}|endif)\]>
      | (?P<chat>[@\#][!&]?[A-Z0-9]{{1,24}}>|a?:\w{{1,32}}:[0-9]{{1,24}}>)
      | !doctype\ html(?:\ public\ "[^"<]{{0,60}}+"(?:\s++"http://www\.w3\.org/[\w/.-]*+")?)?>
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([\w:-]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S++))?""")
_CONTAINERS = {"aside", "div", "figure", "p", "section", "span", "table", "td"}
_IS_FROM_WORD = re.compile(r"\[(?:if |endif)|(?:Start|End)Fragment|\s*+/\* \w++ Definitions").match
_IN_WORD_COMMENT = re.compile(  # its conditions, settings and styles, and whatever else is there
    r"""
      \[(?:if\ [^\[\]]{1,24}|endif)\]>? | <!\[endif\] | (?:Start|End)Fragment
    | </?(?:[a-z]:|xml|style)[^<>]*+> (?:(?:[A-Za-z0-9.-]{1,32}+|[0-9.]++\ \w{1,2})(?=</))?
    | /\*\ \w++\ Definitions\ \*/ | (?:@|\w++[.:])[^{}<>\n]{1,80}+\s*+\{[^{}]*+\}
    | (?P<words>\S[^<\n]*+)
    """,
    re.VERBOSE,
)
_STYLING = {"class", "style", "rel", "srcset", "sizes", "face", "allow", "datetime", "d", "viewbox"}
_QUOTED_LINE = re.compile(  # Markdown's way, where a site has escaped it or put it among HTML
    r"(?:(?<![^\n])&gt;|(?:(?<=<p>)|(?<=<br>)|(?<=<br/>)|(?<=<br />)|(?<=</p>\n))(?:&gt;|>))"
    r"(?P<line>(?:[^\n<]|<(?!/?p\b|br\b))*+)"
)
_UID = r"(?::[mou](?=:))?(?::[a-z0-9]{5,8})?"  # phpBB stores one in each tag
_SOURCE = r"""
    (?:https?(?::|&\#58;)//|//|data:image/|[a-z0-9-]++(?:\.[a-z0-9-]++)++/)[^\s\[\]]*+
  | (?u:[\w./%-]{1,100})\.(?:png|jpe?g|gif|webp|avif|mp4)(?:\?[\w=&]*+)?
  | [\w-]{0,12}+ | [a-z0-9:/]{1,40}+  # an attachment's or a video's id
"""
_BBCODE = re.compile(
    rf"""\[(?:
        (?P<media>img|attach|attachimg|video|media|youtube){_UID}(?:[=\ ](?P<caption>[^\[\]]*+))?\]
        \s*+(?P<address>{_SOURCE})\s*+\[/(?P=media){_UID}\]
      | (?P<person>user|mention|member)(?:[=\ ][^\[\]]{{0,40}}+)?\]
        (?P<mention>[^\[\]]{{1,40}}+)\[/(?P=person)\]
      | (?P<closing>/?)(?P<name>[a-z][a-z0-9]*+|\*)(?:[=\ ](?P<option>[^\[\]\n]*?))?{_UID}\]
    )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# A size, a colour, or whom a quotation is from and in which post.
_BBCODE_SETTING = re.compile(
    r'(?:author=)?"?[\w#.%-]{0,24}"?(?: link=\S++)?(?:[,; ] ?(?:\w+[:=] ?)?(?:\d+|true))*+"?', re.A
)
_LONGEST_KEPT = 300
_CLOSED = re.compile(r"\[/([\w-]++)|</([\w:-]++)")


def html_tags(text: str) -> Iterator[Tag]:
    closed = None  # needed only for unknown names
    depths: dict[str, int] = {}  # of the containers that are open inside one of a quoting class
    for found in _HTML.finditer(text):
        mention, closing, name, attributes, broken_quote, comment, chat = found.groups()
        start, end = found.span()
        if broken_quote:  # its attributes are read as quoted words
            yield Tag(start, end, OPEN_QUOTE, "blockquote")
            continue
        if not name:
            yield Tag(start, end, MENTION if mention or chat else REPLACE)
            if mention or comment:
                yield from _hidden_words(text, *found.span("mention" if mention else "comment"))
            continue
        if (name := name.lower()) not in _EFFECTS:
            closed = _closed_names(text) if closed is None else closed
            if name not in closed:
                continue
            if not closing:
                yield Tag(*found.span("name"), HIDE)
        tag = Tag(start, end, _EFFECTS.get(name, _INLINE)[closing == "/"])
        read = _recent_attributes if len(attributes) < _LONGEST_KEPT else _read_attributes
        address, wordy, is_quotation = read(attributes) if attributes else ("", [], False)
        if name in depths:
            depths[name] += -1 if closing else 1
            if not depths[name]:
                tag.effect = CLOSE_QUOTE
                del depths[name]
        elif is_quotation and name in _CONTAINERS and not closing:
            tag.effect, depths[name] = OPEN_QUOTE, 1
        if tag.effect in _QUOTING:
            tag.value = name
        elif tag.effect in (OPEN_LINK, IMAGE):
            tag.value = address
        elif name == "bdo":
            tag.value = "\u202e" if "rtl" in attributes.lower() else "\u202c"
        for first, last in wordy:
            offset = found.start("attributes")
            yield Tag(offset + first, offset + last, HIDE)
        yield tag


def bbcode_tags(text: str) -> Iterator[Tag]:
    """Square brackets are common in prose, so a tag counts only if the text also closes one."""
    closed = _closed_names(text)
    if "list" in closed:
        closed.add("*")
    for found in _BBCODE.finditer(text):
        media, caption, address, person, _, closing, name, option = found.groups()
        start, end = found.span()
        if media:
            yield Tag(start, end, IMAGE, address)
            if caption:
                yield Tag(*found.span("caption"), HIDE)
        elif person:
            yield Tag(start, end, MENTION)
            yield Tag(*found.span("mention"), HIDE)
        elif (name := name.lower()) in closed:
            effect = _EFFECTS.get(name, _INLINE)[bool(closing)]
            if effect == OPEN_LINK:
                yield Tag(start, end, effect, (option or "").strip("\"'"))
                continue
            yield Tag(start, end, effect, name if effect in _QUOTING else "")
            if not (closing or name in _EFFECTS):
                yield Tag(*found.span("name"), HIDE)
            if option and not _BBCODE_SETTING.fullmatch(option):
                yield Tag(*found.span("option"), HIDE)


def quoted_lines(text: str) -> Iterator[Tag]:
    for found in _QUOTED_LINE.finditer(text):
        yield Tag(found.start(), found.start("line"), OPEN_QUOTE, ">")
        yield Tag(found.end(), found.end(), CLOSE_QUOTE, ">")


def _hidden_words(text: str, start: int, end: int) -> list[Tag]:
    if not _IS_FROM_WORD(text, start, end):
        return [Tag(start, end, HIDE)]
    pieces = _IN_WORD_COMMENT.finditer(text, start, end)
    return [Tag(*found.span(), HIDE) for found in pieces if found["words"]]


def _closed_names(text: str) -> set[str]:
    return {(bbcode or html).lower() for bbcode, html in _CLOSED.findall(text)}


def _read_attributes(attributes: str) -> tuple[str, list[Span], bool]:
    """A tag's address, the values that hold words, and whether its class is a quotation's."""
    address, wordy, is_quotation = "", [], False
    for found in _ATTRIBUTE.finditer(attributes):
        name, value = found[1].lower(), (found[2] or "").strip("\"'")
        if name in ("href", "src"):
            address = address or value  # a browser takes the first
            continue
        is_quotation |= name == "class" and "quote" in value.lower()
        is_wordy = name not in _STYLING and (" " in value or "&#" in value or not value.isascii())
        if is_wordy or name in ("alt", "title"):
            start = attributes.find(value, found.end(1))
            wordy.append((start, start + len(value)))
    return address, wordy, is_quotation


_recent_attributes = lru_cache(maxsize=1024)(_read_attributes)  # a site repeats its own
