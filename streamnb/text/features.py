"""Hash folded texts into features, under several views that fail in different ways.

Grams roll through a 64-bit state. Each character shifts it left by that character's share of the
gram, so the oldest one falls off the end. A Han character takes the share of two letters.

Where words end cannot be predicted, so the loops over glyphs compute with truth values instead of
branching on them. They write a feature for every glyph, and move on from it only if it counts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.text.characters import DIGIT, HAN, SPACE, UPPER
from streamnb.text.contacts import HOST
from streamnb.text.fold import DISGUISES, Folded, Glyphs
from streamnb.text.hashing import scramble, wrapping_add
from streamnb.text.markup import MARKS, PROFILE, Mark

VERSION = 5  # raise it with any change in how this package reads a text

VIEWS = 7
WORDS, PAIRS, LETTERS, GRAMS, RAW, SHAPE, DETAILS = range(VIEWS)

_STEM = 5  # letters: a crude stem, but one that needs no knowledge of the language
_MOST_PER_GLYPH = 9
_MOST_PER_MESSAGE = 7 + len(DISGUISES)
# A mark's host stands against hundreds of the text's features, so it counts as several. Many
# posts share an image's host, and few a profile link's.
_PER_MARK, _MOST_PER_MARK = 5, 10
_MARK = 5  # in the high bits of its codes
_CHUNK = 4096  # glyphs whose features stay in the processor's cache
_DISGUISES = len(DISGUISES)
_MARKS = len(MARKS)
_ZERO, _BLANK, _DOT, _DASH = b"0 .-"

type Codes = NDArray[np.int64]
type Indices = NDArray[np.int32]


class Features(NamedTuple):
    """Message `i`'s features under view `v` are at `offsets[i, v] : offsets[i, v + 1]`.

    A feature counts once in a stretch of text: where `earlier < start <= place < end`. What
    describes the whole text is placed past its end: its size at `length`, then each disguise,
    then each kind of mark.
    """

    slots: Indices
    places: Indices  # the glyph at which the feature ends
    earlier: Indices  # the place of its last occurrence before this one, or -1
    offsets: NDArray[np.int64]
    lengths: NDArray[np.int64]  # of each message, in glyphs


class Marks(NamedTuple):
    """Message `i` has `spelled[bounds[i] : bounds[i + 1]]`: each mark's kind, then its host."""

    spelled: NDArray[np.uint8]
    bounds: NDArray[np.int64]


def pack_marks(count: int, marks: dict[int, list[Mark]]) -> Marks:
    """`marks` is by row, in rising order."""
    if not marks:
        return Marks(np.zeros(0, np.uint8), np.zeros(count + 1, np.int64))
    spelled = ["".join([chr(kind) + host for kind, host in own]) for own in marks.values()]
    sizes = np.zeros(count + 1, np.int64)
    sizes[1:][list(marks)] = list(map(len, spelled))
    return Marks(np.frombuffer(bytearray("".join(spelled), "ascii"), np.uint8), sizes.cumsum())


def extract(
    folded: Folded, bits: int, limit: int, marks: Marks | None = None
) -> Iterator[tuple[slice, Features]]:
    """A few messages at a time: their rows, and the features of their first `limit` glyphs."""
    first, marks = 0, marks or pack_marks(len(folded.disguises), {})
    while first < len(folded.disguises):
        features = Features(*_extract(*folded, *marks, first, bits, limit))
        yield slice(first, first + len(features.lengths)), features
        first += len(features.lengths)


@kernel
def _extract(
    glyphs: Glyphs,
    bounds: Codes,
    disguises: Codes,
    marks: NDArray[np.uint8],
    mark_bounds: Codes,
    first: int,
    bits: int,
    limit: int,
) -> tuple[Indices, Indices, Indices, Codes, Codes]:
    last = first + 1
    while last < len(disguises) and bounds[last + 1] - bounds[first] < _CHUNK:
        last += 1
    room = _MOST_PER_GLYPH * (bounds[last] - bounds[first]) + _MOST_PER_MESSAGE * (last - first)
    room += _MOST_PER_MARK * (mark_bounds[last] - mark_bounds[first])
    codes = np.empty(room, np.int64)  # one view's at a time
    slots = np.empty(room, np.int32)
    places = np.empty(room, np.int32)
    earlier = np.empty(room, np.int32)
    seen = np.empty(1 << 15, np.int32)
    offsets = np.empty((last - first, VIEWS + 1), np.int64)
    lengths = np.empty(last - first, np.int64)
    k = 0
    for row in range(first, last):
        text = glyphs[bounds[row] : min(bounds[row + 1], bounds[row] + limit)]
        count = 0
        for view in range(VIEWS):
            ends = places[k:]
            if view == WORDS:
                count = _words(text, codes, ends)
            elif view == PAIRS:  # of the whole words, which `_words` left past its stems
                count = _pairs(codes[len(text) + 1 :], places[k - count : k], codes, ends)
            elif view == LETTERS:
                count = _letters(text, codes, ends)
            elif view == GRAMS:
                count = _grams(text, codes, ends)
            elif view == RAW:
                count = _raw(text, codes, ends)
            elif view == SHAPE:
                count = _shape(text, codes, ends)
            else:
                count = _contacts(text, codes, ends, _numbers(text, codes, ends))
                count = _outline(text, disguises[row], codes, ends, count)
                own_marks = marks[mark_bounds[row] : mark_bounds[row + 1]]
                count = _marks(own_marks, len(text) + 1 + _DISGUISES, codes, ends, count)
            _hash(codes[:count], view, bits, slots[k:])
            _link_repeats(slots[k : k + count], ends, earlier[k:], seen)
            offsets[row - first, view] = k
            k += count
        offsets[row - first, VIEWS], lengths[row - first] = k, len(text)
    return slots[:k], places[:k], earlier[:k], offsets, lengths


