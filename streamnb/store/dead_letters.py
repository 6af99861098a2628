"""Reading dead letters, and sending them round again."""

from collections.abc import Iterator
from dataclasses import dataclass

from streamnb.events import label_id_of
from streamnb.store.database import Database, entry_time, flatten
from streamnb.store.ledger import read_records
from streamnb.store.streams import DEAD_LETTER_FIELDS, ORIGINAL, FieldNames, field_names


@dataclass
class DeadLetter:
    id: str  # in the dead stream
    stream: str
    entry: str
    reason: str
    detail: str
    is_cut: bool
    fields: dict[bytes, bytes]  # the entry's own, under the user's names


def read_dead_letters(db: Database) -> Iterator[DeadLetter]:
    for letter_id, fields in db.scan_stream("dead"):
        stream, entry, reason, detail, cut = (
            fields.pop(name, b"").decode(errors="replace") for name in DEAD_LETTER_FIELDS
        )
        for name in DEAD_LETTER_FIELDS:
            if ORIGINAL + name in fields:
                fields[name] = fields.pop(ORIGINAL + name)
        yield DeadLetter(letter_id, stream, entry, reason, detail, bool(cut), fields)


def resend(db: Database, letter: DeadLetter) -> str:
    """Put the entry back on its stream, unless that would do harm. Returns what happened."""
    names, fields = field_names(db.settings, letter.stream), dict(letter.fields)
    if letter.is_cut or not fields:
        return "left, as only a part was kept"
    if letter.stream == "messages":
        fields.setdefault(names.theirs(b"id"), letter.entry.encode())
    elif _was_overtaken(db, letter, names):
        return "left, as the id has had a later label"
    db.script("resend_dead", letter=letter.id, stream=letter.stream, fields=flatten(fields.items()))
    return "sent again"


def _was_overtaken(db: Database, letter: DeadLetter, names: FieldNames) -> bool:
    label_id = label_id_of(names.read(flatten(letter.fields.items())))
    record = read_records(db, [label_id]).get(label_id)
    return record is not None and record.current.at >= entry_time(letter.entry)
