"""Messages and labels, and the checks that every way in shares."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2b
from math import isfinite
from typing import Any, Literal
from uuid import UUID

import msgspec

from streamnb.errors import InvalidEntryError

Action = Literal["allow", "review", "block"]
ACTIONS: tuple[Action, ...] = ("allow", "review", "block")
ALLOW, REVIEW, BLOCK = range(3)

REASONS = ("model", "copy", "rule", "warmup", "invalid", "flood", "author")
MODEL, COPY, RULE, WARMUP, INVALID, FLOOD, AUTHOR = range(len(REASONS))

RESULTS = ("learned", "relabelled", "repeat", "forgotten", "superseded", "rejected")

MAX_TEXT_BYTES = 256 * 1024
MAX_ATTRS_BYTES = 16 * 1024
MAX_ATTRS = 128
MAX_META_BYTES = 16 * 1024
MAX_NAME_BYTES = 512  # an id, an author or a moderator
MAX_BYLINE_BYTES = 4 * 1024  # a title, a nickname or a profile link
MAX_NUMBER = 2**63  # in attrs, either side of zero

BYLINE = ("title", "author_name", "author_url")  # what readers see beside the text
MESSAGE_FIELDS = ("id", "text", "attrs", "author", "meta", "private", *BYLINE, "ip", "time")

type Attrs = dict[str, str | bool | int | float]
type Fields = Mapping[bytes, bytes]

_SALVAGED_BYTES = 64 * 1024
_CLOCK_SKEW_SECONDS = 60
_BYLINE_FIELDS = tuple((name, name.encode()) for name in BYLINE)
_FLAGS = {b"": False, b"0": False, b"false": False, b"1": True, b"true": True}
_decode_attrs = msgspec.json.Decoder(
    dict[str, str | bool | int | float | None] | tuple[()] | None
).decode


class Message(msgspec.Struct, gc=False, omit_defaults=True):
    """Models read `text`, `attrs` and the BYLINE; the rest is for rules and bookkeeping."""

    text: str = ""
    attrs: Attrs | None = None
    id: str = ""
    author: str = ""
    entry: str = ""
    meta: bytes | None = None
    private: bool = False
    title: str = ""
    author_name: str = ""
    author_url: str = ""
    ip: str = ""  # never stored
    time: float = 0  # when it was posted, in Unix seconds; 0 if unknown

    def content(self) -> tuple[str, Attrs | None, str, str, str]:
        """All that a model reads."""
        return self.text, self.attrs, self.title, self.author_name, self.author_url

    def fingerprint(self) -> str:
        """The id of a labelled message that has none: from its text or attrs, and its BYLINE."""
        content = self.text.encode() or msgspec.json.encode(self.attrs, order="sorted")
        # No text has the byte between these. Without a byline, nothing is added.
        byline = (b"", self.title.encode(), self.author_name.encode(), self.author_url.encode())
        content += b"\xff".join(byline).rstrip(b"\xff")
        return blake2b(content, digest_size=16).hexdigest()


class Example(msgspec.Struct, gc=False):
    """A message and the name of its class."""

    message: Message
    label: str
    # How likely streamnb was to ask for this label: 1 for a held message or a row picked for its
    # score, less for an audit row, 0 if nobody asked (a complaint), None if it never judged it.
    chance: float | None = None


class Verdict(msgspec.Struct, gc=False, omit_defaults=True):
    """What the stream, the client, HTTP and `classify` all say about a message."""

    id: str | None  # None only over HTTP, for a message that has none
    label: str
    score: float
    action: Action
    reason: str
    model: str
    entry: str = ""  # the message's, which tells one edit from another
    meta: Any = None
    probs: dict[str, float] | None = None  # on the stream, only with more than two classes
    would_action: Action | None = None  # while a brake or shadow mode holds actions back
    detail: str | None = None  # why, in words, for the reasons `flood` and `author`


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of a label, or of a held message that got none."""

    id: str
    label: str  # empty when a label was taken back, or there was none
    by: str
    result: str
    entry: str = ""  # the label's own, in the labels stream
    reason: str = ""  # why it was rejected
    detail: str = ""
    edit: str = ""  # the message's entry


class Label(msgspec.Struct, gc=False):
    """An entry of the labels stream. A `label` of None takes the id's label back."""

    id: str
    label: str | None
    by: str = ""
    message: Message | None = None
    edit: str = ""  # the message entry that it is about; empty for the latest
    wait: bool = True  # for a message that has not arrived


def parse_message(fields: Fields, entry: str = "") -> Message:
    """Check a message's fields, as bytes, the way a stream holds them."""
    raw_text = fields.get(b"text", b"")
    if len(raw_text) > MAX_TEXT_BYTES:
        raise _too_large("text", MAX_TEXT_BYTES)
    text, message_id = raw_text.decode("utf-8", "replace"), parse_name(fields, b"id") or entry
    message = Message(text, None, message_id, "", entry)
    if len(fields) > (b"text" in fields) + (b"id" in fields):
        _parse_optional(fields, message)
    if not (raw_text or message.attrs or message.title):
        raise InvalidEntryError("empty", "a message needs text or attrs")
    return message


def _parse_optional(fields: Fields, message: Message) -> None:
    if b"attrs" in fields:
        message.attrs = parse_attrs(fields[b"attrs"])
    if b"author" in fields:
        message.author = parse_name(fields, b"author")
    if b"meta" in fields:
        if len(fields[b"meta"]) > MAX_META_BYTES:
            raise _too_large("meta", MAX_META_BYTES)
        message.meta = fields[b"meta"]
    if b"private" in fields:
        # Only a clear "no" makes a message visible to moderators.
        message.private = _FLAGS.get(fields[b"private"].lower(), True)
    for name, field in _BYLINE_FIELDS:
        if field in fields:
            # Cut rather than refused: entries had fields of these names before they were read.
            setattr(message, name, fields[field][:MAX_BYLINE_BYTES].decode("utf-8", "replace"))
    if b"ip" in fields:
        message.ip = readable_name(fields, b"ip")
    if b"time" in fields:
        message.time = parse_time(readable_name(fields, b"time"))


