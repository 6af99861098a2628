"""A real worker on a namespace that is removed afterwards."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Literal

from streamnb.config.settings import HttpSettings, RedisSettings, Settings
from streamnb.config.sources import Sources
from streamnb.counts.head import require_head
from streamnb.engine.rehearsal import rehearse
from streamnb.errors import InputError, StreamnbError
from streamnb.events import to_fields
from streamnb.review.offering import hand_out
from streamnb.storage.database import Database
from streamnb.storage.exchange import Submission, as_strings
from streamnb.storage.private import private_server
from streamnb.worker.loop import Worker

type Entry = Mapping[str, str]

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.1


class Sandbox:
    """Talks to the worker as an application and a moderator would."""

    def __init__(self, worker: Worker, running: Future[None]) -> None:
        self.db = worker.db
        self.worker, self._running = worker, running

    def send_messages(self, messages: Sequence[Entry]) -> list[Entry]:
        """Add messages, and wait for their verdicts."""
        return self._exchange("messages", messages)

    def send_labels(self, labels: Sequence[Entry]) -> list[Entry]:
        """Add labels, and wait for their decisions."""
        return self._exchange("labels", labels)

    def next_for_review(self) -> list[str]:
        """The ids on a moderator's next page."""
        rows = hand_out(self.worker.judge, "sandbox", "review", ())
        return [item.id for row in rows for variant in row.variants for item in variant.items]

    def wait_for_refit(self) -> None:
        for _ in self._turns():
            if not require_head(self.db).needs_refit:
                return
            time.sleep(_POLL_SECONDS)

    def _exchange(
        self, stream: Literal["messages", "labels"], entries: Sequence[Entry]
    ) -> list[Entry]:
        sent = Submission(self.db, stream, [to_fields(**entry) for entry in entries])
        for _ in self._turns():
            if None not in (answers := sent.answers(_POLL_SECONDS)):
                break
        return [as_strings(fields) for fields in answers if fields]

    def _turns(self) -> Iterator[None]:
        """For as long as the worker is worth waiting for."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield
            if self._running.done():
                self._running.result()  # raises what stopped the worker
        raise StreamnbError(f"the worker does not answer: {self.worker.unready or 'busy'}")


@contextmanager
def opened_sandbox(redis: RedisSettings) -> Iterator[Sandbox]:
    """With no URL, on a server of its own. All other settings are the defaults, since the
    user's may name streams that hold real traffic.
    """
    with ExitStack() as stack:
        url = redis.url
        if not url:
            folder = stack.enter_context(TemporaryDirectory(prefix="streamnb-"))
            url = stack.enter_context(private_server(folder))
        db = Database(Settings(redis=redis, http=HttpSettings(address="127.0.0.1:0")), url)
        stack.callback(db.disconnect)
        if db.call("EXISTS", *db.key.values()):
            raise InputError(f"{db} is in use: name another, or leave out --namespace")
        stack.callback(db.call, "DEL", *db.key.values())
        rehearse(db.settings.model)  # here, as no signal could interrupt the worker's thread
        worker = Worker(db, Sources())
        thread = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(worker.stopping.set)
        yield Sandbox(worker, thread.submit(worker.run))
