"""Read digits that stand for letters, as in "fr33 c45h", except in contacts."""

import numpy as np

from streamnb.jit import subroutine
from streamnb.text.characters import DIGIT, HAN, LOWER, UPPER
from streamnb.text.contacts import PROSE
from streamnb.text.fold import DISGUISES, Glyphs

_LETTERS = np.frombuffer(b"oi2eas6t89", np.uint8)  # by digit; four of them seldom stand for one
_ZERO, _NINE = b"09"
_DIGITS_FOR_LETTERS = 1 << DISGUISES.index("digits for letters")
_FEWEST_RESPELLED = 2  # one such word is more often a code or a model's name
_SOME, _MOST = 1 / 8, 1 / 2  # of the words; where most are respelled, "70" is "to" as well
_LONGEST_WORD, _LONGEST_NUMBER = 14, 4


@subroutine
def read_digits_as_letters(text: Glyphs) -> int:
    """Only if many words have digits inside, since "150p" is a price. Returns the disguise."""
    after_letters = 0  # a quick count, at which most texts stop
    for i in range(1, len(text)):
        before = text[i - 1]["kind"]
        after_letters += (text[i]["kind"] == DIGIT) & (before > DIGIT) & (before < HAN)
    share = _share_respelled(text) if after_letters >= _FEWEST_RESPELLED else 0.0
    if share < _SOME:
        return 0
    _respell_words(text, share >= _MOST)
    return _DIGITS_FOR_LETTERS


@subroutine
def _share_respelled(text: Glyphs) -> float:
    """Of words with a digit after a letter. 0 unless some word has letters again after that."""
    start = words = mixed = most_turns = 0
    while start < len(text):
        end, turns = _read_word(text, start)
        words, mixed, most_turns = (
            words + (end > start),
            mixed + (turns > 1),
            max(most_turns, turns),
        )
        start = end + 1
    return mixed / words if most_turns > 2 and mixed >= _FEWEST_RESPELLED else 0.0


@subroutine
def _respell_words(text: Glyphs, numbers_too: bool) -> None:
    start = 0
    while start < len(text):
        end, turns = _read_word(text, start)
        if turns > 0 or (turns == 0 and numbers_too and end - start <= _LONGEST_NUMBER):
            _respell(text[start:end])
        start = end + 1


@subroutine
def _read_word(text: Glyphs, start: int) -> tuple[int, int]:
    """Its end, and its runs of letters and digits from the first letter on: -1 if it is no word."""
    end, turns, is_word = start, 0, True
    while end < len(text) and DIGIT <= text[end]["kind"] < HAN and text[end]["role"] == PROSE:
        char = text[end]["char"]
        is_digit = _ZERO <= char <= _NINE
        turns += is_digit == (turns % 2 == 1)
        is_word &= not is_digit or _LETTERS[char - _ZERO] != char
        end += 1
    return end, turns if is_word and end - start <= _LONGEST_WORD else -1


@subroutine
def _respell(word: Glyphs) -> None:
    """`extra` keeps the digit, as it does for a numeral."""
    capitals = small = 0
    for i in range(len(word)):
        capitals, small = capitals + (word[i]["kind"] == UPPER), small + (word[i]["kind"] == LOWER)
    kind = UPPER if capitals and not small else LOWER
    for i in range(len(word)):
        glyph = word[i]
        if _ZERO <= glyph["char"] <= _NINE:
            glyph["extra"], glyph["kind"] = glyph["char"], kind
            glyph["char"] = glyph["sound"] = _LETTERS[glyph["char"] - _ZERO]
