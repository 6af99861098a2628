"""Ways to rewrite a text so that people still read it and a naive filter does not."""

import random
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from string import ascii_lowercase, ascii_uppercase, digits

type Disguise = Callable[[str, random.Random], str]


def swap(plain: str, fancy: str, share: float = 1) -> Disguise:
    table = dict(zip(plain, fancy, strict=True))
    return lambda text, rng: "".join(table.get(c, c) if rng.random() < share else c for c in text)


def run_from(first: str, count: int) -> str:
    return "".join(chr(ord(first) + i) for i in range(count))


def between_letters(fillers: str, share: float = 1) -> Disguise:
    def disguise(text: str, rng: random.Random) -> str:
        return "".join(
            char + rng.choice(fillers)
            if char.isalnum() and following.isalnum() and rng.random() < share
            else char
            for char, following in zip(text, text[1:] + " ", strict=False)
        )

    return disguise


def between_all(filler: str) -> Disguise:
    return lambda text, _: filler.join(text)


def accents(text: str, rng: random.Random) -> str:
    marked = between_letters("\u0301\u0308\u0323\u0336\u0489", 0.5)(text, rng)
    return unicodedata.normalize("NFC", marked)


@cache
def _to_traditional() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("s2tw").convert


def traditional(text: str, _: random.Random) -> str:
    return text if text.isascii() else _to_traditional()(text)


@cache
def _homophones() -> dict[str, list[str]]:
    """For each of GB 2312's 3,755 common characters, the others that are read like it."""
    from pypinyin import lazy_pinyin

    pairs = [bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF)]
    by_sound = defaultdict(list)
    for char in (pair.decode("gb2312") for pair in pairs[:3755]):
        by_sound[lazy_pinyin(char)[0]].append(char)
    return {c: [o for o in group if o != c] or [c] for group in by_sound.values() for c in group}


def homophones(text: str, rng: random.Random) -> str:
    others = _homophones()
    return "".join(rng.choice(others[c]) if c in others and rng.random() < 0.3 else c for c in text)


LETTERS = ascii_uppercase + ascii_lowercase
DISGUISES: dict[str, Disguise] = {
    "invisible characters": between_letters("\u200b\u200c\u200d\u2060\ufeff\u00ad\u3164"),
    "combining marks": accents,
    "full-width": swap(run_from("!", 94), run_from("！", 94)),
    "circled": swap(LETTERS + digits, run_from("Ⓐ", 52) + "⓪" + run_from("①", 9)),
    "mathematical": swap(LETTERS + digits, run_from("𝐀", 52) + run_from("𝟎", 10)),
    "small capitals": swap(LETTERS, "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ" * 2),
    "Cyrillic look-alikes": swap("aceijopsxyABCEHKMOPTX", "асеіјорѕхуАВСЕНКМОРТХ"),
    "Greek look-alikes": swap("aikopuvABEHIKMNOPTXYZ", "αικορυνΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"),
    "Latin for Cyrillic": swap("асеорхуАВСЕНКМОРТХ", "aceopxyABCEHKMOPTX"),
    "spaces between letters": between_letters(" "),
    "spaces between all": between_all(" "),
    "dots between letters": between_letters("."),
    "dots between all": between_all("."),
    "symbols and emoji": between_letters("*-_~|/·★♥🔥💰"),
    "symbols in 30% of gaps": between_letters(".*-_~★🔥", 0.3),
    "symbols in 10% of gaps": between_letters(".*-_~★🔥", 0.1),
    "spaces in 30% of gaps": between_letters(" ", 0.3),
    "traditional": traditional,
    "digits as 一": swap(digits, "〇一二三四五六七八九"),
    "digits as 壹": swap(digits, "零壹贰叁肆伍陆柒捌玖"),
    "homophones, 30%": homophones,
    "reversed": lambda text, _: "\n".join(f"\u202e{line[::-1]}" for line in text.split("\n")),
    "digits for letters": swap("aeiostAEIOST", "431057" * 2),
    "digits for 30% of letters": swap("aeiostAEIOST", "431057" * 2, 0.3),
}
