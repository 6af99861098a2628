"""Bringing a classifier into step with a change to the ledger."""

from collections.abc import Callable, Collection
from math import isfinite

from streamnb.counts.head import Head
from streamnb.engine.refit import seconds_until_due
from streamnb.events import batched
from streamnb.labels.ledger import Record, read_records
from streamnb.models.classifier import Classifier
from streamnb.progress import nothing
from streamnb.storage.database import Database, Write, flatten

type Records = dict[str, Record]


class Recount:
    """Updates the classifier and the head in memory. `stored` names the hash of contributions."""

    def __init__(self, db: Database, classifier: Classifier, head: Head, stored: str) -> None:
        self._db, self._classifier, self._head, self._stored = db, classifier, head, stored

    def replace(
        self, old: Records, new: Records, keep_alive: Callable[[], object] = nothing
    ) -> list[Write]:
        """Take the old labels out and put the new ones in. Returns what must be stored."""
        classifier, head = self._classifier, self._head
        self._repeat({i: record for i, record in old.items() if record.seq > head.expired_seq}, -1)
        new = self._slide_window(new, old.keys() | new.keys())
        learned: list[bytes] = []
        for records in batched(new.values(), lambda record: len(record.current.text)):
            learned += classifier.learn([record.example() for record in records])
            keep_alive()
        head.labels, head.cases = classifier.label_counts, classifier.case_counts
        head.refit_after = wait if isfinite(wait := seconds_until_due(classifier)) else None
        return [
            ("HDEL", self._stored, list(old)),
            ("HSET", self._stored, flatten(zip(new, learned, strict=True))),
        ]

    def _slide_window(self, new: Records, changed: Collection[str]) -> Records:
        """Keep the window on the newest standing labels. Returns those of `new` that fit in it."""
        head = self._head
        excess = sum(self._classifier.label_counts.values()) + len(new) - head.settings.window
        if not head.settings.window or excess == 0 or head.uncounted:
            return new
        if excess > 0:
            leaving = self._nearest(excess, changed, f"({head.expired_seq}", "+inf")
            self._repeat(leaving, -1)
            unfit = list(new.items())[: excess - len(leaving)]
            head.expired_seq = max(record.seq for _, record in [*leaving.items(), *unfit])
            return dict(list(new.items())[len(unfit) :])
        # Expired labels keep their contributions, so that a forget can undo a label exactly.
        returning = self._nearest(-excess, changed, head.expired_seq, "-inf", "REV")
        restored = self._repeat(returning, 1)
        head.expired_seq = min([head.expired_seq, *(r.seq - 1 for r in returning.values())])
        return {i: record for i, record in returning.items() if i not in restored} | new

    def _nearest(self, count: int, skip: Collection[str], *span: str | int) -> Records:
        """The first standing labels in a span of the order."""
        limit = ("LIMIT", 0, count + len(skip))
        found = self._db.call("ZRANGE", self._db.key["order"], *span, "BYSCORE", *limit)
        ids = [label_id for label_id in map(bytes.decode, found) if label_id not in skip]
        return read_records(self._db, ids[:count])

    def _repeat(self, records: Records, sign: int) -> Collection[str]:
        """Add or subtract stored contributions. Returns the ids that had one."""
        stored = zip(records, self._db.hash_values(self._stored, list(records)), strict=True)
        contributions = {label_id: value for label_id, value in stored if value is not None}
        examples = [records[label_id].example() for label_id in contributions]
        self._classifier.add(examples, list(contributions.values()), sign)
        return contributions