def salvage_message(fields: Fields, entry: str = "") -> Message:
    """As much of an invalid message as its verdict can echo and a moderator can be shown."""
    text = fields.get(b"text", b"")[:_SALVAGED_BYTES].decode("utf-8", "replace")
    message = Message(text, id=readable_name(fields, b"id") or entry, entry=entry)
    for name, value in fields.items():
        with suppress(InvalidEntryError):
            _parse_optional({name: value}, message)
    return message


def parse_time(given: str) -> float:
    """Unix seconds, from those or ISO 8601 (UTC if it has no zone). 0 if unreadable or future."""
    try:
        if ":" in given or "-" in given:
            moment = datetime.fromisoformat(given.strip())
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(given)
    except ValueError:
        return 0
    return seconds if 0 < seconds <= time.time() + _CLOCK_SKEW_SECONDS else 0


def parse_label(fields: Fields, classes: Sequence[str]) -> Label:
    # Beside an id, a title alone is only part of a message that can be looked up.
    is_titled = fields.get(b"title") and not fields.get(b"id")
    has_content = fields.get(b"text") or parse_attrs(fields.get(b"attrs", b"")) or is_titled
    message = parse_message(fields) if has_content else None
    label_id = parse_name(fields, b"id") or (message.fingerprint() if message else "")
    if not label_id:
        raise InvalidEntryError("no_id", "a label needs an id or a text")
    if message:
        message.id = label_id
    name = None if _flag(fields, b"forget") else match_class(parse_name(fields, b"label"), classes)
    by, edit = parse_name(fields, b"by"), parse_name(fields, b"entry")
    return Label(label_id, name, by, message, edit, _flag(fields, b"wait", default=b"1"))


def label_id_of(fields: Fields) -> str:
    """The id that a label entry is about, as far as even a bad one tells."""
    with suppress(InvalidEntryError):
        return readable_name(fields, b"id") or parse_message(fields).fingerprint()
    return ""


def match_class(name: str, classes: Sequence[str]) -> str:
    """The class that `name` spells, in any letter case."""
    if name in classes:
        return name
    for known in classes:
        if known.casefold() == name.strip().casefold():
            return known
    raise InvalidEntryError("unknown_class", f"label {name!r} is not one of {', '.join(classes)}")


def parse_name(fields: Fields, field: bytes) -> str:
    raw = fields.get(field, b"")
    if len(raw) > MAX_NAME_BYTES:
        raise _too_large(field.decode(), MAX_NAME_BYTES)
    # Escaping broken bytes, unlike replacing them, keeps two different ids apart.
    return raw.decode("utf-8", "backslashreplace")


def readable_name(fields: Fields, field: bytes) -> str:
    """A name from an entry that may be invalid: empty if it is too long."""
    return parse_name(fields, field) if len(fields.get(field, b"")) <= MAX_NAME_BYTES else ""


def parse_attrs(raw: bytes) -> Attrs | None:
    """A flat JSON object. An attribute that is null counts as missing."""
    if len(raw) > MAX_ATTRS_BYTES:
        raise _too_large("attrs", MAX_ATTRS_BYTES)
    try:
        decoded = decode_json(_decode_attrs, raw.strip() or b"null")
    except (ValueError, RecursionError) as error:
        raise InvalidEntryError("bad_attrs", f"attrs is not a flat JSON object: {error}") from None
    if not decoded:
        return None
    if len(decoded) > MAX_ATTRS:
        raise InvalidEntryError("too_large", f"attrs has more than {MAX_ATTRS} names")
    attrs = {name: value for name, value in decoded.items() if value is not None}
    for name, value in attrs.items():
        if not isinstance(value, str) and not (abs(value) < MAX_NUMBER and isfinite(value)):
            raise InvalidEntryError("bad_attrs", f"attribute {name!r} is beyond 2^63")
    return attrs or None


def decode_json[Item](decode: Callable[[bytes], Item], raw: bytes) -> Item:
    """Tolerates a BOM, broken UTF-8 and halves of emoji, as cutting a text short leaves them."""
    try:
        return decode(raw)
    except msgspec.ValidationError:
        raise
    except ValueError:
        text = json.dumps(json.loads(raw.decode("utf-8-sig", "replace")), ensure_ascii=False)
        return decode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode())


def to_fields(**values: object) -> dict[bytes, bytes]:
    """Stream fields from Python values: text, UUIDs and times bare, the rest as JSON, no None."""
    return {name.encode(): to_bytes(value) for name, value in values.items() if value is not None}


def batched[Item](
    items: Iterable[Item], characters: Callable[[Item], int], longest: int = 512
) -> Iterator[list[Item]]:
    """Batches of a useful length, cut short where the texts are long."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += characters(item)
        if len(batch) == longest or size >= MAX_TEXT_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def to_bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass")
    if isinstance(value, UUID | datetime):
        return str(value).encode()
    return value if isinstance(value, bytes) else msgspec.json.encode(value)


def _flag(fields: Fields, field: bytes, default: bytes = b"0") -> bool:
    flag = _FLAGS.get(fields.get(field, default).lower())
    if flag is None:
        raise InvalidEntryError("bad_flag", f"{field.decode()} must be 1 or 0")
    return flag


def _too_large(field: str, limit: int) -> InvalidEntryError:
    return InvalidEntryError("too_large", f"{field} is longer than {limit} bytes")
