"""Backups: JSON Lines of a header, the ledger's ids, the model's hashes, and a checksum."""

import heapq
import os
from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec

from streamnb.counts.head import FORMAT, NO_COUNTS, Head, read_head, require_head
from streamnb.counts.mirror import Mirror
from streamnb.counts.pages import read_at_once
from streamnb.counts.stage import Stage, staging
from streamnb.errors import InputError
from streamnb.events import batched
from streamnb.labels.ledger import (
    ACCURACY_WINDOW,
    Record,
    changed_since,
    encode,
    read_records,
    scan_records,
)
from streamnb.labels.revision import index_writes
from streamnb.models.classifier import Classifier
from streamnb.progress import OnProgress
from streamnb.storage.database import Database, Write, flatten, now_ms
from streamnb.storage.keys import STAGED
from streamnb.storage.lease import check_room


class _Version(msgspec.Struct):
    streamnb_backup: int


class _Header(_Version):
    head: Head


class _Line(msgspec.Struct, omit_defaults=True):
    """An id of the ledger, or else a field of another hash."""

    id: str
    record: Record | None = None
    contribution: bytes | None = None  # None if the label has not been learned
    hash: str = ""
    value: bytes = b""


_to_lines = msgspec.json.Encoder().encode_lines
_decode_line = msgspec.json.Decoder(_Line).decode


def export(db: Database, path: Path, on_progress: OnProgress) -> int:
    """Write a backup, which replaces `path` only once it is whole. Returns its standing labels."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file")
    if read_head(db) is None:
        raise InputError(f"there is nothing to export in {db}")
    with NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as file:
        try:
            with staging(db, on_progress) as stage:  # which keeps refits and erasures off
                head, lines = _snapshot(stage)
            digest = sha256(header := _to_lines([_Header(FORMAT, head)]))
            file.write(header)
            for part in batched(lines, _size):
                digest.update(encoded := _to_lines(part))
                file.write(encoded)
            file.write(_trailer(digest.hexdigest()))
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
    return sum(line.record.stands for line in lines if line.record)


def _snapshot(stage: Stage) -> tuple[Head, list[_Line]]:
    """Labels wait only while those that changed during the scan are read again."""
    db, lines = stage.db, dict[str, _Line]()

    def take(records: dict[str, Record]) -> None:
        stored = zip(records, db.hash_values("contributions", list(records)), strict=True)
        lines.update((i, _Line(i, records[i], contribution)) for i, contribution in stored)

    last_seq = require_head(db).last_seq
    for part in scan_records(db):
        take(part)
        stage.step(len(part))
    seqs = {i: line.record.seq for i, line in lines.items() if line.record and line.record.stands}
    with stage.holding_labels():
        changed = changed_since(db, seqs, last_seq)
        for label_id in changed:
            lines.pop(label_id, None)
        take(read_records(db, changed))
        head, (_, hashes) = require_head(db), read_at_once(db)
        stage.write()
    for name in ("traffic", "daily"):
        hashes[name] = {
            field: value for part in db.scan_hash(name) for field, value in part.items()
        }
    fields = [
        _Line(field.decode(), hash=name, value=value)
        for name, stored in hashes.items()
        for field, value in stored.items()
    ]
    return head, [*lines.values(), *fields]


def _trailer(digest: str) -> bytes:
    return _to_lines([{"sha256": digest}])


class Backup:
    """A backup file, checked from end to end on opening."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.head = self._verify()
        self.size = 0  # ids
        self._classes: set[str] = set()
        newest: list[int] = []
        for record in (line.record for line in self._lines() if line.record):
            self.size += 1
            self._classes.update(filter(None, [record.current.label]))
            if record.outcome():
                push = heapq.heappush if len(newest) < ACCURACY_WINDOW else heapq.heappushpop
                push(newest, record.seq)
        self._outcomes_from = min(newest, default=0)

    def restore(self, mirror: Mirror, on_progress: OnProgress) -> bool:
        """All or nothing. False if its counts do not fit, and its labels are left for a refit."""
        db, settings, head = mirror.db, mirror.wanted, self.head
        if missing := self._classes - set(settings.classes):
            raise InputError(f"model.classes lacks {', '.join(sorted(missing))}, as the backup has")
        fits = (settings, Classifier(settings).fingerprint) == (head.settings, head.fingerprint)
        if not fits:
            head = Head(settings, NO_COUNTS, last_seq=head.last_seq, uncounted=True)
        read_head(db)  # refuses a newer release's namespace
        check_room(db)
        self._check_empty(db)
        with staging(db) as stage:
            for lines in batched(self._lines(), _size):
                stage.write(self._staged(lines))
                on_progress(sum(line.record is not None for line in lines))
            with stage.holding_labels():
                self._check_empty(db)
                stage.write([head.as_write()], [name for name in STAGED if name != "stream"])
        return fits

    def _check_empty(self, db: Database) -> None:
        if db.call("ZCARD", db.key["order"]):
            raise InputError(f"{db} already has labels: restore into another --namespace")

    def _staged(self, lines: list[_Line]) -> list[Write]:
        records = {line.id: line.record for line in lines if line.record}
        standing = {label_id: record for label_id, record in records.items() if record.stands}
        learned = [(line.id, line.contribution) for line in lines if line.contribution is not None]
        sampled = [line.id for line in lines if line.hash == "traffic"]
        return [
            ("HSET", "next_ledger", flatten((i, encode(record)) for i, record in records.items())),
            ("HSET", "next_contributions", flatten(learned)),
            ("ZADD", "next_traffic_order", flatten((now_ms(), i) for i in sampled)),
            *index_writes(standing, "next_", self._outcomes_from),
            *(("HSET", f"next_{line.hash}", [line.id, line.value]) for line in lines if line.hash),
        ]

    def _verify(self) -> Head:
        digest = sha256()
        with self._path.open("rb") as file:
            first = last = file.readline()
            for line in file:
                digest.update(last)
                last = line
        try:
            version = msgspec.json.decode(first, type=_Version).streamnb_backup
        except msgspec.DecodeError:
            raise InputError(f"{self._path} is not a streamnb backup, or is cut short") from None
        if version > FORMAT:
            raise InputError(f"{self._path} was written by a newer release: upgrade streamnb")
        if last != _trailer(digest.hexdigest()):
            raise InputError(f"{self._path} is cut short or altered: its checksum does not match")
        return msgspec.json.decode(first, type=_Header).head

    def _lines(self) -> Iterator[_Line]:
        with self._path.open("rb") as file:
            file.readline()
            for line, _next_line in pairwise(file):  # which leaves out the checksum
                yield _decode_line(line)


def _size(line: _Line) -> int:
    return len(line.record.current.text if line.record else line.value)
