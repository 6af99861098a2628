"""Find any of thousands of words and phrases in folded texts.

A kernel walks each text with a table of the terms' hashed prefixes, from every place where a word
may begin. So the time hardly depends on how many terms there are.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.text.characters import DIGIT, HAN, LOWER, PUNCTUATION, SPACE, UPPER
from streamnb.text.fold import SEPARATED, Folded, Glyphs, fold
from streamnb.text.hashing import scramble

type Ints = NDArray[np.int64]

_DIGIT_FOR = {"o": "0", "i": "1", "l": "1", "e": "3", "a": "4", "s": "5", "t": "7"}
_LOOSE = np.array([ord(_DIGIT_FOR.get(chr(code), chr(code))) for code in range(128)])
_SHORTEST_RESPELLED = 3  # "5b" is seldom "sb"
_LONGEST_BY_CHANCE = 4  # a term that a hash or a video's id may happen to hold
_BITS = 20
_LONGEST_GAP = 8  # glyphs
_THAI, _PAST_MYANMAR = 0x0E00, 0x10A0  # these scripts put no spaces between words
_ZERO, _NINE = b"09"
_STOPS, _HAN_STOP = tuple(b".!?;,"), ord("。")


class Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = [term.strip() for term in terms]
        self._glyphs, self._bounds, _ = fold(self._terms)
        # Both are by a hash of solid characters: whether some term starts with them, and the
        # first of the terms that end there. Terms are numbered from 1, and `_next` chains them.
        self._is_prefix = np.zeros(1 << _BITS, np.bool_)
        self._first = np.zeros(1 << _BITS, np.int32)
        self._next = np.zeros(len(self._bounds), np.int32)
        _enter(self._glyphs, self._bounds, self._is_prefix, self._first, self._next)
        self.search(fold([""]))  # compiles now, and not while messages wait

    def search(self, folded: Folded) -> dict[int, str]:
        """By row, the first term in each text that holds any."""
        found = np.zeros(len(folded.disguises), np.int32)
        _search(
            *folded, self._glyphs, self._bounds, self._is_prefix, self._first, self._next, found
        )
        return {row: self._terms[found[row] - 1] for row in np.flatnonzero(found).tolist()}


@subroutine
def _written(glyph: np.void) -> int:
    """Folding reads some digits by their neighbours. Here a digit or a numeral is always one."""
    was_digit = glyph["kind"] > DIGIT and _ZERO <= glyph["extra"] <= _NINE
    return int(np.int64(glyph["extra"] if was_digit else glyph["char"]))


@subroutine
def _extend(state: int, glyph: np.void) -> tuple[int, int]:
    """The hash with one more character, and its slot. A letter is the digit that it looks like."""
    char = _written(glyph)
    state = scramble(state ^ (state >> 32) ^ (_LOOSE[char] if char < len(_LOOSE) else char))
    return state, (state >> (64 - _BITS)) & ((1 << _BITS) - 1)


@kernel
def _enter(
    glyphs: Glyphs,
    bounds: Ints,
    is_prefix: NDArray[np.bool_],
    first: NDArray[np.int32],
    chain: NDArray[np.int32],
) -> None:
    """A term that opens with a symbol, such as an emoji or a hashtag, is filed under just that."""
    for term in range(1, len(bounds)):
        state = slot = 0
        for i in range(bounds[term - 1], bounds[term]):
            is_solid = glyphs[i]["kind"] >= DIGIT
            if is_solid or state == 0:
                state, slot = _extend(state, glyphs[i])
                is_prefix[slot] = True
                if not is_solid:
                    break
        if state:
            chain[term], first[slot] = first[slot], term


@kernel
def _search(
    glyphs: Glyphs,
    bounds: Ints,
    disguises: Ints,
    terms: Glyphs,
    term_bounds: Ints,
    is_prefix: NDArray[np.bool_],
    first: NDArray[np.int32],
    chain: NDArray[np.int32],
    found: NDArray[np.int32],
) -> None:
    for row in range(len(found)):
        text, is_separated = glyphs[bounds[row] : bounds[row + 1]], disguises[row] & SEPARATED > 0
        for start in range(len(text)):
            if found[row] or not _is_edge(text, start, is_separated):
                continue
            state = gap = 0
            for i in range(start, len(text)):
                gap = 0 if text[i]["kind"] >= DIGIT or i == start else gap + 1
                if gap > _LONGEST_GAP:
                    break
                if gap:
                    continue
                state, slot = _extend(state, text[i])
                if not is_prefix[slot]:
                    break
                term = first[slot]
                while term and not found[row]:
                    spelling = terms[term_bounds[term - 1] : term_bounds[term]]
                    found[row] = term * _matches(text, start, spelling, is_separated)
                    term = chain[term]


@subroutine
def _is_edge(text: Glyphs, i: int, is_separated: bool) -> bool:
    """Whether a word may begin or end before glyph `i`: not between two letters, or two digits."""
    if i == 0 or i == len(text) or _THAI <= text[i]["char"] < _PAST_MYANMAR:
        return True
    before, after = text[i - 1]["kind"], text[i]["kind"]
    is_inside = min(before, after) >= LOWER and max(before, after) <= UPPER
    is_inside |= before == after == DIGIT and not (text[i - 1]["extra"] or text[i]["extra"])
    # In closing up "b u y n o w", folding also closed the gaps between its words.
    return not is_inside or (is_separated and abs(text[i]["origin"] - text[i - 1]["origin"]) > 1)


@subroutine
def _matches(text: Glyphs, start: int, term: Glyphs, is_separated: bool) -> bool:
    """Symbols at a term's ends, as in "c++", must be there. Those inside it are just gaps."""
    first_solid, last_solid = len(term), -1
    for j in range(len(term)):
        if term[j]["kind"] >= DIGIT:
            first_solid, last_solid = min(first_solid, j), j
    i, kept, respelled = start, 0, 0
    for j in range(len(term)):
        if term[j]["kind"] < DIGIT and first_solid < j < last_solid:
            continue
        if first_solid < j <= last_solid:
            i = _cross_gap(text, i, term, j, is_separated)
        if i >= len(text):
            return False
        wanted, char = _written(term[j]), _written(text[i])
        if char == wanted:
            kept += 1
        elif wanted < len(_LOOSE) and char == _LOOSE[wanted]:
            respelled += 1
        else:
            return False
        i += 1
    # "A55" is a model's number, though "c451n0" is not.
    may_respell = kept >= min(2, respelled) and kept + respelled >= _SHORTEST_RESPELLED
    is_short_word = len(term) <= _LONGEST_BY_CHANCE and last_solid == len(term) - 1
    is_short_word &= LOWER <= term[0]["kind"] <= UPPER and term[-1]["char"] < _THAI
    if is_short_word and not is_separated and _is_in_code(text, start, i):
        return False
    return (may_respell or not respelled) and _is_edge(text, i, is_separated)


