r"""Finding a recent message, and the verdict that it got, by its id.

The index holds one line for each edit of an id, and begins with "~" if older lines were cut:

    \nSOURCE ENTRY SCORE ACTION UNCAPPED FLAGS LABEL[\tNOTES]

SOURCE is m for the messages stream and d for direct. An item, as the queue and the traffic sample
keep, is such a line, another "\n", and its own copy of the message. NOTES is a JSON object:

    finding, cause      why behaviour, a rule or a copy set the action
    chance              how likely the message was to be offered to a moderator
    released            it was held, and then the model let it go
    reporters           digests of the readers who reported it
    source, is_copy     the place, in the ledger's order, of a spam label on its text or author
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from streamnb.errors import InvalidEntryError
from streamnb.events import ACTIONS, REASONS, Action, Message, parse_message
from streamnb.storage.database import Database, entry_place, entry_time
from streamnb.storage.keys import LOOKUPS
from streamnb.storage.streams import FieldNames, field_names

_AUDIT, _PRIVATE, _REASON_SHIFT = 1, 2, 2  # in FLAGS
_REASONS = ("", *REASONS)  # format 1 recorded none
_FLAGS = {"reporters", "source"}  # notes that bring a message to a moderator
_encode_message = msgspec.msgpack.Encoder().encode
_decode_message = msgspec.msgpack.Decoder(Message).decode


class Issued(msgspec.Struct, array_like=True, frozen=True):
    """A verdict as it was given. An invalid message's has no label."""

    label: str
    score: float
    action: Action
    uncapped: Action  # what the action would have been with no brake or shadow mode
    audit: bool
    reason: str = ""
    at: int = 0  # ms
    notes: dict[str, Any] = {}

    def queue_for(self, private: bool) -> str:
        """Where its message waits, if anywhere."""
        if private:
            return "private" if self.is_held else ""
        if self.audit:
            return "audit"
        if "review" in (self.action, self.uncapped) and "released" not in self.notes:
            return "review"
        if self.is_flagged:
            return "flagged"
        return "blocked" if self.uncapped == "block" else ""

    @property
    def is_held(self) -> bool:
        return self.action == "review" and "released" not in self.notes

    @property
    def is_published(self) -> bool:
        return self.action != "block" and not self.is_held

    @property
    def is_flagged(self) -> bool:
        return not _FLAGS.isdisjoint(self.notes)

    @property
    def chance(self) -> float:
        """How likely streamnb was to ask for its label."""
        return float(self.notes.get("chance", self.action == "review"))

    def summary(self, private: bool) -> str:
        """The part of a line between the score and the notes."""
        flags = (
            self.audit * _AUDIT | private * _PRIVATE | _REASONS.index(self.reason) << _REASON_SHIFT
        )
        return f" {ACTIONS.index(self.action)} {ACTIONS.index(self.uncapped)} {flags} {self.label}"


@dataclass
class Edit:
    """One version of a message. `message` is None until it is fetched, or if it is gone."""

    stream: str
    entry: str
    issued: Issued
    private: bool = False
    message: Message | None = None

    @property
    def fetched(self) -> Message:
        assert self.message is not None
        return self.message

    def noting(self, **notes: Any) -> Edit:
        issued = msgspec.structs.replace(self.issued, notes=self.issued.notes | notes)
        return replace(self, issued=issued)

    def as_line(self) -> str:
        line = f"\n{self.stream[0]} {self.entry} {self.issued.score!r}"
        return line + self.issued.summary(self.private) + write_notes(self.issued.notes)

    def as_item(self) -> bytes:
        return f"{self.as_line()}\n".encode() + pack_message(self.fetched)


@dataclass
class Edits:
    """What is known of an id's edits."""

    known: list[Edit] = field(default_factory=list)  # oldest first
    is_cut: bool = False  # there were older ones

    def named(self, entry: str) -> Edit | None:
        return next((edit for edit in self.known if edit.entry == entry), None)

    def as_of(self, at: int) -> list[Edit]:
        """Those that existed at a time or, if none did, the first to come."""
        return [edit for edit in self.known if entry_time(edit.entry) <= at] or self.known[:1]

    def has_later_than(self, entry: str) -> bool:
        return bool(entry and self.known) and entry_place(self.known[-1].entry) > entry_place(entry)


def write_notes(notes: dict[str, Any]) -> str:
    return "\t" + msgspec.json.encode(notes).decode() if notes else ""


def pack_message(message: Message) -> bytes:
    """Without the address, which is never stored, or `meta`, which only the verdict needs."""
    if message.ip or message.meta:
        message = msgspec.structs.replace(message, ip="", meta=None)
    return _encode_message(message)


def unpack_message(entry: str, stored: bytes) -> Message:
    """It may have been packed before its entry was known."""
    return msgspec.structs.replace(_decode_message(stored), entry=entry)


def read_item(item: bytes) -> Edit:
    _, line, stored = item.split(b"\n", 2)
    edit = _read_line(line)
    edit.message = unpack_message(edit.entry, stored)
    return edit


def find_edits(db: Database, ids: Sequence[str]) -> dict[str, Edits]:
    """Only the edits that are queued or offered come with their message."""
    if not ids:
        return {}
    hashes = ("queue", "offers", *LOOKUPS)
    replies = db.pipeline([("HMGET", db.key[name], *ids) for name in hashes])
    found = {}
    for message_id, queued, offered, *buckets in zip(ids, *replies, strict=True):
        parts = [text.split(b"\n") for text in buckets if text]
        edits = [_read_line(line) for _, *lines in parts for line in lines]
        edits += map(read_item, filter(None, (queued, offered)))
        by_entry = {edit.entry: edit for edit in edits}
        known = [by_entry[entry] for entry in sorted(by_entry, key=entry_place)]
        found[message_id] = Edits(known, any(cut for cut, *_ in parts))
    return found


def fetch_messages(db: Database, edits: Sequence[Edit]) -> None:
    """Fill in each edit's message, where its stream still holds a valid one."""
    missing = [edit for edit in edits if edit.message is None]
    places = [(edit.stream, edit.entry) for edit in missing]
    for edit, message in zip(missing, read_messages(db, places), strict=True):
        edit.message = message


def read_messages(db: Database, places: Sequence[tuple[str, str]]) -> list[Message | None]:
    """`places` are streams and entries."""
    if not places:
        return []
    names = field_names(db.settings, "messages")
    replies = db.pipeline([("XRANGE", db.key[stream], entry, entry) for stream, entry in places])
    return [
        read_entry(names, stream, entry, found[0][1]) if found else None
        for (stream, entry), found in zip(places, replies, strict=True)
    ]


def read_entry(names: FieldNames, stream: str, entry: str, flat: list[bytes]) -> Message | None:
    """None if it is invalid."""
    if stream == "direct":
        return unpack_message(entry, flat[1])
    try:
        return parse_message(names.read(flat), entry)
    except InvalidEntryError:
        return None


def _read_line(line: bytes) -> Edit:
    fixed, _, notes = line.decode().partition("\t")
    source, entry, score, action, uncapped, flags, label = fixed.split(" ", 6)
    issued = Issued(
        label,
        float(score),
        ACTIONS[int(action)],
        ACTIONS[int(uncapped)],
        bool(int(flags) & _AUDIT),
        _REASONS[int(flags) >> _REASON_SHIFT],
        entry_time(entry),
        msgspec.json.decode(notes) if notes else {},
    )
    stream = "messages" if source == "m" else "direct"
    return Edit(stream, entry, issued, bool(int(flags) & _PRIVATE))
