"""Counts recent near copies by author, by address and across new accounts, in 25 MB.

Every table has a fixed size. A key has one place in it, and takes that over from whatever was
there, so heavy traffic makes counts too low and never too high.
"""

from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.config.behaviour import BehaviourSettings
from streamnb.engine.sightings import (
    ADDRESS,
    AUTHOR,
    CONTACT,
    EXEMPT,
    FIRST_KEY,
    ID,
    SHARED,
    STOCK,
    TIME,
    TRAITS,
    VOUCHED,
    Sightings,
)
from streamnb.jit import kernel, prefetch, subroutine
from streamnb.models.base import Floats, Ints
from streamnb.text.hashing import scramble
from streamnb.text.sketch import KEYS, SHARED_KEYS

type Cells = NDArray[np.uint32]  # (places, columns); the first column tells which key is there

# What is found about each sighting. KIND is one of the next line's, or 0.
KIND, COUNT, SECONDS, ACCOUNTS, IS_CROWD = range(5)
BY_AUTHOR, BY_ADDRESS, WAVE = 1, 2, 3

_WAVE_ACCOUNTS, _WAVE_MEMBER, _ANSWER = 4, 5, 6  # more kinds of key
_FAMILY_KEYS = 1 << 20
_STEPS = 10  # in which the window slides
_FULL_STEP = 0xFFFF  # copies
_NEWEST_STEP, _SINCE = 1, 2  # a tally's columns
_FIRST_SEEN, _TEXTS, _LOAD, _LAST_SEEN = 1, 2, 3, 4  # a sender's

# Only different texts without a contact count, so that spam does not build a history.
_REGULAR_TEXTS, _REGULAR_SECONDS = 3, 24 * 3600  # an account is no longer new
_TALKATIVE_TEXTS = 30  # a sender may well say "ok" five times
# A talkative sender with this share of the latest messages is many people: a guest or a proxy.
_CROWD_SHARE, _LATEST = 0.25, 1000
_CROWD_COPIES = 4  # times as many as one person's make a flood
_LOAD_UNIT = 1 << 16
_LOOK_AHEAD = 4  # sightings
_LOW_HALF = 0xFFFFFFFF


class _Memory(NamedTuple):
    families: Cells  # from a text's key to its family of near copies
    tallies: Cells  # from a family and a sender to its latest copies
    steps: NDArray[np.uint16]  # for each tally, the copies in each step of the window
    senders: Cells
    answers: Cells  # from a family and a message's id to what was found about it
    seen: Ints  # (1,): how many sightings


class Floods:
    def __init__(self, settings: BehaviourSettings) -> None:
        self.settings = settings
        self._memory = _Memory(
            families=np.zeros((_FAMILY_KEYS, 2), np.uint32),
            tallies=np.zeros((1 << 18, _SINCE + 1), np.uint32),
            steps=np.zeros((1 << 18, _STEPS + 1), np.uint16),
            senders=np.zeros((1 << 18, _LAST_SEEN + 1), np.uint32),
            answers=np.zeros((1 << 17, 1 + IS_CROWD), np.uint32),
            seen=np.zeros(1, np.int64),
        )

    def observe(self, sightings: Sightings) -> Ints:
        """Count each sighting in turn. Returns (sightings, KIND to IS_CROWD)."""
        settings, found = self.settings, np.zeros((len(sightings), IS_CROWD + 1), np.int64)
        limits = (60 * settings.minutes, settings.flood_copies, settings.wave_accounts)
        _observe(self._memory, sightings, np.array(limits, np.float64), found)
        return found