@subroutine
def _is_in_code(text: Glyphs, start: int, end: int) -> bool:
    """Whether more letters follow or precede in one run of letters and digits, as in "3a55e1f"."""
    while start and text[start - 1]["kind"] == DIGIT:
        start -= 1
    while end < len(text) and text[end]["kind"] == DIGIT:
        end += 1
    before = text[start - 1]["kind"] if start else SPACE
    after = text[end]["kind"] if end < len(text) else SPACE
    return bool(LOWER <= before <= UPPER or LOWER <= after <= UPPER)


@subroutine
def _follows_stop(text: Glyphs, i: int) -> bool:
    """Whether a sentence or a clause ends in the gap before glyph `i`."""
    has_space = False
    while i and text[i - 1]["kind"] < DIGIT:
        i -= 1
        if text[i]["char"] == _HAN_STOP or (has_space and text[i]["char"] in _STOPS):
            return True
        has_space |= text[i]["kind"] == SPACE
    return False


@subroutine
def _cross_gap(text: Glyphs, start: int, term: Glyphs, j: int, is_separated: bool) -> int:
    """Where the term's character `j` must stand; past the text's end if the gap rules it out.

    Symbols may split any word. Spaces may split Han, but "the rapist" is not "therapist".
    """
    before, after = term[j - 1], term[j]
    end, has_space, has_punctuation = start, False, False
    while end < min(len(text), start + _LONGEST_GAP) and text[end]["kind"] < DIGIT:
        has_space |= text[end]["kind"] == SPACE
        has_punctuation |= text[end]["kind"] == PUNCTUATION
        end += 1
    if before["kind"] < DIGIT:  # the term has a gap here too
        fits = end > start or before["kind"] != SPACE or _is_edge(text, start, is_separated)
        fits &= _follows_stop(term, j) or not _follows_stop(text, end)
    elif max(before["kind"], after["kind"]) >= HAN:
        fits = not has_punctuation
    else:
        fits = not (has_space or has_punctuation)
    return end if fits else len(text)
