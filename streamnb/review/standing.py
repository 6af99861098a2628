"""Where a message stands now: its edits, its label, and whether anyone may see it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from streamnb.errors import InvalidEntryError
from streamnb.events import Label, Message, parse_label
from streamnb.labels.ledger import Act, read_records, unverified_ids
from streamnb.messages.lookup import Edit, Edits, Issued, find_edits
from streamnb.storage.database import Database, entry_time
from streamnb.storage.streams import field_names

NEVER_JUDGED = Issued("", 0.5, "allow", "allow", False)
_NO_ACT = Act(None, "", 0)
_MOST_UNDECIDED = 5000  # the newest


@dataclass
class Standing:
    id: str
    edits: Edits
    acts: list[Act]  # newest first
    seq: int  # of the label that stands, or 0
    is_unverified: bool  # it may yet turn out to be private
    undecided: list[Act] = field(default_factory=list)  # still in their stream; newest first

    @property
    def history(self) -> list[Act]:
        return self.undecided + self.acts

    @property
    def ruling(self) -> Act:
        """The last word on the id. It has no label if there is none, or that was taken back."""
        return next(iter(self.history), _NO_ACT)

    @property
    def is_private(self) -> bool:
        edits = self.edits.known
        return any(each.private for each in self.acts) or any(
            edit.private or (edit.message and edit.message.private) for edit in edits
        )

    @property
    def is_hidden(self) -> bool:
        return self.is_unverified or self.is_private

    @property
    def stamp(self) -> str:
        """Changes when the message is edited, or its label is."""
        return self.stamp_under(self.ruling)

    @property
    def latest_entry(self) -> str:
        return self.edits.known[-1].entry if self.edits.known else ""

    def stamp_under(self, act: Act) -> str:
        label = f" {act.entry} {act.label} {act.by}" if act.label else ""
        return self.latest_entry + label

    def label_on(self, entry: str) -> str | None:
        return self.ruling.label if self.ruling.entry == entry else None

    def last_act_on(self, entry: str) -> Act | None:
        return next((act for act in self.acts if act.label and act.entry == entry), None)

    def as_labelled(self, act: Act) -> Edit:
        """The text that was learned, which a label may have brought with it."""
        known = self.edits.named(act.entry)
        issued = known.issued if known else act.issued or NEVER_JUDGED
        return Edit("ledger", act.entry, issued, message=act.message(self.id))


def read_standings(db: Database, ids: Iterable[str]) -> dict[str, Standing]:
    wanted, standings = list(dict.fromkeys(ids)), {}
    edits, records = find_edits(db, wanted), read_records(db, wanted)
    unverified = unverified_ids(db) if wanted else set()
    for each in wanted:
        record = records.get(each)
        acts, seq = (record.acts[::-1], record.seq * record.stands) if record else ([], 0)
        standings[each] = Standing(each, edits[each], acts, seq, each in unverified)
    return standings


def read_live_standings(db: Database, ids: Iterable[str]) -> dict[str, Standing]:
    """With the labels that are still in their stream, so that none is overwritten unseen."""
    undecided = list(_undecided_labels(db))  # first, or one decided in between would be missed
    standings = read_standings(db, ids)
    for label, at in undecided:
        if label.id in standings:
            standings[label.id].undecided.append(_as_act(label, at))
    return standings


def read_label_ids(db: Database, seqs: Sequence[int]) -> dict[int, str]:
    """The ids at those places in the ledger's order, where their labels still stand."""
    if not seqs:
        return {}
    found = db.pipeline([("ZRANGE", db.key["order"], seq, seq, "BYSCORE") for seq in seqs])
    return {seq: ids[0].decode() for seq, ids in zip(seqs, found, strict=True) if ids}


def _undecided_labels(db: Database) -> Iterator[tuple[Label, int]]:
    """Newest first, each with its time."""
    stream, names = db.key["labels"], field_names(db.settings, "labels")
    (cursor,) = db.hash_values("state", [f"cursor {stream}"])
    for entry, flat in db.call("XREVRANGE", stream, "+", cursor or "-", "COUNT", _MOST_UNDECIDED):
        if entry != cursor:
            with suppress(InvalidEntryError):
                label = parse_label(names.read(flat), db.settings.model.classes)
                yield label, entry_time(entry.decode())


def _as_act(label: Label, at: int) -> Act:
    if label.label is None:
        return Act(None, label.by, at)
    act = Act.on(label.message or Message(), label.label, label.by, at)
    act.entry = label.edit
    return act
