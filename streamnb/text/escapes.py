"""HTML's escapes, and the way back from displayed characters to those that were written."""

import re
from functools import lru_cache
from html import unescape

from streamnb.text.tags import Span

# Displayed text, and the span of the source that it stands for.
type Piece = tuple[str, int, int]

_ENTITY = re.compile(r"(&(?:#[0-9]{1,999};?|#[xX][0-9a-fA-F]{1,999};?|\w{2,32};))")
_unescape = lru_cache(maxsize=4096)(unescape)


def decode(written: str) -> str:
    """Unlike a browser, this leaves "&copy" alone: without a semicolon it is more often prose."""
    if "&" not in written:
        return written
    texts = _ENTITY.split(written)  # every second one is an entity
    texts[1::2] = map(_unescape, texts[1::2])
    return "".join(texts)


def origins(source: str, pieces: list[Piece]) -> list[Span]:
    """For each displayed character, the span of the source that it came from."""
    spans: list[Span] = []
    for text, start, end in pieces:
        if text != decode(source[start:end]):
            spans += [(start, end)] * len(text)
            continue
        for entity in _ENTITY.finditer(source, start, end):
            spans += [(place, place + 1) for place in range(start, entity.start())]
            spans += [entity.span()] * len(unescape(entity[0]))
            start = entity.end()
        spans += [(place, place + 1) for place in range(start, end)]
    return spans
