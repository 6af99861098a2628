"""Find Markdown's syntax, as the tags that it stands for."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from streamnb.text.tags import (
    BREAK,
    CLOSE_LINK,
    CLOSE_QUOTE,
    HIDE,
    IMAGE,
    OPEN_CODE,
    OPEN_LINK,
    OPEN_QUOTE,
    REPLACE,
    Tag,
)

# Text with none of these is not worth parsing. A lone "*" or "_" is more often a sum or a name.
_HINT = re.compile(
    r"""
      \]\( | \]: | \*\* | __ | ~~ | \\[^\w\s] | <https?: | `(?:(?<![a-zA-Z]`)|[\w.-]++`)
    | \*(?<![a-zA-Z0-9]\*)[^\s*][^*\n]*+\* | _(?<!\w_)[^\s_][^_\n]*+_(?!\w)
    | \n(?:\ {0,3}(?:>|[-*+\#|=]|\d\.\ )|\n(?:\ {4}|\t))
    """,
    re.VERBOSE,
).search
_OPENING_HINT = re.compile(r" {0,3}(?:>|[-*+] |\#+ |1\. )| {4}|\t").match
_WITHOUT_TABLES = pyromark.Options.ENABLE_STRIKETHROUGH
_WITH_TABLES = _WITHOUT_TABLES | pyromark.Options.ENABLE_TABLES
_OPENING = {
    "BlockQuote": OPEN_QUOTE,
    "CodeBlock": OPEN_CODE,
    "Link": OPEN_LINK,
    "Image": IMAGE,
}
_CLOSING = {
    "BlockQuote": CLOSE_QUOTE,
    "CodeBlock": CLOSE_QUOTE,
    "Link": CLOSE_LINK,
}
# Between the displayed texts lie addresses, which the parser gives, and words that it may drop:
# titles, a fence's language, unused definitions and a table's spare cells.
_IN_SYNTAX = re.compile(
    r"""
      \]\(\s*+(?:<[^<>]*+>|\S++) | \]\[[^\s\[\]]{0,20}+\] | \[[^\s\[\]]{1,20}+\]:\ *+(?P<used>\S++)
    | (?P<words>[^\W\d_][^\n]*+)
    """,
    re.VERBOSE,
)
# A quotation that a site has escaped, or put among HTML. Looking behind only once a mark is found
# lets the search skip to the next one.
_AFTER_TAG = "(?<=<p>{0})|(?<=<br>{0})|(?<=<br/>{0})|(?<=<br />{0})|(?<=</p>\n{0})".format
_QUOTED_LINE = re.compile(
    rf"(?:&gt;(?:(?<![^\n]&gt;)|{_AFTER_TAG('&gt;')})|>(?:{_AFTER_TAG('>')}))"
    r"(?P<line>(?:[^\n<]++|<(?!/?p\b|br\b))*+)"
)
_LETTER = re.compile(r"[^\W\d_]").search


def markdown_tags(text: str) -> list[Tag]:
    if not (_HINT(text) or _OPENING_HINT(text)):
        return []
    source = text.encode("utf-8", "replace")
    tags, syntax = _parse(source)
    if len(source) > len(text):
        _count_in_characters(source, tags + syntax)
    addresses = {tag.value for tag in tags}
    for gap in syntax:
        tags += _drop_syntax(text, gap.start, gap.end, addresses)
    return tags


def _parse(source: bytes) -> tuple[list[Tag], list[Tag]]:
    """The elements' tags, and the syntax between the displayed texts. Places are in bytes."""
    tags: list[Tag] = []
    syntax: list[Tag] = []
    shown_to = in_images = 0
    events: Iterator[Any] = pyromark.events_with_range(source.decode(), options=_options(source))
    for event, span in events:
        if type(event) is str:  # a break or a rule
            continue
        if "Start" in event:
            if type(detail := event["Start"]) is dict:
                [element] = detail
                if effect := _OPENING.get(element):
                    address = detail[element]["dest_url"] if effect in (OPEN_LINK, IMAGE) else ""
                    tags.append(Tag(span["start"], span["start"], effect, address))
                    in_images += effect == IMAGE
        elif "End" in event:
            element = detail if type(detail := event["End"]) is str else next(iter(detail))
            if effect := _CLOSING.get(element):
                start = max(span["start"], shown_to) if effect == CLOSE_LINK else span["end"]
                tags.append(Tag(start, span["end"], effect))
            elif element == "Image":
                in_images -= 1
        else:
            start, end = span["start"], span["end"]
            if "Code" in event:
                tags += Tag(start, start, OPEN_CODE), Tag(end, end, CLOSE_QUOTE)
                ticks = end - start - len(source[start:end].lstrip(b"`"))
                start, end = start + ticks, end - ticks
            if in_images:
                tags.append(Tag(start, end, HIDE))
            if start > shown_to and not source[shown_to:start].isspace():
                syntax.append(Tag(shown_to, start, REPLACE))
            shown_to = end
    if source[shown_to:].strip():
        syntax.append(Tag(shown_to, len(source), REPLACE))
    return tags, syntax


def quoted_lines(text: str) -> Iterator[Tag]:
    for found in _QUOTED_LINE.finditer(text):
        yield Tag(found.start(), found.start("line"), OPEN_QUOTE, ">")
        yield Tag(found.end(), found.end(), CLOSE_QUOTE, ">")


def _options(source: bytes) -> pyromark.Options:
    """The parser pads a table's short rows, so that 3 KB could make 250,000 cells."""
    if b"|" not in source:
        return _WITHOUT_TABLES
    lines = source.splitlines()
    cells = len(lines) * max(line.count(b"|") for line in lines)
    return _WITH_TABLES if cells <= len(source) else _WITHOUT_TABLES


def _count_in_characters(source: bytes, tags: list[Tag]) -> None:
    places, counted_to = {0: 0}, 0
    for place in sorted({tag.start for tag in tags} | {tag.end for tag in tags}):
        places[place] = places[counted_to] + len(source[counted_to:place].decode())
        counted_to = place
    for tag in tags:
        tag.start, tag.end = places[tag.start], places[tag.end]


def _drop_syntax(text: str, start: int, end: int, addresses: set[str]) -> Iterator[Tag]:
    syntax = text[start:end]
    if "\n" in syntax or "|" in syntax:
        yield Tag(start, end, BREAK)
    else:
        yield Tag(start, end, REPLACE, " " if syntax[0] == " " else "")
    if _LETTER(syntax):
        for found in _IN_SYNTAX.finditer(text, start, end):
            if found["words"] or (found["used"] and found["used"] not in addresses):
                yield Tag(*found.span(), HIDE)
