"""Building counts or a ledger aside, and switching to them in one step."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from streamnb.errors import StreamnbError
from streamnb.progress import OnProgress, nothing
from streamnb.storage.database import Database, Write
from streamnb.storage.keys import STAGED
from streamnb.storage.lease import LEDGER, STAGE, Lease, holding
from streamnb.storage.scripts import Script

COUNTS = ("counts", "changes", "contributions", "doubtful")

_STAGE = Script("counts/stage")
_RENEWAL_SECONDS = 0.25


class Stage:
    """Each write renews the leases, and raises ConflictError if one was lost."""

    def __init__(self, lease: Lease, on_progress: OnProgress) -> None:
        self.db, self.holder = lease.db, lease.holder
        self._leases = {lease.name: lease.holder}
        self._on_progress = on_progress
        self._written_at = time.monotonic()

    def step(self, done: int = 0) -> None:
        """Call between pieces of work. Whoever listens may pause the work here, or raise."""
        if time.monotonic() - self._written_at > _RENEWAL_SECONDS:
            self.write()
        self._on_progress(done)

    def write(
        self, writes: Sequence[Write] = (), promote: Sequence[str] = (), clear: Sequence[str] = ()
    ) -> None:
        self.db.run(_STAGE, leases=self._leases, writes=writes, promote=promote, clear=clear)
        self._written_at = time.monotonic()

    def clear(self) -> None:
        self.write(clear=[f"next_{name}" for name in STAGED])

    @contextmanager
    def holding_labels(self) -> Iterator[None]:
        """Labels wait in their stream meanwhile."""
        if LEDGER in self._leases:
            yield
            return
        with holding(self.db, LEDGER, self.step) as lease:
            self._leases[LEDGER] = lease.holder
            try:
                yield
            finally:
                del self._leases[LEDGER]


@contextmanager
def staging(
    db: Database, on_progress: OnProgress = nothing, *, holds_labels: bool = False
) -> Iterator[Stage]:
    with holding(db, STAGE, lambda: on_progress(0)) as lease:
        stage = Stage(lease, on_progress)
        with stage.holding_labels() if holds_labels else nullcontext():
            stage.clear()  # of whatever an interrupted process left
            try:
                yield stage
            finally:
                with suppress(StreamnbError):
                    stage.clear()
