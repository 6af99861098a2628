"""Undo the ways of writing a text that change its code points but not how it reads."""

from codecs import utf_32_le_encode
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.text.characters import (
    ACCENTED,
    BLOCK,
    DIGIT,
    DROPPED,
    HAN,
    INVISIBLE,
    LATIN,
    LOWER,
    NON_LATIN,
    NUMERAL,
    PUNCTUATION,
    SPACE,
    STYLED,
    SYMBOL,
    characters,
)

type Glyphs = NDArray[np.void]
GLYPH = np.dtype(
    [
        ("char", "i4"),  # plain and lower-case; `kind` remembers the case
        ("sound", "i4"),  # the same for homophones; `char` for anything but Han
        ("origin", "i4"),  # its place in the message's own text
        ("kind", "u1"),
        ("traits", "u1"),
        ("extra", "u1"),
        ("role", "u1"),  # see contacts.py
    ]
)

# The disguises that folding reports, by bit. The first three are traits of single characters.
DISGUISES = (
    "invisible characters",
    "accents or combining marks",
    "styled letters or digits",
    "look-alike letters",
    "separated letters",
    "digits written as Han",
    "reversed text",
    "spelled dots",
    "digits for letters",
)
_LOOK_ALIKES, SEPARATED, _HAN_DIGITS, _REVERSED, _SPELLED_DOTS = (1 << bit for bit in range(3, 8))

_FIRST_SYLLABLE = 0x110000  # past every code point
_SPELLED_OUT = 4  # lone characters in a row, as in "f r e e"
_FULL_STOP, _APOSTROPHE, _NEWLINE, _D, _O, _T = b".'\ndot"
_OPENING, _CLOSING = tuple(map(ord, "[({【")), tuple(map(ord, "])}】"))
_HAN_DOT = ord("点")
_RIGHT_TO_LEFT, _END_OF_OVERRIDE = 0x202E, 0x202C


class Folded(NamedTuple):
    """Message `i` is `glyphs[bounds[i] : bounds[i + 1]]`."""

    glyphs: Glyphs
    bounds: NDArray[np.int64]
    disguises: NDArray[np.int64]  # for each message, as bits


def code_points(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """All of them in a row, and the bounds of each text."""
    points = np.frombuffer(utf_32_le_encode("".join(texts), "surrogatepass")[0], "<u4")
    return points, np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)


def fold(texts: Sequence[str]) -> Folded:
    table = characters()
    points, bounds = code_points(texts)
    glyphs = np.empty(2 * len(points), GLYPH)  # a ligature becomes two
    folded = Folded(glyphs, np.zeros(len(bounds), np.int64), np.empty(len(bounds) - 1, np.int64))
    _fold(table.blocks, table.entries, points, bounds, *folded)
    return folded


@kernel
def _fold(
    blocks: NDArray[np.uint16],
    entries: NDArray[np.void],
    points: NDArray[np.uint32],
    bounds: NDArray[np.int64],
    glyphs: Glyphs,
    ends: NDArray[np.int64],
    disguises: NDArray[np.int64],
) -> None:
    tally = np.empty(256, np.int64)
    for row in range(len(disguises)):
        text = glyphs[ends[row] :]
        length, found = _look_up(blocks, entries, points[bounds[row] : bounds[row + 1]], text)
        if _read_dots(text[:length]):
            length, found = _close_up(text[:length]), found | _SPELLED_DOTS
        if _drop_separators(text[:length], tally):
            length, found = _close_up(text[:length]), found | SEPARATED
        disguises[row] = found | _read_numerals(text[:length]) | _find_look_alikes(text[:length])
        ends[row + 1] = ends[row] + length