@kernel
def _observe(memory: _Memory, sightings: Sightings, limits: Floats, found: Ints) -> None:
    families, candidates = np.zeros(len(sightings), np.int64), np.empty(KEYS, np.int64)
    last = len(sightings) - 1
    for row in range(len(sightings)):
        for key in sightings[min(row + _LOOK_AHEAD, last), FIRST_KEY:]:
            prefetch(memory.families, key % _FAMILY_KEYS, 0)
        if _has_sender(sightings[row]) and not sightings[row, TRAITS] & EXEMPT:
            families[row] = _join_family(memory.families, sightings[row, FIRST_KEY:], candidates)
    for row in range(len(sightings)):
        sighting, family, ahead = sightings[row], families[row], min(row + _LOOK_AHEAD, last)
        _prepare(memory, sightings[ahead], families[ahead])
        if not _has_sender(sighting):
            continue
        memory.seen[0] += 1
        author = _meet(memory, BY_AUTHOR, sighting[AUTHOR], sighting[TIME])
        address = _meet(memory, BY_ADDRESS, sighting[ADDRESS], sighting[TIME])
        found[row, IS_CROWD] = sighting[TRAITS] & SHARED or _is_crowd(memory, author)
        if sighting[TRAITS] & EXEMPT:
            continue
        answer, is_new = _claim(memory.answers, _answer_key(sighting, family))
        if is_new or sighting[ID] == 0:
            _count(memory, sighting, family, author, address, limits, found[row])
            for column in range(IS_CROWD):
                memory.answers[answer, 1 + column] = found[row, column]
        for column in range(IS_CROWD):
            found[row, column] = memory.answers[answer, 1 + column]


@subroutine
def _has_sender(sighting: Sightings) -> bool:
    return bool(sighting[AUTHOR] or sighting[ADDRESS])


@subroutine
def _answer_key(sighting: Sightings, family: int) -> int:
    """An edit or a redelivery gets the first answer again, unless it brings the first contact."""
    return _key(_ANSWER + (sighting[TRAITS] & CONTACT), family, sighting[ID])


@subroutine
def _prepare(memory: _Memory, sighting: Sightings, family: int) -> None:
    """Waiting for memory is most of the work, so start loading what a later sighting will need."""
    prefetch(memory.answers, _place(memory.answers, _answer_key(sighting, family)), 0)
    for kind, name in ((BY_AUTHOR, sighting[AUTHOR]), (BY_ADDRESS, sighting[ADDRESS])):
        prefetch(memory.senders, _place(memory.senders, _key(kind, 0, name)), 0)
        tally = _place(memory.tallies, _key(kind, family, name))
        prefetch(memory.tallies, tally, 0)
        prefetch(memory.steps, tally, 0)
        prefetch(memory.steps, tally, _STEPS)


@subroutine
def _count(
    memory: _Memory,
    sighting: Sightings,
    family: int,
    author: int,
    address: int,
    limits: Floats,
    found: Ints,
) -> None:
    """`author` and `address` are places among the senders."""
    window, flood_copies, wave_accounts = limits[0], limits[1], limits[2]
    now, traits, senders = sighting[TIME], sighting[TRAITS], memory.senders
    # Where one of the two is many people, the other tells them apart.
    by_author = author >= 0 and not (found[IS_CROWD] and address >= 0)
    address_is_crowd = _is_crowd(memory, address)
    by_address = address >= 0 and not (by_author and address_is_crowd)
    for kind in (BY_ADDRESS, BY_AUTHOR):
        if by_author if kind == BY_AUTHOR else by_address:
            sender = senders[author if kind == BY_AUTHOR else address]
            name = sighting[AUTHOR if kind == BY_AUTHOR else ADDRESS]
            count, seconds = _tally(memory, _key(kind, family, name), now, window, 1)
            sender[_TEXTS] += count == 1 and not traits & CONTACT
            is_crowd = found[IS_CROWD] != 0 if kind == BY_AUTHOR else address_is_crowd
            if traits & STOCK and (is_crowd or sender[_TEXTS] >= _TALKATIVE_TEXTS):
                continue
            if 0 < flood_copies * (_CROWD_COPIES if is_crowd else 1) <= count:
                found[KIND], found[COUNT], found[SECONDS] = kind, count, seconds
    if not traits & CONTACT:
        return
    account = senders[author if by_author else address]
    is_old = account[_FIRST_SEEN] + _REGULAR_SECONDS <= now
    if traits & VOUCHED or (is_old and account[_TEXTS] >= _REGULAR_TEXTS):
        return
    own, _ = _tally(memory, _key(_WAVE_MEMBER, family, account[0]), now, window, 1)
    count, seconds = _tally(memory, _key(WAVE, family, 0), now, window, 1)
    accounts, _ = _tally(memory, _key(_WAVE_ACCOUNTS, family, 0), now, window, int(own == 1))
    if 0 < wave_accounts <= accounts:
        found[KIND], found[COUNT], found[SECONDS], found[ACCOUNTS] = WAVE, count, seconds, accounts


