"""One atomic change to the ledger, and to the counts that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from streamnb.store.counts import count_writes
from streamnb.store.database import flatten
from streamnb.store.head import Head
from streamnb.store.lease import Lease, Write
from streamnb.store.ledger import ACCURACY_WINDOW, Act, Record, encode, read_records, with_act
from streamnb.store.mirror import Mirror


@dataclass
class Receipts:
    """What a commit writes besides the ledger and the counts."""

    decisions: list[list[str]] = field(default_factory=list)
    dead: list[list[bytes]] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    reviewed: dict[str, str] = field(default_factory=dict)  # from id to the message's entry
    cursor: str | None = None  # the last labels entry that is dealt with
    entries: int = 0  # how many that makes
    consumer: str = ""

    def add_decision(
        self, label_id: str, label: str | None, by: str, result: str, *more: str
    ) -> None:
        fields = ["id", label_id, "label", label or "", "by", by, "result", result]
        self.decisions.append([*fields, *more])


class Revision:
    """Needs the lease, and the mirror locked and in sync. Edit the given ids, then commit."""

    def __init__(self, mirror: Mirror, lease: Lease, ids: Iterable[str]) -> None:
        self.receipts = Receipts()
        self._mirror, self._lease, self._db = mirror, lease, mirror.db
        self._before = read_records(self._db, list(ids))
        self._edited: dict[str, list[Act]] = {}

    def history(self, label_id: str) -> list[Act]:
        if label_id in self._edited:
            return self._edited[label_id]
        return self._before[label_id].acts if label_id in self._before else []

    def rewrite(self, label_id: str, acts: list[Act]) -> None:
        """Replace an id's history. An empty one deletes the id."""
        self._edited.pop(label_id, None)  # to keep the ids in the order of their last edit
        self._edited[label_id] = acts

    def apply(self, label_id: str, act: Act) -> str:
        """Add an act by the labels stream's rules, and return its result."""
        history = self.history(label_id)
        for earlier in reversed(history):
            if earlier.label and earlier.has_content_of(act):
                # Any later verdict came from a model that had already learned this message.
                act.issued = earlier.issued
                break
        result = result_of(history, [act])
        # A second moderator's repeat is kept, so that it survives a revert of the first.
        is_new_voice = history and (history[-1].from_file or history[-1].by != act.by)
        if result != "repeat" or (is_new_voice and not act.from_file):
            self.rewrite(label_id, with_act(history, act))
        return result

    def commit(self, *, defer_counting: bool = False, needs_replay: bool = False) -> None:
        """Write everything and release the lease. Deferred labels are left for a replay."""
        mirror, parent = self._mirror, self._mirror.head
        head = parent.successor()
        records = {
            label_id: Record(self._before[label_id].seq if label_id in self._before else 0, acts)
            for label_id, acts in self._edited.items()
        }
        changed = [label_id for label_id in records if self._changes_model(label_id)]
        added = {i: records[i] for i in changed if records[i].acts and records[i].current.label}
        for record in added.values():
            head.last_seq += 1
            record.seq = head.last_seq
        writes = self.receipts.writes + _ledger_writes(records, changed, added)
        if changed or needs_replay:
            mirror.invalidate()
            head.uncounted |= needs_replay or (defer_counting and bool(added))
            writes += self._count(head, changed, {} if defer_counting else added)
            writes += count_writes(mirror.classifier, parent, head)
        self._db.script(
            "commit_labels",
            **vars(self.receipts) | {"writes": writes},
            holder=self._lease.holder,
            parent=parent.token,
            outcome_limit=ACCURACY_WINDOW,
        )
        if changed or needs_replay:
            mirror.adopt(mirror.classifier, head)

    def _changes_model(self, label_id: str) -> bool:
        before = self._before[label_id].acts if label_id in self._before else []
        return result_of(before, self._edited[label_id]) != "repeat"

    def _count(self, head: Head, changed: Sequence[str], added: dict[str, Record]) -> list[Write]:
        classifier = self._mirror.classifier
        counts = classifier.label_counts
        removed = self._subtract({i: self._before[i] for i in changed if i in self._before})
        expired = self._expire(head, changed, added)
        contributions = classifier.learn([record.example() for record in added.values()])
        if classifier.model.order_matters:
            for record in removed.values():
                label = record.example().label
                head.disorder.note_removed(label, counts, record.seq, self._mirror.head.last_seq)
                counts[label] -= 1
            for record in added.values():
                counts[record.example().label] += 1
                head.disorder.note_learned(record.example().label, counts)
            head.disorder.expired += len(expired)
        head.labels = classifier.label_counts
        return [
            ("HDEL", "contributions", [*removed, *expired]),
            ("HSET", "contributions", flatten(zip(added, contributions, strict=True))),
        ]

    def _subtract(self, records: dict[str, Record]) -> dict[str, Record]:
        """Unlearn those that are counted, and return them."""
        stored = zip(records, self._db.hash_values("contributions", list(records)), strict=True)
        contributions = {label_id: value for label_id, value in stored if value is not None}
        counted = {label_id: records[label_id] for label_id in contributions}
        examples = [record.example() for record in counted.values()]
        self._mirror.classifier.add(examples, list(contributions.values()), -1)
        return counted

    def _expire(self, head: Head, changed: Sequence[str], added: dict[str, Record]) -> list[str]:
        """Make room in the window: unlearn the oldest labels, then drop the first of `added`."""
        counted = sum(self._mirror.classifier.label_counts.values())
        excess = counted + len(added) - head.settings.window
        if not head.settings.window or excess <= 0:
            return []
        in_window = ("ZRANGE", self._db.key["order"], f"({head.expired_seq}", "+inf", "BYSCORE")
        oldest = map(bytes.decode, self._db.call(*in_window, "LIMIT", 0, excess + len(changed)))
        ids = [label_id for label_id in oldest if label_id not in changed][:excess]
        leaving = read_records(self._db, ids)
        expired = list(self._subtract(leaving))
        leaving |= {label_id: added.pop(label_id) for label_id in list(added)[: excess - len(ids)]}
        head.expired_seq = max(record.seq for record in leaving.values())
        return expired