@subroutine
def _either(condition: bool, first: int, second: int) -> int:
    return second ^ ((first ^ second) & -condition)


@subroutine
def _mix(state: int, value: int) -> int:
    state = scramble(state ^ value)
    return state ^ (state >> 32)


@subroutine
def _words(text: Glyphs, codes: Codes, places: Indices) -> int:
    """Stems, and after them the whole words. A Han character or a symbol is a word by itself."""
    whole = codes[len(text) + 1 :]
    count = letters = word = stem = 0
    for i in range(len(text)):
        kind = text[i]["kind"]
        is_letter = (kind >= DIGIT) & (kind <= UPPER)
        starts = (kind != SPACE) & ((letters == 0) | (not is_letter))
        places[np.uint64(count)] = i
        count += starts
        letters = (letters + 1) * is_letter
        word = _mix(_either(starts, 1, word), text[i]["char"])
        stem = _either(letters <= _STEM, word, stem)
        where = np.uint64(count - (kind != SPACE))
        codes[where], whole[where] = stem, word
    return count


@subroutine
def _pairs(words: Codes, starts: Indices, codes: Codes, places: Indices) -> int:
    for i in range(len(starts) - 1):
        codes[i] = _mix(wrapping_add(words[i] << 1, words[i]), words[i + 1])
        places[i] = starts[i + 1]
    return max(len(starts) - 1, 0)


@subroutine
def _roll(state: int, value: int, shift: int, counts: bool, is_han: bool) -> int:
    return (state << (shift * counts) << (shift * is_han)) ^ (scramble(value) & -counts)


@subroutine
def _heard(glyph: np.void) -> int:
    """Homophones are alike, and so are digits and spaces."""
    sound = _either(glyph["kind"] == SPACE, _BLANK, glyph["sound"])
    return _either(glyph["kind"] == DIGIT, _ZERO, sound)


@subroutine
def _letters(text: Glyphs, codes: Codes, places: Indices) -> int:
    """Two letters or one syllable, read across any gaps."""
    state = k = 0
    for i in range(len(text)):
        counts = text[i]["kind"] >= DIGIT
        state = _roll(state, _heard(text[i]), 32, counts, text[i]["kind"] == HAN)
        codes[np.uint64(k)], places[np.uint64(k)] = state, i
        k += counts
    return k


@subroutine
def _grams(text: Glyphs, codes: Codes, places: Indices) -> int:
    """Four characters or two syllables."""
    state, k, follows_visible = scramble(_BLANK), 0, False
    for i in range(len(text)):
        is_visible = text[i]["kind"] != SPACE
        counts, follows_visible = is_visible | follows_visible, is_visible
        state = _roll(state, _heard(text[i]), 16, counts, text[i]["kind"] == HAN)
        codes[np.uint64(k)], places[np.uint64(k)] = state, i
        k += counts
    return k


@subroutine
def _written(glyph: np.void) -> int:
    return int(np.int64(glyph["char"]) * 2 + (glyph["kind"] == UPPER))


@subroutine
def _raw(text: Glyphs, codes: Codes, places: Indices) -> int:
    """Three characters of any width, with their case and their digits."""
    state = 0
    for i in range(len(text)):
        state = _roll(state, _written(text[i]), 22, True, False)
        codes[i], places[i] = state, i
    return len(text)


@subroutine
def _shape(text: Glyphs, codes: Codes, places: Indices) -> int:
    """Four kinds of character, runs cut to two: "Win £500" is "Aaa £00"."""
    state = k = 0
    last = before_last = -1
    for i in range(len(text)):
        shape = _either(text[i]["kind"] >= DIGIT, text[i]["kind"], text[i]["char"] + 16)
        counts = (shape != last) | (shape != before_last)
        state = _roll(state, shape, 16, counts, False)
        codes[np.uint64(k)], places[np.uint64(k)] = state, i
        k += counts
        last, before_last = shape, last
    return k


