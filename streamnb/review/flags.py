"""Flags bring a message to a moderator whatever its verdict: readers' reports, or a spam label."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha1
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from streamnb.messages.lookup import Edit, read_item
from streamnb.review.showing import Candidate
from streamnb.review.standing import Standing, read_label_ids, read_standings
from streamnb.review.triage import fold_copies, fold_together
from streamnb.storage.database import Database
from streamnb.storage.scripts import Script

_FLAG, _UNFLAG = Script("review/flag"), Script("review/unflag")

# Given where an id stands, and its item if it is queued: the edit with its flag, or None.
type Flagging = Callable[[Standing, Edit | None], Edit | None]


class Flags(NamedTuple):
    """A flagged item, without its message."""

    entry: str
    notes: dict[str, Any]


def flag(db: Database, ids: Sequence[str], flagged: Flagging) -> None:
    """`flagged` is asked again about any id that changes meanwhile."""
    while ids:
        items, standings = db.hash_values("queue", ids), read_standings(db, ids)
        changes = [
            (standing.id, _digest(item), standing.seq, edit.as_item())
            for item, standing in zip(items, standings.values(), strict=True)
            if not standing.is_private
            and (edit := flagged(standing, read_item(item) if item else None))
        ]
        if not changes:
            return
        changed = db.run(_FLAG, changes=changes, queue_limit=db.settings.review.max_items)
        ids = list(map(bytes.decode, changed))


def read_flags(db: Database, ids: Sequence[str]) -> dict[str, Flags]:
    queued = map(read_item, filter(None, db.hash_values("queue", ids)))
    return {e.fetched.id: Flags(e.entry, e.issued.notes) for e in queued if e.issued.is_flagged}


def restore_flags(db: Database, flags: Mapping[str, Flags]) -> None:
    """For items that a label took out of the queue. A later edit keeps its place there."""

    def as_before(standing: Standing, queued: Edit | None) -> Edit | None:
        entry, notes = flags[standing.id]
        edit, act = standing.edits.named(entry), standing.last_act_on(entry)
        if not (edit and act):
            return None
        return replace(edit, message=edit.message or act.message(standing.id)).noting(**notes)

    flag(db, list(flags), as_before)


def flagged_rows(db: Database, published: list[Edit], waiting: list[Edit]) -> list[Candidate]:
    """The most reported first, then what each spam label points to, the newest label first."""
    rows = [
        Candidate([[edit]], why="reported", audit=edit.issued.audit, chance=edit.issued.chance)
        for edit in (*published, *waiting)
        if "reporters" in edit.issued.notes
    ]
    rows.sort(key=lambda row: -len(row.lead.issued.notes["reporters"]))
    pointed_to: dict[tuple[int, bool], list[Edit]] = {}
    for edit in (edit for edit in published if "reporters" not in edit.issued.notes):
        notes = edit.issued.notes
        pointed_to.setdefault((notes["source"], notes["is_copy"]), []).append(edit)
    standing = read_label_ids(db, list({seq for seq, _ in pointed_to}))
    for (seq, are_copies), edits in sorted(pointed_to.items(), reverse=True):
        if seq in standing:
            rows += _rows_of_one_label(edits, are_copies)
        else:  # the label was taken back or changed
            db.run(_UNFLAG, sources={edit.fetched.id: seq for edit in edits})
    return rows


def share_places(
    flagged: list[Candidate], others: list[Candidate], some_are_held: bool
) -> list[Candidate]:
    """Flagged rows come first, but take turns with held ones. Audit rows keep their places."""
    picked = [row for row in others if not row.audit]
    turns = chain(*zip_longest(flagged, picked)) if some_are_held else chain(flagged, picked)
    rows = [row for row in turns if row]
    for place, row in enumerate(others):
        if row.audit:
            rows.insert(place, row)
    return rows


def _rows_of_one_label(edits: list[Edit], are_copies: bool) -> Iterator[Candidate]:
    for campaign in (fold_copies if are_copies else fold_together)([e.fetched for e in edits]):
        row = Candidate.of(campaign, edits, "copy" if are_copies else "author")
        row.chance = 0  # it owes nothing to its score
        yield row


def _digest(item: bytes | None) -> str:
    return sha1(item or b"", usedforsecurity=False).hexdigest()
