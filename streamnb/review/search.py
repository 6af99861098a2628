"""Finding messages by their words, author or id, by reading through all that is kept."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b
from typing import Annotated

import msgspec

from streamnb.errors import InputError
from streamnb.events import Message
from streamnb.labels.ledger import decode_record
from streamnb.messages.judge import Judge
from streamnb.messages.lookup import Edit, fetch_messages, read_entry, read_item
from streamnb.review import queue
from streamnb.review.recent import STREAMS, read_back
from streamnb.review.rows import Row
from streamnb.review.showing import Candidate, show
from streamnb.review.standing import Standing, read_standings
from streamnb.review.triage import sketch_starts
from streamnb.storage.streams import field_names
from streamnb.text.sketch import SHARED_KEYS

_ROWS = 20
_SECONDS = 0.4  # of reading, for one reply
_IDS_PER_STEP = 500
_ENTRY = re.compile(r"[0-9]{1,19}-[0-9]{1,19}")
_SOURCES = ("id", "blocked", "review", "flagged", "audit", "ledger", *STREAMS)


class SearchCursor(msgspec.Struct, array_like=True):
    """Each source is read newest first. A message can be in several, and can move between them."""

    source: Annotated[int, msgspec.Meta(ge=0, le=len(_SOURCES))] = 0
    score: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0  # of the last that was read, if any
    name: str = ""  # and its id or entry
    shown: set[str] = set()  # digests of ids


class AuthorRecord(msgspec.Struct):
    """How many labels of the first class an author has, and how many of any other."""

    clean: int
    spam: int


class Results(msgspec.Struct):
    """One row a message. While there is a `next`, the search has not reached its end."""

    rows: list[Row]
    next: str | None
    record: AuthorRecord | None = None


type Step = tuple[int, str, Message | None]  # how far the reading has come, and what it found there


class Search:
    sources: tuple[str, ...] = _SOURCES

    def __init__(self, judge: Judge, query: str = "", author: str = "") -> None:
        self._judge, self._db = judge, judge.mirror.db
        self._query, self._author = query.strip(), author
        self._words = query.casefold().split()
        self._needles = [*self._words, author.casefold()]

    def page(self, start: str | None) -> Results:
        cursor, found = _read_cursor(start), list[Edit]()
        deadline = time.monotonic() + _SECONDS
        for message in self._read(cursor):
            is_new = message and _digest(message.id) not in cursor.shown
            if message and is_new and self._matches(message) and (edit := self._edit(message)):
                cursor.shown.add(_digest(message.id))
                found.append(edit)
            if len(found) == _ROWS or time.monotonic() > deadline:
                break
        rows = show(self._judge, [Candidate([[edit]]) for edit in found])
        has_more = cursor.source < len(_SOURCES)
        return Results(
            rows, msgspec.json.encode(cursor).decode() if has_more else None, self._record()
        )

    def _record(self) -> AuthorRecord | None:
        if not self._author:
            return None
        with self._judge.in_session() as engine:
            return AuthorRecord(*engine.classifier.authors.record(self._author))

    def _read(self, cursor: SearchCursor) -> Iterator[Message | None]:
        """Messages that may match, and None now and then. `cursor` keeps up."""
        while cursor.source < len(_SOURCES):
            source = _SOURCES[cursor.source]
            if source not in self.sources:
                steps: Iterator[Step] = iter(())
            elif source == "id":
                steps = self._by_id(cursor)
            elif source in STREAMS:
                steps = self._in_stream(source, cursor)
            else:
                steps = self._in_set(source, cursor)
            for cursor.score, cursor.name, message in steps:
                yield message
            cursor.source, cursor.score, cursor.name = cursor.source + 1, 0, ""

    def _by_id(self, cursor: SearchCursor) -> Iterator[Step]:
        if self._query and not cursor.name:
            latest = self._standing(self._query).edits.known[-1:]
            fetch_messages(self._db, latest)
            yield from ((0, self._query, edit.message) for edit in latest)

    def _in_set(self, source: str, cursor: SearchCursor) -> Iterator[Step]:
        order, store = ("order", "ledger") if source == "ledger" else (f"queue_{source}", "queue")
        while places := queue.list_below(self._db, order, (cursor.score, cursor.name)):
            while places:
                values = queue.read_stored(self._db, store, [i for _, i in places[:_IDS_PER_STEP]])
                yield from self._sift(
                    [
                        (score, name, _read_stored(store, name, stored))
                        for (score, name), stored in zip(places, values, strict=False)
                        if stored and self._may_match(name.encode() + stored)
                    ]
                )
                yield *places[len(values) - 1], None
                del places[: len(values)]

    def _sift(self, steps: list[Step]) -> list[Step]:
        return steps

    def _in_stream(self, stream: str, cursor: SearchCursor) -> Iterator[Step]:
        names = field_names(self._db.settings, "messages")
        for entries in read_back(self._db, stream, cursor.name.encode()):
            wholes = [b" ".join(flat) for _, flat in entries]
            if self._may_match(b" ".join(wholes)):
                for (entry, flat), whole in zip(entries, wholes, strict=True):
                    if self._may_match(whole):
                        yield 0, entry.decode(), read_entry(names, stream, entry.decode(), flat)
            yield 0, entries[-1][0].decode(), None

    def _may_match(self, stored: bytes) -> bool:
        """Every format holds text as plain UTF-8, so most are ruled out without being parsed."""
        whole = stored.decode(errors="replace").casefold()
        return all(needle in whole for needle in self._needles)

    def _matches(self, message: Message) -> bool:
        if self._author and message.author != self._author:
            return False
        text, _, *byline = message.content()
        readable = " ".join([text, message.author, *byline]).casefold()
        return message.id == self._query or all(word in readable for word in self._words)

    def _edit(self, message: Message) -> Edit | None:
        """None for a message that is private, or that has no verdict yet to say so."""
        standing = self._standing(message.id)
        if standing.is_hidden or message.private:
            return None
        if act := standing.last_act_on(message.entry):
            return standing.as_labelled(act)
        known = standing.edits.named(message.entry)
        return replace(known, message=message) if known else None

    def _standing(self, message_id: str) -> Standing:
        return read_standings(self._db, [message_id])[message_id]


class Originals(Search):
    """The labelled messages of which a text is a copy, or a near copy."""

    sources = ("ledger",)

    def __init__(self, judge: Judge, text: str) -> None:
        super().__init__(judge)
        self._text = text

    def _sift(self, steps: list[Step]) -> list[Step]:
        messages = [Message(self._text), *(message or Message() for *_, message in steps)]
        wanted, *others = sketch_starts(messages, markup=self._db.settings.model.markup)
        return [
            step
            for step, message, keys in zip(steps, messages[1:], others, strict=True)
            if message.text == self._text or len({*wanted} & {*keys}) >= SHARED_KEYS
        ]


def _read_stored(store: str, name: str, stored: bytes) -> Message | None:
    if store == "queue":
        return read_item(stored).message
    record = decode_record(stored)
    return record.current.message(name) if record.stands else None


def _read_cursor(start: str | None) -> SearchCursor:
    try:
        cursor = msgspec.json.decode(start or "[]", type=SearchCursor)
    except msgspec.DecodeError:
        cursor = None
    is_in_stream = cursor and cursor.name and cursor.source >= _SOURCES.index(STREAMS[0])
    if not cursor or (is_in_stream and not _ENTRY.fullmatch(cursor.name)):
        raise InputError("`start` is not the `next` of a search")
    return cursor


def _digest(message_id: str) -> str:
    return blake2b(message_id.encode(), digest_size=6).hexdigest()