def result_of(before: Sequence[Act], after: Sequence[Act]) -> str:
    """What it means for the model that an id's history changes so."""
    old, new = (acts[-1] if acts else Act(None, "", 0) for acts in (before, after))
    if new.teaches_the_same_as(old):
        return "repeat"
    if new.label is None:
        return "forgotten"
    return "learned" if old.label is None else "relabelled"


def _ledger_writes(
    records: dict[str, Record], changed: Sequence[str], added: dict[str, Record]
) -> list[Write]:
    kept = {label_id: record for label_id, record in records.items() if record.acts}
    return [
        ("HDEL", "ledger", [label_id for label_id in records if label_id not in kept]),
        (
            "HSET",
            "ledger",
            flatten((label_id, encode(record)) for label_id, record in kept.items()),
        ),
        ("ZREM", "order", [label_id for label_id in changed if label_id not in added]),
        ("ZREM", "outcome_order", changed),
        ("HDEL", "outcomes", changed),
        *index_writes(added),
    ]


def index_writes(
    records: dict[str, Record], prefix: str = "", outcomes_from: int = 0
) -> list[Write]:
    """Enter standing labels in the order of learning, and in the live accuracy."""
    outcomes = {
        i: outcome
        for i, record in records.items()
        if record.seq >= outcomes_from and (outcome := record.outcome())
    }
    return [
        ("ZADD", f"{prefix}order", flatten((record.seq, i) for i, record in records.items())),
        ("ZADD", f"{prefix}outcome_order", flatten((records[i].seq, i) for i in outcomes)),
        ("HSET", f"{prefix}outcomes", flatten(outcomes.items())),
    ]