@subroutine
def _look_up(
    blocks: NDArray[np.uint16], entries: NDArray[np.void], points: NDArray[np.uint32], text: Glyphs
) -> tuple[int, int]:
    """Write each visible character's plain form. Returns how many, and the disguises seen."""
    length = found = hidden = 0
    overridden = -1  # the first glyph that is displayed from right to left
    for origin in range(len(points)):
        point = points[origin]
        entry = entries[blocks[point // BLOCK], point % BLOCK]
        found |= entry["traits"] & (ACCENTED | STYLED)
        if overridden >= 0 and point in (_END_OF_OVERRIDE, _NEWLINE):
            found, overridden = found | _reverse(text, overridden, length), -1
        if entry["kind"] == DROPPED:
            overridden = length if point == _RIGHT_TO_LEFT and overridden < 0 else overridden
            hidden |= entry["traits"] & INVISIBLE
            continue
        # Emoji and byte order marks bring invisible characters too, but not inside words.
        if hidden and length and min(entry["kind"], text[length - 1]["kind"]) >= DIGIT:
            found |= hidden
        hidden = 0
        glyph = text[length]
        glyph["char"] = point + entry["shift"]
        glyph["sound"] = _FIRST_SYLLABLE + entry["syllable"] if entry["syllable"] else glyph["char"]
        glyph["origin"], glyph["kind"], glyph["role"] = origin, entry["kind"], 0
        glyph["traits"], glyph["extra"] = entry["traits"], entry["extra"]
        length += 1
        if entry["extra"] and entry["kind"] != NUMERAL:
            text[length] = glyph
            text[length]["char"] = text[length]["sound"] = entry["extra"]
            length += 1
    return length, found | (_reverse(text, overridden, length) if overridden >= 0 else 0)


@subroutine
def _reverse(text: Glyphs, start: int, end: int) -> int:
    for i in range((end - start) // 2):
        text[end] = text[start + i]  # a spare place: the override itself left no glyph
        text[start + i] = text[end - 1 - i]
        text[end - 1 - i] = text[end]
    return _REVERSED if end - start > 1 else 0


@subroutine
def _read_dots(text: Glyphs) -> bool:
    """Make "a[.]cn", "a (dot) cn", "a dot cn" and "a点cn" into "a.cn"."""
    found = False
    for i in range(1, len(text) - 2):
        char = text[i]["char"]
        is_word = char == _D and text[i + 1]["char"] == _O and text[i + 2]["char"] == _T
        if not (is_word or char in (_FULL_STOP, _HAN_DOT)):
            continue
        left, right = i - 1, i + (3 if is_word else 1)
        is_bracketed = (
            right < len(text) and text[left]["char"] in _OPENING and text[right]["char"] in _CLOSING
        )
        left, right = left - is_bracketed, right + is_bracketed
        if left < 1 or right + 2 > len(text) or (char == _FULL_STOP and not is_bracketed):
            continue
        is_spaced = text[left]["kind"] == text[right]["kind"] == SPACE
        left, right = left - is_spaced, right + is_spaced
        if right + 2 > len(text) or (is_word and not (is_bracketed or is_spaced)):
            continue
        ending = text[right]["traits"] & text[right + 1]["traits"]
        if ending & LATIN and DIGIT <= text[left]["kind"] < HAN:
            for gap in range(left + 1, right):
                text[gap]["kind"] = DROPPED
            dot, found = text[i], True
            dot["char"] = dot["sound"] = _FULL_STOP
            dot["kind"], dot["traits"] = SYMBOL, 0
    return found


@subroutine
def _drop_separators(text: Glyphs, tally: NDArray[np.int64]) -> bool:
    """Drop the fillers from spelled-out stretches, or from all of a text that is riddled."""
    solids = lone = intrusions = longest = chain = 0
    previous = -1
    for i in range(len(text)):
        if text[i]["kind"] >= DIGIT:
            solids += 1
            chain = chain + 1 if _is_lone(text, i) else 0
            longest = max(longest, chain)
            lone += chain > 1
            if 0 <= previous < i - 1:
                intrusions += _is_intrusion(text, previous, i)
            previous = i
    # Prose has few gaps inside words: even a bare link seldom has one for every six letters.
    if (longest >= _SPELLED_OUT and 2 * lone > solids) or intrusions >= max(5, solids / 6):
        return _drop_fillers(text, tally)
    if longest < _SPELLED_OUT:
        return False
    dropped = False
    first = last = chain = 0
    for i in range(len(text) + 1):
        if i < len(text) and _is_lone(text, i):
            first, last, chain = first if chain else i, i, chain + 1
        elif i == len(text) or text[i]["kind"] >= DIGIT:
            if chain >= _SPELLED_OUT:
                dropped |= _drop_fillers(text[first : last + 1], tally)
            chain = 0
    return dropped


@subroutine
def _is_lone(text: Glyphs, i: int) -> bool:
    if text[i]["kind"] < DIGIT or (i > 0 and text[i - 1]["kind"] >= DIGIT):
        return False
    return bool(i + 1 == len(text) or text[i + 1]["kind"] < DIGIT)


@subroutine
def _is_intrusion(text: Glyphs, left: int, right: int) -> bool:
    """Whether the gap between two solid characters seems to split a word."""
    weaker = min(text[left]["kind"], text[right]["kind"])
    first, last = text[left + 1], text[right - 1]
    if weaker >= HAN:
        return bool(first["kind"] != PUNCTUATION and last["kind"] != PUNCTUATION)
    is_ellipsis = right - left > 2 and first["char"] == _FULL_STOP
    return bool(weaker >= LOWER and first["kind"] == last["kind"] == SYMBOL and not is_ellipsis)


@subroutine
def _drop_fillers(text: Glyphs, tally: NDArray[np.int64]) -> bool:
    """Symbols are fillers. So are spaces and punctuation marks, if prose never has so many."""
    tally[:] = 0  # of each punctuation mark
    solids = spaces = 0
    for i in range(len(text)):
        solids += text[i]["kind"] >= DIGIT
        spaces += text[i]["kind"] == SPACE
        tally[text[i]["char"] % 256] += text[i]["kind"] == PUNCTUATION
    dropped = False
    gap = 0  # how far into one
    for i in range(len(text)):
        glyph = text[i]
        gap = 0 if glyph["kind"] >= DIGIT else gap + 1
        before = text[max(i - 1, 0)]
        after = text[min(i + 1, len(text) - 1)]
        if glyph["kind"] == SPACE:
            ends_word = gap > 1 and before["char"] == glyph["char"] and before["kind"] == DROPPED
            splits_han = min(before["kind"], after["kind"]) >= HAN
            is_filler = splits_han or (5 * spaces >= 3 * solids and not ends_word)
        elif glyph["kind"] == PUNCTUATION:
            splits_word = LOWER <= before["kind"] < HAN and LOWER <= after["kind"] < HAN
            is_common = tally[glyph["char"] % 256] >= max(3, solids / 3)
            is_filler = is_common or (splits_word and glyph["char"] != _APOSTROPHE)
        else:  # a full stop between two fillers is the text's own
            is_own = glyph["char"] == _FULL_STOP and gap == 2 and after["kind"] < DIGIT
            is_filler = glyph["kind"] == SYMBOL and not is_own
        if is_filler:
            glyph["kind"], dropped = DROPPED, True
    return dropped


@subroutine
def _close_up(text: Glyphs) -> int:
    length = 0
    for i in range(len(text)):
        if text[i]["kind"] != DROPPED:
            text[length] = text[i]
            length += 1
    return length


@subroutine
def _read_numerals(text: Glyphs) -> int:
    """A numeral that stands alone among Han, as in 一起, is a word. The others are digits."""
    found = 0
    for i in range(len(text)):
        glyph = text[i]
        if glyph["kind"] == NUMERAL:
            before = text[i - 1]["kind"] if i else SPACE
            after = text[i + 1]["kind"] if i + 1 < len(text) else SPACE
            if before == DIGIT or after in (DIGIT, NUMERAL) or max(before, after) < HAN:
                glyph["kind"] = DIGIT
                glyph["char"] = glyph["sound"] = glyph["extra"]
                found |= _HAN_DIGITS if before == DIGIT and after in (DIGIT, NUMERAL) else 0
            else:
                glyph["kind"] = HAN
    return found


@subroutine
def _find_look_alikes(text: Glyphs) -> int:
    """Any alphabet is innocent; two inside one word are not."""
    for i in range(1, len(text)):
        traits = text[i - 1]["traits"] | text[i]["traits"]
        if traits & LATIN and traits & NON_LATIN:
            return _LOOK_ALIKES
    return 0
