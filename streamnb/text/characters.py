"""What each code point stands for, from a table that tools/build_characters.py generates.

The table is shipped, so that counts do not depend on the interpreter's version of Unicode.
"""

import zlib
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Kinds. Those from DIGIT up are "solid": they spell the text, and the rest are gaps in it.
# HAN also covers kana and Hangul syllables. Folding turns a NUMERAL into a DIGIT or a HAN.
DROPPED, SPACE, PUNCTUATION, SYMBOL, DIGIT, LOWER, UPPER, HAN, NUMERAL = range(9)

# Traits, as bits. A letter is NON_LATIN if its alphabet has letters that pass for Latin ones.
INVISIBLE, ACCENTED, STYLED, LATIN, NON_LATIN = (1 << bit for bit in range(5))

BLOCK = 256  # code points; equal blocks are stored once
BLOCKS = 0x110000 // BLOCK
ENTRY = np.dtype(
    [
        ("shift", "<i4"),  # from the code point to its plain, lower-case form
        ("syllable", "<u2"),  # its pinyin without the tone, numbered from 1
        ("extra", "u1"),  # the ASCII second half of a ligature, or a NUMERAL's digit
        ("kind", "u1"),
        ("traits", "u1"),
    ]
)


class Characters(NamedTuple):
    """Code point `p` is `entries[blocks[p // BLOCK], p % BLOCK]`."""

    blocks: NDArray[np.uint16]
    entries: NDArray[np.void]
    digest: str


@cache
def characters() -> Characters:
    data = zlib.decompress(files("streamnb.text").joinpath("characters.bin").read_bytes())
    blocks = np.frombuffer(data, "<u2", BLOCKS)
    entries = np.frombuffer(data, ENTRY, offset=blocks.nbytes).reshape(-1, BLOCK)
    return Characters(blocks, entries, blake2b(data, digest_size=8).hexdigest())
