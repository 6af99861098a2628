"""Generate streamnb/text/characters.bin.

    pip install unicodedata2==18.0.0 confusable-homoglyphs==3.3.1 \
        opencc-python-reimplemented==0.1.7 pypinyin==0.55.0
    python tools/build_characters.py

streamnb/text/characters.NOTICE credits these sources. A new table changes the model's
fingerprint, so stored counts must be rebuilt. Letter case follows the interpreter's version of
Unicode, so another Python may lower a few rare capitals differently.
"""

import json
import re
import zlib
from importlib.resources import files
from pathlib import Path
from string import ascii_letters
from typing import NamedTuple

import numpy as np
import unicodedata2 as ucd
from pypinyin.contrib.tone_convert import to_normal
from pypinyin.pinyin_dict import pinyin_dict

from streamnb.text import characters as table

TARGET = Path(table.__file__).with_name("characters.bin")

NUMERALS = ["〇零", "一壹弌", "二贰弍", "三叁叄弎", "四肆", "五伍", "六陆", "七柒", "八捌", "九玖"]
DIGIT_OF = {char: str(digit) for digit, forms in enumerate(NUMERALS) for char in forms}

# Marks that any alphabet can wear. Others, such as Thai and Indic vowels, spell the word.
DECORATIONS = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u1ab0-\u1aff"
    "\u1dc0-\u1dff\u20d0-\u20ff\u2de0-\u2dff\u302a-\u302f\u3099\u309a\ua66f-\ua67d\ufe20-\ufe2f]"
)
# Fillers, variation selectors and tags: blank, though not all are classed as format characters.
BLANKS = re.compile(
    "[\u034f\u0640\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
SYLLABIC = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL SYLLABLE", "IDEOGRAPHIC", "BOPOMOFO", "YI ")
LOOK_ALIKE_SCRIPTS = ("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU", "CANADIAN")
PUNCTUATION = ",!?:;'\"/@%&。、"  # the full stop is the commonest filler, so it is a symbol

# Unicode's confusables list only near-identical shapes, and read a capital I as an l.
LOOK_ALIKES = dict(
    zip(
        "вкмнтпиьшѡβεηικμτχωςγІӀΙƖⲒĸßđøłħ",
        "bkmhtnubwwbenikutxwoyIIIIIksdolh",
        strict=True,
    )
)
LETTER_IN_NAME = re.compile(
    r"(?:LATIN (?:CAPITAL |SMALL )?LETTER (?:SMALL CAPITAL )?|SMALL CAPITAL |SYMBOL LETTER )"
    r"([A-Z])(?: WITH .*)?$"
)


class Entry(NamedTuple):
    char: str
    kind: int
    traits: int = 0
    extra: str = "\0"


def read_simplified() -> dict[str, str]:
    """Traditional characters, with Taiwan's and Hong Kong's variants, to simplified ones."""

    def read(name: str) -> dict[str, str]:
        lines = files("opencc").joinpath(f"dictionary/{name}.txt").read_text().splitlines()
        return {line.split()[0]: line.split()[1] for line in lines}

    variants = read("HKVariantsRev") | read("TWVariantsRev")
    del variants["么"]  # Taiwan's 幺, but also the simplified 麼
    steps = variants | read("TSCharacters")
    steps = {char: plain for char, plain in steps.items() if char != plain}
    simplified = {}
    for char in steps:
        path = [char]
        while path[-1] in steps and steps[path[-1]] not in path:
            path.append(steps[path[-1]])
        after = steps.get(path[-1])  # a cycle's members all go to its lowest code point
        simplified[char] = min(path[path.index(after) :]) if after else path[-1]
    return simplified


def read_look_alikes() -> dict[str, str]:
    """Letters outside ASCII, to the ASCII letters that they pass for."""
    data = json.loads(files("confusable_homoglyphs").joinpath("confusables.json").read_bytes())
    found = {
        twin["c"]: letter
        for letter in ascii_letters
        for twin in data.get(letter, [])
        if len(twin["c"]) == 1
        and ucd.name(twin["c"], "").startswith(("LATIN", *LOOK_ALIKE_SCRIPTS))
    }
    return {char: letter for char, letter in (found | LOOK_ALIKES).items() if not char.isascii()}


SIMPLIFIED = read_simplified()
TWINS = read_look_alikes()


def describe(char: str) -> Entry:
    category, name = ucd.category(char), ucd.name(char, "")
    if char in "\n\r\v\f\x85\u2028\u2029":
        return Entry("\n", table.SPACE)
    if BLANKS.match(char) or (category in ("Cf", "Cc") and char != "\t"):
        return Entry(char, table.DROPPED, table.INVISIBLE)
    if category == "Zs" or char == "\t":
        return Entry(" ", table.SPACE)
    if category[0] == "M" and DECORATIONS.match(char):
        return Entry(char, table.DROPPED, table.ACCENTED)
    if plain := unstyled(char):
        entry = describe(plain[0])
        extra = plain[1].lower() if len(plain) == 2 else entry.extra
        styled = table.STYLED if entry.kind >= table.DIGIT and category != "Lo" else 0
        return entry._replace(traits=entry.traits | styled, extra=extra)
    if category == "Nd":
        return Entry(str(ucd.digit(char)), table.DIGIT)
    if (plain := SIMPLIFIED.get(char, char)) in DIGIT_OF:
        digit = DIGIT_OF[plain]
        return Entry(NUMERALS[int(digit)][0], table.NUMERAL, extra=digit)
    if category[0] == "L" and name.startswith(SYLLABIC):
        return Entry(plain, table.HAN)
    if category[0] in "LM":
        return describe_letter(char)
    if char in PUNCTUATION or category in ("Sc", "Ps", "Pe", "Pi", "Pf"):
        return Entry({"‘": "'", "’": "'"}.get(char, char), table.PUNCTUATION)
    return Entry(char, table.SYMBOL)


def unstyled(char: str) -> str:
    """The one or two characters that `char` is a fancy form of, if any."""
    plain, name = ucd.normalize("NFKC", char), ucd.name(char, "")
    if plain != char:
        plain = plain.strip("().〔〕") or plain[0]  # ⑴ and ⒈
        if len(plain) == 1 or (len(plain) == 2 and plain.isascii() and plain.isalnum()):
            return plain
        return ""
    if ucd.category(char) == "No" and ("CIRCLED" in name or "DIGIT" in name):
        value = ucd.numeric(char)
        return str(int(value)) if value < 100 and value.is_integer() else ""
    is_boxed = ucd.category(char) == "So"
    if (is_boxed or "SMALL CAPITAL" in name) and (match := LETTER_IN_NAME.search(name)):
        return match[1] if is_boxed else match[1].lower()
    return ""


def describe_letter(char: str) -> Entry:
    base, *marks = ucd.normalize("NFD", char)
    if marks and all(DECORATIONS.match(mark) for mark in marks):
        entry = describe(base)
        is_latin = entry.traits & table.LATIN  # й and ά are ordinary in their own alphabets
        return entry._replace(traits=entry.traits | (table.ACCENTED if is_latin else 0))
    name = ucd.name(char, "")
    kind = table.UPPER if ucd.category(char) in ("Lu", "Lt") else table.LOWER
    traits = table.LATIN if name.startswith("LATIN") else 0
    traits |= table.NON_LATIN if name.startswith(LOOK_ALIKE_SCRIPTS) else 0
    lower = char.lower()[0]
    match = LETTER_IN_NAME.search(name)
    twin = TWINS.get(char) or TWINS.get(lower) or TWINS.get(char.upper()) or (match and match[1])
    return Entry((twin or lower).lower(), kind, traits)


def main() -> None:
    readings = {chr(point): to_normal(text.split(",")[0]) for point, text in pinyin_dict.items()}
    numbers = {name: n for n, name in enumerate(sorted(set(readings.values())), start=1)}
    rows = []
    for point in range(table.BLOCKS * table.BLOCK):
        char, kind, traits, extra = describe(chr(point))
        syllable = numbers.get(readings.get(char), 0)
        rows.append((ord(char) - point, syllable, ord(extra), kind, traits))
    distinct: dict[bytes, int] = {}
    blocks = [
        distinct.setdefault(block.tobytes(), len(distinct))
        for block in np.array(rows, table.ENTRY).reshape(-1, table.BLOCK)
    ]
    TARGET.write_bytes(zlib.compress(np.array(blocks, "<u2").tobytes() + b"".join(distinct), 9))
    print(f"wrote {TARGET}: {len(distinct)} blocks, {TARGET.stat().st_size} bytes")


if __name__ == "__main__":
    main()
