"""The little that floods need to know about a message. It holds no text, name or address."""

from collections.abc import Sequence
from time import time
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from streamnb.events import Message
from streamnb.jit import kernel, subroutine
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.hashed import Keys
from streamnb.text.addresses import DIGEST_BYTES, conceal
from streamnb.text.batch import Batch
from streamnb.text.characters import DIGIT, HAN, SPACE
from streamnb.text.contacts import HANDLE, PROSE
from streamnb.text.fold import Glyphs
from streamnb.text.hashing import scramble
from streamnb.text.sketch import KEYS

# (messages, WIDTH): these columns, then the text's KEYS. An absent id, author or address is 0.
type Sightings = NDArray[np.uint32]
TIME, ID, AUTHOR, ADDRESS, TRAITS, FIRST_KEY = range(6)
WIDTH = FIRST_KEY + KEYS

# Traits, as bits.
CONTACT = 1  # the text has a link, a phone number or a handle
STOCK = 2  # it has none, and is short enough for many people to say
EXEMPT = 4  # it is empty, or was labelled clean
VOUCHED = 8  # the author's labels are clean
SHARED = 16  # the author is known to be many people

_STOCK_SIZE = 30  # characters other than spaces; a Han character counts twice
_AT = ord("@")
_NO_ADDRESS = bytes(DIGEST_BYTES)
_LOW_HALF = 0xFFFFFFFF
_CLOCK_DIGITS = 13  # of milliseconds, in an entry id that Redis chose. A producer may choose others
_CLOCK_SKEW = 3600  # seconds


def times_posted(messages: Sequence[Message]) -> Floats:
    """Each message's `time`, or else when its entry was added, or else now."""
    now = time()
    return np.array([each.time or _time_added(each.entry, now) for each in messages], np.float64)


def _time_added(entry: str, now: float) -> float:
    clock = entry.partition("-")[0]
    added = float(clock) / 1000 if len(clock) == _CLOCK_DIGITS and clock.isdecimal() else now
    return added if added < now + _CLOCK_SKEW else now


def sight(batch: Batch, times: Floats, authors: Keys, traits: Ints, key: bytes) -> Sightings:
    """`traits` has those that do not depend on the text, and `key` conceals addresses."""
    messages, sightings = batch.messages, np.zeros((len(batch), WIDTH), np.uint32)
    sightings[:, TIME], sightings[:, AUTHOR], sightings[:, TRAITS] = times, authors, traits
    sightings[:, ID] = [crc32(message.id.encode("utf-8", "surrogatepass")) for message in messages]
    if any(ips := [message.ip for message in messages]):
        addresses = [conceal(ip, key) if ip else _NO_ADDRESS for ip in ips]
        sightings[:, ADDRESS] = np.frombuffer(b"".join(addresses), "<u4")
    sightings[:, FIRST_KEY:] = batch.sketches.keys >> 32
    _read_texts(batch.folded.glyphs, batch.folded.bounds, sightings)
    if batch.posts:
        for row, post in batch.posts.items():
            if messages[row].text and not post.body.text:  # such as a picture
                digest = crc32(messages[row].text.encode("utf-8", "surrogatepass"))
                sightings[row, FIRST_KEY:] = digest ^ np.arange(KEYS)
                sightings[row, TRAITS] = traits[row] | STOCK
        _read_bylines(batch, sightings[:, TRAITS])
    return sightings


def _read_bylines(batch: Batch, traits: Sightings) -> None:
    """A contact may also stand in the title or the nickname, or be the profile link."""
    rows = [r for r in batch.posts if batch.messages[r].author_url and not traits[r] & STOCK]
    if asides := batch.asides:
        is_own = np.array([not part.is_quoted for part in asides.parts])
        rows += asides.rows[is_own & (asides.sketches.contacts > 0)].tolist()
    for row in rows:
        traits[row] = int(traits[row]) & ~STOCK | CONTACT


@kernel
def _read_texts(glyphs: Glyphs, bounds: Ints, sightings: Sightings) -> None:
    for row in range(len(sightings)):
        text = glyphs[bounds[row] : bounds[row + 1]]
        sightings[row, TRAITS] |= _traits(text)
        if sightings[row, FIRST_KEY] == 0:  # too short to sketch
            digest = _digest(text)
            for column in range(FIRST_KEY, WIDTH):
                sightings[row, column] = scramble(digest ^ column) >> 32 & _LOW_HALF


@subroutine
def _traits(text: Glyphs) -> int:
    size, has_mention = 0, False
    for i in range(len(text)):
        size += (text[i]["kind"] != SPACE) + (text[i]["kind"] == HAN)
        if text[i]["role"] != PROSE and (i == 0 or text[i - 1]["role"] == PROSE):
            if not (i and text[i]["role"] == HANDLE and text[i - 1]["char"] == _AT):
                return CONTACT
            has_mention = True
    if size < _STOCK_SIZE:  # "@ann congratulations!" asks nobody to get in touch
        return STOCK if size else EXEMPT
    return CONTACT if has_mention else 0


@subroutine
def _digest(text: Glyphs) -> int:
    """Of the letters outside contacts, as in a sketch; or of everything, if there are none."""
    letters = everything = 0
    for i in range(len(text)):
        if text[i]["kind"] != SPACE:
            everything = scramble(everything ^ (everything >> 32) ^ text[i]["char"])
        if text[i]["kind"] > DIGIT and text[i]["role"] == PROSE:
            letters = scramble(letters ^ (letters >> 32) ^ text[i]["sound"])
    return letters if letters else everything
