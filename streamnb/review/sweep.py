"""After a spam label: finding its copies, and its author's other posts, that are published."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from streamnb.config.settings import Settings
from streamnb.events import Message
from streamnb.labels.ledger import Record, read_records
from streamnb.messages.lookup import Edit, read_entry
from streamnb.messages.traffic import DAY_MS
from streamnb.review.flags import flag
from streamnb.review.recent import STREAMS, read_back
from streamnb.review.standing import Standing
from streamnb.review.triage import sketch_starts
from streamnb.storage.database import Database, now_ms
from streamnb.storage.lease import new_token
from streamnb.storage.scripts import Script
from streamnb.storage.streams import field_names
from streamnb.text.sketch import SHARED_KEYS

_HOLD = Script("review/hold_sweep")
_ENTRIES_PER_STEP = 48  # about a millisecond, during which verdicts contend for the GIL
_LABELS_PER_STEP, _LABELS_PER_SWEEP = 256, 4096
_POSTS_PER_AUTHOR = 50


def sweep(db: Database) -> Iterator[None]:
    """One look through the last day serves all the labels since the last. Yields after each step.

    One worker sweeps at a time. If it stops halfway, the next starts again.
    """
    holder = new_token()
    if (swept := db.run(_HOLD, holder=holder)) is None:
        return
    for _ in _steps(db, int(swept), holder):
        yield
        if db.run(_HOLD, holder=holder) is None:
            return


def _steps(db: Database, swept: int, holder: str) -> Iterator[None]:
    order, suspects = db.key["order"], Suspects(db.settings)
    _, last = db.call("ZRANGE", order, -1, -1, "WITHSCORES") or ("", 0)
    newer = ("ZRANGE", order, f"({swept}", last, "BYSCORE", "LIMIT", 0, _LABELS_PER_SWEEP)
    flat = db.call(*newer, "WITHSCORES")
    ids = list(map(bytes.decode, flat[::2]))
    for first in range(0, len(ids), _LABELS_PER_STEP):
        suspects.add(list(read_records(db, ids[first : first + _LABELS_PER_STEP]).values()))
        yield
    names, room = field_names(db.settings, "messages"), db.settings.review.max_items
    for stream in STREAMS if suspects else ():
        for entries in read_back(db, stream, since=now_ms() - DAY_MS, most=_ENTRIES_PER_STEP):
            read = (read_entry(names, stream, entry.decode(), flat) for entry, flat in entries)
            room -= _flag_published(db, suspects.among([m for m in read if m and not m.private]))
            if room <= 0:
                break
            yield
    db.run(_HOLD, holder=holder, swept=int(flat[-1] if ids else last))


class Suspects:
    """What some spam labels point to. Each label is known by its place in the ledger's order."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shared_authors = {"", *map(str.casefold, settings.behaviour.shared_authors)}
        self._texts: dict[str, int] = {}
        self._keys: dict[int, int] = {}
        self._authors: dict[str, int] = {}
        self._posts_of = Counter[str]()

    def __bool__(self) -> bool:
        return bool(self._texts)

    def add(self, records: Sequence[Record]) -> None:
        spam = [record for record in records if self._is_fresh_spam(record)]
        messages = [record.current.message() for record in spam]
        for record, message, keys in zip(spam, messages, self._sketch(messages), strict=True):
            self._texts[_fingerprint_under_any_name(message)] = record.seq
            self._keys.update(dict.fromkeys(keys, record.seq))
            if message.author.casefold() not in self._shared_authors:
                self._authors[message.author] = record.seq

    def among(self, messages: Sequence[Message]) -> list[tuple[Message, dict[str, int]]]:
        """The suspects, each with the note that says why."""
        found = []
        for message, keys in zip(messages, self._sketch(messages), strict=True):
            if seq := self._texts.get(_fingerprint_under_any_name(message)) or self._nearest(keys):
                found.append((message, {"source": seq, "is_copy": True}))
            elif seq := self._authors.get(message.author, 0):
                self._posts_of[message.author] += 1
                if self._posts_of[message.author] <= _POSTS_PER_AUTHOR:
                    found.append((message, {"source": seq, "is_copy": False}))
        return found

    def _nearest(self, keys: list[int]) -> int:
        seqs = [self._keys[key] for key in keys if key in self._keys]
        return max(seqs, key=seqs.count) if len(seqs) >= SHARED_KEYS else 0

    def _is_fresh_spam(self, record: Record) -> bool:
        act = record.current
        is_spam = act.label not in (None, self._settings.model.classes[0])
        return is_spam and not (act.from_file or act.private) and act.at > now_ms() - DAY_MS

    def _sketch(self, messages: Sequence[Message]) -> list[list[int]]:
        return sketch_starts(messages, markup=self._settings.model.markup)


def _flag_published(db: Database, suspects: list[tuple[Message, dict[str, int]]]) -> int:
    """Returns how many were flagged. Edits come newest first, and only the latest is published."""
    latest = {message.id: (message, note) for message, note in reversed(suspects)}
    flagged = set()

    def published(standing: Standing, queued: Edit | None) -> Edit | None:
        message, note = latest[standing.id]
        if standing.latest_entry != message.entry or standing.label_on(message.entry):
            return None
        edit = replace(standing.edits.known[-1], message=message)
        if queued and queued.entry == edit.entry:
            if queued.issued.queue_for(private=False) in ("review", "audit"):
                return None  # it comes before a moderator as it is
            edit = queued
        if not edit.issued.is_published or standing.is_unverified:
            return None
        flagged.add(standing.id)
        return edit.noting(**note)

    flag(db, list(latest), published)
    return len(flagged)


def _fingerprint_under_any_name(message: Message) -> str:
    return Message(message.text, message.attrs, title=message.title).fingerprint()
