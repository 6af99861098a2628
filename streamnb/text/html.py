"""Find the tags of HTML.

An HTML parser would build a tree that nobody needs, in quadratic time where tags nest deeply, and
would forget where its text came from. No pattern here reads into another tag's attributes.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from streamnb.text.tags import (
    CLOSE_QUOTE,
    EFFECTS,
    HIDE,
    IMAGE,
    INLINE,
    MENTION,
    OPEN_LINK,
    OPEN_QUOTE,
    QUOTING,
    REPLACE,
    Span,
    Tag,
    closed_names,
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
      | (?P<element>/?[a-z][\w:-]*+(?:\s++(?:[\w:-]++\s*+=\s*+{_VALUE}|{_FLAG}))*+)\s*+/?>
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
_LONGEST_KEPT = 300


def html_tags(text: str) -> list[Tag]:
    tags: list[Tag] = []
    closed = None  # needed only for unknown names
    depths: dict[str, int] = {}  # of the containers that are open inside one of a quoting class
    for found in _HTML.finditer(text):
        if not (element := found["element"]):
            tags += _other_tags(text, found)
            continue
        start, end = found.span()
        read = _recent_element if end - start < _LONGEST_KEPT else _read_element
        name, effect, value, hidden, opens_quotation = read(element)
        if name not in EFFECTS:
            closed = closed_names(text) if closed is None else closed
            if name not in closed:
                continue
        if name in depths:
            depths[name] += -1 if element[0] == "/" else 1
            if not depths[name]:
                effect, value = CLOSE_QUOTE, name
                del depths[name]
        elif opens_quotation:
            effect, value, depths[name] = OPEN_QUOTE, name, 1
        tags.append(Tag(start, end, effect, value))
        for first, last in hidden:
            tags.append(Tag(start + 1 + first, start + 1 + last, HIDE))
    return tags


def _other_tags(text: str, found: re.Match[str]) -> Iterator[Tag]:
    kind = found.lastgroup
    if kind == "broken_quote":  # its attributes are read as quoted words
        yield Tag(*found.span(), OPEN_QUOTE, "blockquote")
        return
    yield Tag(*found.span(), MENTION if kind in ("mention", "chat") else REPLACE)
    if kind in ("mention", "comment") and found[kind]:
        yield from _hidden_words(text, *found.span(kind))


def _hidden_words(text: str, start: int, end: int) -> list[Tag]:
    if not _IS_FROM_WORD(text, start, end):
        return [Tag(start, end, HIDE)]
    pieces = _IN_WORD_COMMENT.finditer(text, start, end)
    return [Tag(*found.span(), HIDE) for found in pieces if found["words"]]


def _read_element(element: str) -> tuple[str, int, str, list[Span], bool]:
    """Its name, effect and value, the words in it, and whether its class opens a quotation."""
    is_closing = element[0] == "/"
    name = element.split(maxsplit=1)[0][is_closing:].lower()
    address, hidden, is_quotation = _read_attributes(element, is_closing + len(name))
    if not (is_closing or name in EFFECTS):
        hidden.append((0, len(name)))
    effect = EFFECTS.get(name, INLINE)[is_closing]
    value = name if effect in QUOTING else address if effect in (OPEN_LINK, IMAGE) else ""
    if name == "bdo":
        value = "\u202e" if "rtl" in element.lower() else "\u202c"
    return name, effect, value, hidden, is_quotation and name in _CONTAINERS and not is_closing


_recent_element = lru_cache(maxsize=1024)(_read_element)  # a site repeats its own


def _read_attributes(element: str, after_name: int) -> tuple[str, list[Span], bool]:
    """A tag's address, the values that hold words, and whether its class is a quotation's."""
    address, wordy, is_quotation = "", [], False
    for found in _ATTRIBUTE.finditer(element, after_name):
        name, value = found[1].lower(), (found[2] or "").strip("\"'")
        if name in ("href", "src"):
            address = address or value  # a browser takes the first
            continue
        is_quotation |= name == "class" and "quote" in value.lower()
        is_wordy = name not in _STYLING and (" " in value or "&#" in value or not value.isascii())
        if is_wordy or name in ("alt", "title"):
            start = element.find(value, found.end(1))
            wordy.append((start, start + len(value)))
    return address, wordy, is_quotation