@subroutine
def _numbers(text: Glyphs, codes: Codes, places: Indices) -> int:
    """Each number's length, alone and with its first two digits."""
    length = k = 0
    for i in range(len(text)):
        length = length + 1 if text[i]["kind"] == DIGIT else 0
        if length and (i + 1 == len(text) or text[i + 1]["kind"] != DIGIT):
            start = i + 1 - length
            prefix = text[start]["char"] * 256 + text[min(start + 1, i)]["char"]
            codes[k], codes[k + 1] = length, _mix(length << 32, prefix)
            places[k] = places[k + 1] = i
            k += 2
    return k


@subroutine
def _contacts(text: Glyphs, codes: Codes, places: Indices, k: int) -> int:
    """Each contact's role, the contact itself, and each domain above a host."""
    code = 0
    for i in range(len(text) - 1, -1, -1):
        role = text[i]["role"]
        if role < HOST:
            continue
        if i + 1 == len(text) or text[i + 1]["role"] != role:
            code = codes[k] = -int(np.int64(role))
            places[k] = i
            k += 1
        if text[i]["kind"] >= DIGIT:
            code = _mix(code, text[i]["char"])
        if i == 0 or text[i - 1]["role"] != role or text[i - 1]["char"] == _DOT:
            codes[k], places[k] = code, i
            k += 1
    return k


@subroutine
def _outline(text: Glyphs, disguises: int, codes: Codes, places: Indices, k: int) -> int:
    """How the text starts and ends, how long it is, and how it was disguised."""
    head, tail = 1 << 40, 2 << 40
    for i in range(min(len(text), 4)):
        head, tail = _mix(head, _written(text[i])), _mix(tail, _written(text[len(text) - 1 - i]))
        if i != 2:
            codes[k], places[k] = head, i
            codes[k + 1], places[k + 1] = tail, len(text) - 1
            k += 2
    half_octaves = 0
    while (len(text) + 1) ** 2 >> half_octaves:
        half_octaves += 1
    codes[k], places[k] = (3 << 40) + half_octaves, len(text)
    k += 1
    for bit in range(_DISGUISES):
        if disguises >> bit & 1:
            codes[k], places[k] = (4 << 40) + bit, len(text) + 1 + bit
            k += 1
    return k


@subroutine
def _marks(spelled: NDArray[np.uint8], place: int, codes: Codes, places: Indices, k: int) -> int:
    """Each mark's kind, alone and with its host. A profile link also counts as a link to there."""
    host = -HOST  # as `_contacts` hashes it
    for i in range(len(spelled) - 1, -1, -1):
        char = int(np.int64(spelled[i]))
        if char >= _MARKS:
            host = host if char in (_DOT, _DASH) else _mix(host, char)
            continue
        count = 1 if host == -HOST else _MOST_PER_MARK if char == PROFILE else _PER_MARK
        codes[k] = (_MARK << 40) + char
        for n in range(1, count):
            own = (_MARK << 40) + (_mix(host, (n << 8) + char) & 0xFFFFFFFF)
            codes[k + n] = host if n == _MOST_PER_MARK - 1 else own
        for n in range(count):
            places[k + n] = place + char
        k, host = k + count, -HOST
    return k


@subroutine
def _hash(codes: Codes, view: int, bits: int, slots: Indices) -> None:
    """Marks have the first slots to themselves: a collision with a word would make one evidence."""
    reserved = 1 << (bits - 5)
    for i in range(len(codes)):
        code = scramble(_mix(codes[i] ^ (codes[i] >> 31), (view + 1) << 50))
        slot = (code >> (64 - bits)) & ((1 << bits) - 1)
        is_mark = codes[i] >> 40 == _MARK
        slots[i] = slot & (reserved - 1) if is_mark else slot + reserved * (slot < reserved)


@subroutine
def _link_repeats(slots: Indices, places: Indices, earlier: Indices, seen: Indices) -> None:
    """Fill in `earlier`. A repeat is missed, and so counts again, if its cell was taken since.

    `seen` is never cleared. A stale cell cannot point at an earlier occurrence of the slot,
    because that occurrence would have overwritten it.
    """
    mask = len(seen) - 1 if len(slots) > 256 else 2047
    for i in range(len(slots)):
        cell = np.uint32(slots[i] & mask)
        last = min(np.uint32(seen[cell]), np.uint32(i))
        is_repeat = (last < i) & (slots[last] == slots[i])
        earlier[i] = min(places[last], places[i]) | (is_repeat - 1)
        seen[cell] = i