@subroutine
def _join_family(families: Cells, keys: Cells, candidates: Ints) -> int:
    """The family that most of the keys were last seen in, or a new one. They now belong to it."""
    family = known = 0
    for key in keys:
        family = scramble(family ^ key) >> 32 & _LOW_HALF
        if families[key % _FAMILY_KEYS, 0] == key:
            candidates[known] = families[key % _FAMILY_KEYS, 1]
            known += 1
    most = SHARED_KEYS - 1
    for first in range(known):
        votes = 0
        for other in range(first, known):
            votes += candidates[other] == candidates[first]
        if votes > most:
            family, most = candidates[first], votes
    for key in keys:
        families[key % _FAMILY_KEYS, 0], families[key % _FAMILY_KEYS, 1] = key, family
    return family


@subroutine
def _tally(memory: _Memory, key: int, now: int, window: float, amount: int) -> tuple[int, int]:
    """Add to a count. Returns the count within the window, and the seconds that it spans."""
    (place, is_new), step = _claim(memory.tallies, key), int(now * _STEPS / window)
    tally, steps = memory.tallies[place], memory.steps[place]
    newest = int(tally[_NEWEST_STEP])
    if step < newest - _STEPS:  # an old message among recent ones
        return amount, 0
    for passed in range(step - _STEPS if is_new else max(newest + 1, step - _STEPS), step + 1):
        steps[passed % (_STEPS + 1)] = 0
    count = 0
    for copies in steps:
        count += copies
    steps[step % (_STEPS + 1)] = min(steps[step % (_STEPS + 1)] + amount, _FULL_STEP)
    tally[_NEWEST_STEP] = max(newest, step)
    tally[_SINCE] = min(tally[_SINCE], now) if count else now
    return count + amount, min(np.int64(now) - tally[_SINCE], int(window))


@subroutine
def _meet(memory: _Memory, kind: int, name: int, now: int) -> int:
    """Note one more message from a sender. Returns its place, or -1 if there is no sender."""
    if name == 0:
        return -1
    place, is_new = _claim(memory.senders, _key(kind, 0, name))
    sender = memory.senders[place]
    if is_new:
        sender[_FIRST_SEEN], sender[_LOAD] = now, _LOAD_UNIT
    else:
        others = (memory.seen[0] - sender[_LAST_SEEN]) & _LOW_HALF
        sender[_LOAD] = int(sender[_LOAD] * exp(-others / _LATEST)) + _LOAD_UNIT
    sender[_LAST_SEEN] = memory.seen[0] & _LOW_HALF
    return place


@subroutine
def _is_crowd(memory: _Memory, place: int) -> bool:
    if place < 0 or memory.senders[place, _TEXTS] < _TALKATIVE_TEXTS:
        return False
    all_load = _LOAD_UNIT * _LATEST * (1 - exp(-memory.seen[0] / _LATEST))
    return bool(memory.senders[place, _LOAD] >= _CROWD_SHARE * all_load)


@subroutine
def _key(kind: int, family: int, name: int) -> int:
    key = scramble(scramble(family << 4 | kind) ^ name)
    return scramble(key ^ (key >> 32))


@subroutine
def _place(cells: Cells, key: int) -> int:
    return (key >> 40) & (len(cells) - 1)


@subroutine
def _claim(cells: Cells, key: int) -> tuple[int, bool]:
    """The key's place, and whether it is new there. A new key's other columns are 0."""
    place, tag = _place(cells, key), (key >> 8) & _LOW_HALF | 1
    if cells[place, 0] == tag:
        return place, False
    for column in range(1, cells.shape[1]):
        cells[place, column] = 0
    cells[place, 0] = tag
    return place, True
