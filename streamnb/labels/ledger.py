"""The ledger: for each id, the labels that it has been given. The model is a function of it."""

from collections.abc import Iterator, Sequence
from itertools import batched

import msgspec

from streamnb.events import Attrs, Example, Message
from streamnb.messages.lookup import Issued
from streamnb.storage.database import Database

MAX_HISTORY = 16  # acts kept for one id
ACCURACY_WINDOW = 10_000  # labels

_IDS_PER_READ, _IDS_PER_SCAN = 2000, 200


class Act(msgspec.Struct, array_like=True, gc=False):
    """Somebody labelled an id, or took its label back (`label` is None). New fields go last."""

    label: str | None
    by: str
    at: int  # ms
    text: str = ""
    attrs: Attrs | None = None
    author: str = ""
    entry: str = ""  # the message's
    private: bool = False
    from_file: bool = False
    issued: Issued | None = None
    title: str = ""
    author_name: str = ""
    author_url: str = ""
    time: float = 0  # the message's

    @classmethod
    def on(cls, message: Message, label: str, by: str, at: int) -> Act:
        return cls(label, by, at, **{name: getattr(message, name) for name in _OF_THE_MESSAGE})

    def message(self, label_id: str = "") -> Message:
        return Message(id=label_id, **{name: getattr(self, name) for name in _OF_THE_MESSAGE})

    def has_content_of(self, other: Act) -> bool:
        return self.text == other.text and self.message().content() == other.message().content()

    def teaches_the_same_as(self, other: Act) -> bool:
        return self.label == other.label and self.has_content_of(other)


_OF_THE_MESSAGE = [name for name in Act.__struct_fields__ if name in Message.__struct_fields__]


class Record(msgspec.Struct, array_like=True, gc=False):
    seq: int  # the current label's place in the order of arrival
    acts: list[Act]  # oldest first; the last one stands

    @property
    def current(self) -> Act:
        return self.acts[-1]

    @property
    def stands(self) -> bool:
        return bool(self.acts and self.current.label)

    def example(self) -> Example:
        """All that the model sees of it, so that a label which only repeats changes nothing."""
        act = self.current
        assert act.label is not None
        first = next(a for a in self.acts if a is act or a.has_content_of(act))
        message = act.message()
        message.entry, message.private, message.time = "", False, first.time or first.at / 1000
        return Example(message, act.label, act.issued.chance if act.issued else None)

    def outcome(self) -> bytes | None:
        """This label's part in the live accuracy, if it has one."""
        act = self.current
        return encode((act.label, act.issued)) if act.label and act.issued else None


encode = msgspec.msgpack.Encoder().encode
decode_record = msgspec.msgpack.Decoder(Record).decode
_decode_outcome = msgspec.msgpack.Decoder(tuple[str, Issued]).decode


def with_act(acts: Sequence[Act], act: Act) -> list[Act]:
    """A history with one more act. A full one drops that moderator's own act before another's."""
    history = [*acts, act]
    if len(history) > MAX_HISTORY:
        own = [index for index, earlier in enumerate(acts) if earlier.by == act.by]
        del history[own[-1] if own else 0]
    return history


def read_records(db: Database, ids: Sequence[str]) -> dict[str, Record]:
    stored = zip(ids, db.hash_values("ledger", ids), strict=True)
    return {label_id: decode_record(record) for label_id, record in stored if record}


def scan_records(db: Database) -> Iterator[dict[str, Record]]:
    """The whole ledger, part by part. An id may come twice."""
    for part in db.scan_hash("ledger", _IDS_PER_SCAN):
        yield {label_id.decode(): decode_record(record) for label_id, record in part.items()}


def changed_since(db: Database, seqs: dict[str, int], last_seq: int) -> list[str]:
    """The ids whose standing label is not as a scan found it. Hold the ledger's lease.

    `seqs` has those that stood, and `last_seq` is the head's from before the scan began.
    """
    order = db.key["order"]
    flat = db.call("ZRANGE", order, f"({last_seq}", "+inf", "BYSCORE", "WITHSCORES")
    newer = dict(zip(map(bytes.decode, flat[::2]), map(int, flat[1::2]), strict=True))
    changed = [label_id for label_id, seq in newer.items() if seqs.get(label_id) != seq]
    if db.call("ZCARD", order) < len(seqs) + len(newer.keys() - seqs.keys()):
        for part in batched(seqs, _IDS_PER_READ, strict=False):
            places = zip(part, db.call("ZMSCORE", order, *part), strict=True)
            changed += [label_id for label_id, place in places if place is None]
    return changed


def read_outcomes(db: Database) -> list[tuple[str, Issued]]:
    """The true class and the verdict, for the newest labels that had a verdict."""
    return list(map(_decode_outcome, db.call("HVALS", db.key["outcomes"])))


def unverified_ids(db: Database) -> set[str]:
    """Labelled ids whose message may yet turn out to be private. Treat them as if it were."""
    return set(map(bytes.decode, db.call("ZRANGE", db.key["unverified"], 0, -1)))
