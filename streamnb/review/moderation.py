"""A moderator's labels, and undoing them. Both go through the labels stream, like any other."""

from collections.abc import Mapping, Sequence

import msgspec

from streamnb.errors import InvalidEntryError
from streamnb.events import Decision, Fields, to_fields
from streamnb.labels.ledger import Act
from streamnb.review import doubts
from streamnb.review.flags import read_flags, restore_flags
from streamnb.review.receipts import Receipt, delete_receipt, read_receipt, save_receipt
from streamnb.review.rows import Item
from streamnb.review.standing import Standing, read_live_standings
from streamnb.storage.database import Database
from streamnb.storage.exchange import await_decisions, submit_labels

_PATIENCE_SECONDS = 5


class Labelled(msgspec.Struct):
    decisions: list[Decision]
    undo: str  # what to pass to undo it


def decide_labels(db: Database, labels: Sequence[Fields]) -> list[Decision]:
    """Submit valid labels, and wait. Those that are still behind other work are `queued`."""
    sent = submit_labels(db, labels)
    decisions = await_decisions(sent, _PATIENCE_SECONDS)
    return [
        decision or _queued(fields, entry)
        for decision, fields, entry in zip(decisions, labels, sent.entries, strict=True)
    ]


def label_items(
    db: Database, by: str, items: Sequence[Item], label: str | None, seen: Mapping[str, str]
) -> Labelled:
    """Label exactly these edits. None takes their labels back. `seen` has stamps, by id."""
    entries = {item.id: item.entry for item in items}
    standings = read_live_standings(db, entries)
    replaced = {i: _replaced(each, by, label, seen.get(i)) for i, each in standings.items()}
    undo_id = save_receipt(db, Receipt(by, label, replaced, read_flags(db, list(entries))))
    doubts.confirm(db, [item_id for item_id, act in replaced.items() if act and label])
    labels = [_label(standings[item_id], entry, label, by) for item_id, entry in entries.items()]
    return Labelled(decide_labels(db, labels), undo_id)


def undo(db: Database, by: str, undo_id: str) -> list[Decision]:
    """Put labels and queue items back as they were, except where someone has labelled since."""
    receipt = read_receipt(db, undo_id)
    if receipt is None or receipt.by != by:
        raise InvalidEntryError("cannot_undo", "it is too old, already undone, or not yours")
    untouched = {
        item_id: receipt.replaced[item_id]
        for item_id, standing in read_live_standings(db, receipt.replaced).items()
        if _says(standing.ruling, receipt.label, by)
    }
    if not untouched:
        raise InvalidEntryError("cannot_undo", "the label has changed since")
    doubts.unconfirm(db, list(untouched))
    decisions = decide_labels(db, [_restore(i, act, by) for i, act in untouched.items()])
    restore_flags(db, {i: flags for i, flags in receipt.flags.items() if i in untouched})
    delete_receipt(db, undo_id)
    return decisions


def _replaced(standing: Standing, by: str, label: str | None, seen: str | None) -> Act | None:
    """The label that this one replaces. Raises if the moderator has not seen how things stand."""
    act: Act | None = standing.ruling
    if seen is not None and seen != standing.stamp:
        # This may be a second try, after the reply to the first was lost.
        is_edited = seen.partition(" ")[0] != standing.latest_entry
        if is_edited or not _says(standing.ruling, label, by):
            raise InvalidEntryError("changed", f"{standing.id} has been edited or labelled since")
        before = (
            act
            for act in standing.history
            if not _says(act, label, by) or standing.stamp_under(act) == seen
        )
        act = next(before, None)
    return act if act and act.label else None


def _says(act: Act, label: str | None, by: str) -> bool:
    return (act.label, act.by) == (label, by)


def _label(standing: Standing, entry: str, label: str | None, by: str) -> Fields:
    if label is None:
        return to_fields(id=standing.id, forget=1, by=by)
    if earlier := standing.last_act_on(entry):
        # That label may have brought a text of its own, which is then the one on screen.
        return _restore(standing.id, msgspec.structs.replace(earlier, label=label, by=by), by)
    return to_fields(id=standing.id, label=label, by=by, entry=entry, wait=0)


def _restore(item_id: str, act: Act | None, by: str) -> Fields:
    """The label as it was, under the name of whoever gave it."""
    if act is None:
        return to_fields(id=item_id, forget=1, by=by)
    message = msgspec.to_builtins(act.message(item_id))
    return to_fields(label=act.label, by=act.by, **message)


def _queued(fields: Fields, entry: str) -> Decision:
    label_id, label, by = (fields.get(name, b"").decode() for name in (b"id", b"label", b"by"))
    return Decision(label_id, label, by, "queued", entry)
