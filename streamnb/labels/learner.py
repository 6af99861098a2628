"""From entries of the labels stream to one committed revision at a time."""

import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from streamnb.counts.mirror import Mirror
from streamnb.errors import ConflictError, StreamnbError, UnavailableError
from streamnb.labels.intake import LabelBatch, LabelEntry, decode_parked
from streamnb.logs import log
from streamnb.progress import nothing
from streamnb.storage.database import entry_time
from streamnb.storage.lease import LEDGER, Lease, new_token
from streamnb.storage.scripts import Script

_TAKE = Script("labels/take_labels")
_LABELS_PER_COMMIT = 128
_MAX_CRASHES = 4
# A label waits this long for older messages, which may include the edit that it is about.
_PATIENCE_SECONDS = 0.5


class StepResult(Enum):
    IDLE = auto()
    MORE = auto()  # others may be waiting
    HELD = auto()  # behind messages that are about to be answered
    BUSY = auto()  # another process has the lease


class Learner:
    def __init__(
        self, mirror: Mirror, on_committed: Callable[[LabelBatch], object] = nothing, name: str = ""
    ) -> None:
        self._mirror, self._on_committed = mirror, on_committed
        self._name = name or new_token()
        self._ahead_since: float | None = None
        self._crashed = False

    def take_turn(self, messages_waiting: bool) -> StepResult:
        """In a backlog, older labels go first, or their messages would pass the lookup horizon."""
        steps_to_keep_up = self._mirror.db.settings.worker.batch_size // _LABELS_PER_COMMIT + 1
        for _ in range(steps_to_keep_up if messages_waiting else 1):
            progress = self.step()
            if progress is not StepResult.MORE or self._ahead_since:
                break
        return progress

    def step(self) -> StepResult:
        lease, now = Lease(self._mirror.db, LEDGER, self._name), time.monotonic()
        outcome, is_ahead, *taken = self._mirror.db.run(
            _TAKE,
            crashed=self._crashed,
            holder=lease.holder,
            learner=self._name,
            count=_LABELS_PER_COMMIT,
            hold_back=now - (self._ahead_since or now) < _PATIENCE_SECONDS,
        )
        self._ahead_since = (self._ahead_since or now) if is_ahead else None
        if outcome == b"busy":
            return StepResult.BUSY
        if outcome == b"none":
            return StepResult.HELD if is_ahead else StepResult.IDLE
        self._crashed = False
        try:
            with self._mirror.lock:
                self._commit(lease, *taken)
        except StreamnbError as error:
            with suppress(UnavailableError):
                self._mirror.db.set_state("attempt", None)  # the labels are not to blame
            lease.release()
            if not isinstance(error, ConflictError):
                raise
        except Exception:
            log.exception("learning failed; labels will be tried one by one")
            self._crashed = True
            lease.release()
        return StepResult.MORE

    def _commit(
        self,
        lease: Lease,
        now: int,
        unfinished: bytes | None,
        crashes: int,
        parked: list[bytes],
        fresh: list[Any],
        unverified: list[bytes],
    ) -> None:
        entries = [
            *map(decode_parked, parked),
            *(LabelEntry(entry.decode(), flat, now) for entry, flat in fresh),
        ]
        backlog_from = entry_time(unfinished.decode()) if unfinished else None
        batch = LabelBatch(self._mirror, lease, now, backlog_from)
        batch.decide(entries, list(map(bytes.decode, unverified)), give_up=crashes >= _MAX_CRASHES)
        receipts = batch.revision.receipts
        if fresh:
            receipts.cursor, receipts.entries = entries[-1].entry, len(fresh)
            receipts.bytes = sum(len(value) for _, flat in fresh for value in flat)
        receipts.consumer = self._name
        batch.revision.commit()
        self._on_committed(batch)
