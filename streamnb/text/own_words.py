"""A post without what its author may only have passed on: quotations, code and a lone link."""

import re
from collections.abc import Sequence

from streamnb.text.post import Part, Post

_SHORTEST_QUOTATION = 16  # characters; less is a name or a turn of phrase
_MARKS = ('""', "''", "“”", "‘’", "«»", "「」", "『』")
# Some forums and mail programs draw a quotation with styles alone, but they do announce it.
# Each pattern starts with one uncommon character, so that the search can skip to those.
_ANNOUNCEMENTS = (
    r":(?:(?<=\bwrote:)|(?<=\bwrites:)|(?<=\bsaid:)\r?$|(?<=\nSent:))",
    r"Q(?<![^\n]Q)(?:uote|UOTE)(?::| ?\(|\r?$)",
    r"Originally [Pp]osted [Bb]y",
    r"-- ?(?:Original [Mm]essage|Forwarded [Mm]essage|原始邮件)",
    r"引(?:(?<![^\n]引)用|用[:：]|用\r?$)",
    r"写道[:：]",
    r"大作中提到",
    r"@(?<=//@)[\w-]{1,32}[:：]",
)


def _between(opening: str, closing: str) -> str:
    """A quotation in these marks, with any apostrophes and a few quotations of its own.

    So a search that fails passes only a few marks at which another could start, and time is linear.
    """
    words = rf"(?:[^{opening}{closing}]++|(?<=[A-Za-z0-9]){closing}(?=[a-z]))*+"
    opens_inner = rf"(?<=\s){opening}(?=\S)" if opening == closing else opening
    inner = f"{opens_inner}{words}{closing}"
    return rf"{opening}(?<![A-Za-z0-9].){words}(?:{inner}{words}){{0,8}}+{closing}"


# Nothing tells where an announced one ends, so it takes all the rest.
_QUOTATION = re.compile(
    "|".join([*(_between(*pair) for pair in _MARKS), *(f"{a}.*" for a in _ANNOUNCEMENTS)]),
    re.MULTILINE | re.DOTALL,
)
may_quote = _QUOTATION.search


def own_words(post: Post, links: Sequence[Sequence[int]]) -> tuple[Post | None, bool]:
    """The rest of it, unless that is all of it, and whether it quotes.

    `links` has the span of each part's lone link, or zeros.
    """
    parts, has_link, quotes = [], False, False
    for part, (start, end) in zip(post.parts, links, strict=True):
        unlinked = part.text[:start] + part.text[end:]
        own = "" if part.is_quoted else _QUOTATION.sub(_drop_quotation, unlinked)
        has_link, quotes = has_link or end > 0, quotes or part.is_quoted or own != unlinked
        parts.append(part if own == part.text else Part(own.strip(), part.field))
    if not (has_link or quotes):
        return None, False
    return Post(parts[0], [part for part in parts[1:] if part.text], post.marks, []), quotes


def _drop_quotation(found: re.Match[str]) -> str:
    return " " if len(found[0]) >= _SHORTEST_QUOTATION else found[0]
