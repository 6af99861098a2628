"""What HTML, Markdown and BBCode have in common: tags, and what each does to the display."""

import re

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


QUOTING = (OPEN_QUOTE, OPEN_CODE, CLOSE_QUOTE)
INLINE = (REPLACE, REPLACE)
EFFECTS = (
    _effects(
        "abbr b bdi bdo big cite color del em font i input ins mark o:p path s size small source "
        "span spoiler strike strong sub sup time u wbr",
        *INLINE,
    )
    | _effects(
        "* article aside body br caption center dd details div dl dt figcaption figure footer h1 "
        "h2 h3 h4 h5 h6 head header hr html li list meta ol p section summary table tbody td th "
        "thead title tr ul",
        BREAK,
        BREAK,
    )
    | _effects("blockquote q quote", OPEN_QUOTE, CLOSE_QUOTE)
    | _effects("code icode kbd php pre samp script style tt", OPEN_CODE, CLOSE_QUOTE)
    | _effects("a email iframe url", OPEN_LINK, CLOSE_LINK)
    | _effects("audio img video", IMAGE, REPLACE)
)
_CLOSED = re.compile(r"/(?:(?<=\[/)([\w-]++)|(?<=</)([\w:-]++))")  # skips to each slash


def closed_names(text: str) -> set[str]:
    return {(bbcode or html).lower() for bbcode, html in _CLOSED.findall(text)}
