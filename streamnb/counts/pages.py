"""How counts are kept: a hash of pages, and a hash of the rows that recent commits changed.

A commit writes only the rows it changed, then rewrites a few pages in rotation. Once every page
has been rewritten, the changes that they now hold are deleted. So a commit costs in proportion
to its labels, and the changes never outgrow the pages by much.
"""

from collections.abc import Callable

import msgspec

from streamnb.counts.head import Head, decode_head
from streamnb.models.base import PAGES
from streamnb.models.classifier import Classifier
from streamnb.storage.database import Database, Write, pairs
from streamnb.storage.scripts import Script

type Loader = Callable[[Database, Classifier, Head], Head | None]

_PAGE_BYTES_PER_CHANGED_BYTE = 3
# Charged for even an empty page, so that a small model keeps enough changes for other workers.
_MIN_PAGE_BYTES = 1024
_PARTS_PER_READ = 64
_READ_COUNTS = Script("counts/read_counts")


class Change(msgspec.Struct, array_like=True):
    version: int
    parent: str  # the token of the head that it follows
    token: str
    rows: bytes


_decode_change = msgspec.msgpack.Decoder(Change).decode


def take_change(classifier: Classifier, parent: Head, head: Head) -> bytes:
    rows = classifier.take_changes()
    return msgspec.msgpack.encode(Change(head.version, parent.token, head.token, rows))


def count_writes(classifier: Classifier, parent: Head, head: Head) -> list[Write]:
    """What stores the classifier's changes as `head`, whose sweep moves on."""
    change = take_change(classifier, parent, head)
    sweep, pages = head.sweep, list[int | bytes]()
    sweep.credit += _PAGE_BYTES_PER_CHANGED_BYTE * len(change)
    if sweep.next_page == 0:
        sweep.began_at = parent.version
    while sweep.credit > 0 and sweep.next_page < PAGES:
        page = classifier.page(sweep.next_page)
        pages += (sweep.next_page, page)
        sweep.credit -= max(len(page), _MIN_PAGE_BYTES)
        sweep.next_page += 1
    folded = range(0)
    if sweep.next_page == PAGES:
        folded = range(sweep.folded_to + 1, sweep.began_at + 1)
        sweep.next_page, sweep.credit, sweep.folded_to = 0, 0, sweep.began_at
    return [
        ("HSET", "changes", [head.version, change]),
        ("HSET", "counts", pages),
        ("HDEL", "changes", list(folded)),
        head.as_write(),
    ]


def catch_up(db: Database, classifier: Classifier, known: Head, head: Head) -> bool:
    """Bring a classifier from `known` to `head`. False, with it spoilt, if it must be loaded."""
    if known.token == head.token:
        return True
    if known.generation != head.generation or known.version >= head.version:
        return False
    return _apply_changes(db, classifier, known.version, head, parent=known.token)


def load_in_parts(db: Database, classifier: Classifier, head: Head) -> Head | None:
    """Fill an empty classifier without holding Redis up. None if the counts moved too far."""
    latest: Head | None = head
    for first in range(0, PAGES, _PARTS_PER_READ):
        read = ("HMGET", db.key["counts"], *range(first, first + _PARTS_PER_READ))
        pages, stored_head = db.pipeline([read, ("HGET", db.key["state"], "head")])
        if (latest := _in_generation(head, stored_head)) is None:
            return None
        for page in filter(None, pages):
            classifier.apply(page)
    # Rows are absolute values, so changes that a page already holds do no harm.
    is_whole = latest and _apply_changes(db, classifier, head.sweep.folded_to, latest)
    return latest if is_whole else None


def load_at_once(db: Database, classifier: Classifier, head: Head) -> Head | None:
    """Fill an empty classifier from one snapshot, however fast commits come."""
    stored_head, hashes = read_at_once(db)
    pages, changes = hashes["counts"].values(), hashes["changes"].values()
    if latest := _in_generation(head, stored_head):
        ordered = sorted(map(_decode_change, changes), key=lambda change: change.version)
        for rows in [*pages, *(change.rows for change in ordered)]:
            classifier.apply(rows)
    return latest


def read_at_once(db: Database) -> tuple[bytes | None, dict[str, dict[bytes, bytes]]]:
    """The stored head, and the two hashes by name."""
    stored_head, pages, changes = db.run(_READ_COUNTS)
    return stored_head, {"counts": pairs(pages), "changes": pairs(changes)}


def _apply_changes(
    db: Database, classifier: Classifier, after: int, head: Head, parent: str | None = None
) -> bool:
    for first in range(after + 1, head.version + 1, _PARTS_PER_READ):
        versions = range(first, min(first + _PARTS_PER_READ, head.version + 1))
        for stored in db.call("HMGET", db.key["changes"], *versions):
            change = _decode_change(stored) if stored else None
            if change is None or parent not in (None, change.parent):
                return False
            classifier.apply(change.rows)
            parent = change.token
    return parent in (None, head.token)


def _in_generation(head: Head, stored: bytes | None) -> Head | None:
    """The stored head, unless a refit has replaced the counts that `head` described."""
    latest = decode_head(stored) if stored else None
    return latest if latest and latest.generation == head.generation else None
