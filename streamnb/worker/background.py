"""Work that is too slow for the loop: refitting the model, and then releasing what it allows."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streamnb.counts.head import Head
from streamnb.engine.refit import QUIET_SECONDS, patience, seconds_until_due
from streamnb.errors import FullError, InputError, RefusedError, StreamnbError
from streamnb.labels.refit import refit
from streamnb.logs import log, report
from streamnb.messages.judge import Judge
from streamnb.messages.traffic import count_newly_sampled
from streamnb.review.releasing import release_held
from streamnb.storage.database import now_ms
from streamnb.worker.counters import Counters

_POLL_SECONDS = 0.1
_PAUSE_AFTER_FAILURE_SECONDS = 30
_REST_PER_SECOND_WORKED = 10  # after looking through the queue
_LONGEST_GIVE_WAY_SECONDS = 0.005  # at each step, so that no load can stop a refit
_CATCH_UP_SECONDS = 0.003  # or the delays of one step after another would add up


class _InterruptedError(Exception):
    """The worker is stopping, or is no longer ready."""


class Background:
    def __init__(self, judge: Judge, counters: Counters) -> None:
        self.is_active = False  # while the worker is ready
        self._judge, self._mirror, self._counters = judge, judge.mirror, counters
        self._stopping = threading.Event()
        self._may_run, self._was_in_the_way = threading.Event(), False
        self._due_since: float | None = None
        self._released_for, self._release_after = "", 0.0  # a head's token, and a time

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="background", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    @contextmanager
    def meanwhile(self, has_backlog: bool) -> Iterator[None]:
        """Work while the loop waits. A backlog leaves no such time, so then the two share."""
        self._may_run.set()
        yield
        if not has_backlog:
            self._may_run.clear()
            self._was_in_the_way = True

    def _run(self) -> None:
        reported = ""
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                self._give_way()
                self._step()
                reported = ""
            except _InterruptedError:
                continue
            except FullError:
                report("Redis is too full for a refit", logging.WARNING)
                self._stopping.wait(_PAUSE_AFTER_FAILURE_SECONDS)
            except StreamnbError as error:
                if str(error) != reported:
                    reported = str(error)
                    report("refitting or releasing failed", logging.WARNING, why=reported)
                if isinstance(error, InputError | RefusedError):  # which a retry will not mend
                    self._stopping.wait(_PAUSE_AFTER_FAILURE_SECONDS)
            except Exception:
                log.exception("refitting or releasing failed")
                self._stopping.wait(_PAUSE_AFTER_FAILURE_SECONDS)

    def _step(self) -> None:
        sampled = count_newly_sampled(self._mirror.db)
        with self._mirror.lock:
            head, classifier = self._mirror.head, self._mirror.classifier
            wait = 0 if head.uncounted else seconds_until_due(classifier, sampled)
            longest_delay = patience(classifier)
        now = time.monotonic()
        is_due = now_ms() - head.fitted_at >= 1000 * wait or not wait
        is_quiet = abs(now_ms() - head.updated_at) >= 1000 * QUIET_SECONDS
        self._due_since = (self._due_since or now) if is_due else None
        if self._due_since and (is_quiet or now - self._due_since > longest_delay):
            self._refit(head)
        elif (
            not head.needs_refit and self._released_for != head.token and now > self._release_after
        ):
            self._counters.released.inc(release_held(self._judge, self._give_way))
            rest = _REST_PER_SECOND_WORKED * (time.monotonic() - now)
            self._released_for, self._release_after = head.token, now + rest

    def _refit(self, seen: Head) -> None:
        began = time.monotonic()
        if refit(self._mirror, self._give_way, lambda head: head.generation == seen.generation):
            self._counters.refits.inc()
            seconds = round(time.monotonic() - began, 2)
            report("refitted the model", labels=self._mirror.head.labels, seconds=seconds)
        self._due_since = None

    def _give_way(self, _labels: int = 0) -> None:
        """A thread that works meanwhile makes the loop wait for the GIL dozens of times a batch."""
        if self._stopping.is_set() or not self.is_active:
            raise _InterruptedError
        if self._was_in_the_way:
            time.sleep(_CATCH_UP_SECONDS)
        self._may_run.wait(_LONGEST_GIVE_WAY_SECONDS)
        self._was_in_the_way = False
