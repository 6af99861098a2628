"""Find the ways in which a folded text asks to be contacted: links, numbers and handles."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.text.characters import DIGIT, HAN
from streamnb.text.fold import Folded, Glyphs, fold

# A glyph's role. A link is its HOST, and PATH for all the rest of it.
PROSE, PATH, HOST, PHONE, HANDLE = range(5)

# Matched by sound, so 微信 also stands for 薇信 and 威信.
_HANDLE_CUES = (
    "微信 微信号 微 v信 vx wx weixin wechat 加v qq qq号 qq群 q群 加q 扣扣 企鹅 "
    "telegram tg 电报 飞机 телеграм тг whatsapp"
)
# Without a scheme, "www" or a path, only these endings tell a host from a missing space.
_ENDINGS = "com net org info biz cn ru uk de io cc tv tk ly gl xyz top vip club site online shop"

_DOT, _COMMA, _SLASH, _COLON, _AT, _DASH, _UNDERSCORE, _BLANK, _OPEN, _CLOSE, _W = b".,/:@-_ ()w"
_MIN_PHONE, _MAX_PHONE = 7, 15  # digits
_FULL_PHONE = 10  # digits after which a gap starts another number
_MIN_HANDLE = 5

type Words = NDArray[np.int32]  # (words, longest + 1): sounds from last to first, then zeros


def lone_links(folded: Folded, rows: NDArray[np.int64]) -> list[list[int]]:
    """The span of each text's link, or zeros unless it has exactly one."""
    spans = np.zeros((len(rows), 2), np.int64)
    _find_lone_links(folded.glyphs, folded.bounds, rows, spans)
    links: list[list[int]] = spans.tolist()
    return links


@kernel
def _find_lone_links(
    glyphs: Glyphs, bounds: NDArray[np.int64], rows: NDArray[np.int64], spans: NDArray[np.int64]
) -> None:
    for i in range(len(rows)):
        hosts, before, start, end = 0, PROSE, 1 << 30, 0
        for place in range(bounds[rows[i]], bounds[rows[i] + 1]):
            role, origin = glyphs[place]["role"], glyphs[place]["origin"]
            if role in (PATH, HOST):
                hosts += role == HOST and before != HOST
                start, end = min(start, origin), max(end, origin + 1)
            before = role
        if hosts == 1:
            spans[i, 0], spans[i, 1] = start, end


@cache
def contact_words() -> tuple[Words, Words]:
    """The cues and the endings, for `mark_contacts`."""
    return _backwards(_HANDLE_CUES), _backwards(_ENDINGS)


def _backwards(spaced: str) -> Words:
    words = spaced.split()
    glyphs, bounds, _ = fold(words)
    sounds = np.zeros((len(words), np.diff(bounds).max() + 1), np.int32)
    for row, word in enumerate(np.split(glyphs["sound"], bounds[1:])[:-1]):
        sounds[row, : len(word)] = word[::-1]
    return sounds


@subroutine
def mark_contacts(text: Glyphs, cues: Words, endings: Words) -> None:
    """Set the glyphs' roles."""
    start = 0
    while start < len(text):
        if not _is_alphanumeric(text[start]):
            start += 1
            continue
        end, dot, plain = _read_name(text, start)
        before = text[start - 1] if start else text[start]
        is_mention = before["char"] == _AT and end - start > 2
        stands_out = not plain or before["kind"] == HAN or before["char"] == _COLON
        may_be_handle = stands_out and end - start >= _MIN_HANDLE
        if dot and _is_host(text, start, dot, end, endings):
            end = _mark_link(text, start, end)
        elif is_mention or (may_be_handle and _follows_cue(text, start, cues)):
            _assign(text, start, end, HANDLE)
        elif not plain:
            end = _mark_numbers(text, start, end, cues)
        start = end


@subroutine
def _is_alphanumeric(glyph: np.void) -> bool:
    return bool(glyph["kind"] >= DIGIT and glyph["char"] < 128)


@subroutine
def _read_name(text: Glyphs, start: int) -> tuple[int, int, bool]:
    """Where a name like "a-1.b_c" ends, its last dot or 0, and whether it has only letters."""
    end, dot, plain = start, 0, True
    while end < len(text):
        char = text[end]["char"]
        if _is_alphanumeric(text[end]):
            plain &= text[end]["kind"] != DIGIT
        elif char in (_DOT, _DASH, _UNDERSCORE) and end + 1 < len(text):
            if not _is_alphanumeric(text[end + 1]):
                break
            dot, plain = end if char == _DOT else dot, False
        else:
            break
        end += 1
    return end, dot, plain


@subroutine
def _is_host(text: Glyphs, start: int, dot: int, end: int, endings: Words) -> bool:
    if start > 1 and text[start - 1]["char"] == text[start - 2]["char"] == _SLASH:
        return True
    if text[end - 1]["kind"] == DIGIT or end - dot < 3:
        return False
    if end < len(text) and text[end]["char"] == _SLASH:
        return True
    if text[start]["char"] == text[start + 1]["char"] == text[start + 2]["char"] == _W:
        return True
    return _word_before(text, end, endings) == end - dot - 1


@subroutine
def _mark_link(text: Glyphs, start: int, end: int) -> int:
    _assign(text, start, end, HOST)
    if start > 3 and text[start - 1]["char"] == _SLASH and text[start - 3]["char"] == _COLON:
        scheme = start - 3
        while scheme > max(start - 8, 0) and _is_alphanumeric(text[scheme - 1]):
            scheme -= 1
        _assign(text, scheme, start, PATH)
    if end < len(text) and text[end]["char"] in (_SLASH, _COLON):
        while end < len(text) and _BLANK < text[end]["char"] < 127 and text[end]["char"] != _COMMA:
            text[end]["role"] = PATH
            end += 1
    return end


@subroutine
def _mark_numbers(text: Glyphs, start: int, end: int, cues: Words) -> int:
    """Mark each long number that starts inside a name. It may go on past the name's end."""
    i = start
    while i < end:
        last, digits = _read_number(text, i)
        if digits >= _MIN_HANDLE and _follows_cue(text, i, cues):
            _assign(text, i, last, HANDLE)
        elif _MIN_PHONE <= digits <= _MAX_PHONE:
            _assign(text, i, last, PHONE)
        i = max(last, i + 1)
    return max(i, end)


@subroutine
def _read_number(text: Glyphs, start: int) -> tuple[int, int]:
    """Where a number like "010) 555-0123" ends, and how many digits it has."""
    end, digits = start, 0
    for i in range(start, len(text)):
        if text[i]["kind"] == DIGIT:
            end, digits = i + 1, digits + 1
            continue
        is_spacer = text[i]["char"] in (_DASH, _BLANK, _OPEN, _CLOSE)
        if not (is_spacer and 0 < digits < _FULL_PHONE and i - end < 2):
            break
    return end, digits


@subroutine
def _follows_cue(text: Glyphs, start: int, cues: Words) -> bool:
    end = start
    while end > max(start - 3, 0) and text[end - 1]["kind"] < DIGIT:
        end -= 1
    return _word_before(text, end, cues) > 0


@subroutine
def _word_before(text: Glyphs, end: int, words: Words) -> int:
    """The length of the first of `words` that stops at `end`, or 0."""
    for row in range(len(words)):
        length = 0
        while length < end and text[end - 1 - length]["sound"] == words[row, length]:
            length += 1
        if words[row, length] == 0:
            return length
    return 0


@subroutine
def _assign(text: Glyphs, start: int, end: int, role: int) -> None:
    for i in range(start, end):
        text[i]["role"] = role
