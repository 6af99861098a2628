"""The worker's loop: a batch of messages, a batch of labels, and round again."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from streamnb.config.sources import Sources
from streamnb.counts.mirror import Mirror
from streamnb.engine.rehearsal import rehearse
from streamnb.errors import ConflictError, InputError, MismatchError, RefusedError, UnavailableError
from streamnb.labels.learner import Learner, StepResult
from streamnb.labels.refit import open_namespace
from streamnb.logs import report
from streamnb.messages.answering import Answerer
from streamnb.messages.commit import VerdictWriter
from streamnb.messages.judge import Judge
from streamnb.messages.sightings import SightingExchange
from streamnb.storage.database import Command, Database
from streamnb.storage.keys import GROUP
from streamnb.storage.lease import new_token
from streamnb.storage.scripts import Script
from streamnb.worker.background import Background
from streamnb.worker.counters import Counters
from streamnb.worker.housekeeping import Housekeeper

_LABELS_ARE_LATE = Script("worker/labels_are_late")
_CHORES_SECONDS = 0.5
_WARNING_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 2
_HELD_PAUSE_SECONDS = 0.001
_BUSY_WAIT_MS = 10


class Worker:
    def __init__(self, db: Database, sources: Sources) -> None:
        self.db, self.settings = db, db.settings
        process = f"{socket.gethostname()}-{os.getpid()}-{new_token()[:6]}"
        self.name = f"{self.settings.redis.namespace}/{process}"
        self.counters = Counters()
        self.judge = Judge(Mirror(db, self.settings.model))
        self.sightings = SightingExchange(self.judge)
        self.writer = VerdictWriter(db)
        self.unready: str | None = "starting"  # why the worker cannot answer, if it cannot
        self.last_beat = time.monotonic()  # when the loop last came round
        self.stopping = threading.Event()
        self.sources = sources
        self._config_stamp = sources.stamp()
        self._answerer = Answerer(self.judge, self.writer, self.name, self.counters.count_verdicts)
        self._learner = Learner(self.judge.mirror, self.counters.count_labels, self.name)
        self._background = Background(self.judge, self.counters)
        self._housekeeper = Housekeeper(db, self.name, self.writer)
        self._labels = StepResult.IDLE
        self._has_served = False
        self._quiet_until = 0.0

    def run(self, revive_server: Callable[[], None] | None = None) -> None:
        """Work until `stopping` is set, riding out whatever Redis does once it has answered."""
        rehearse(self.settings.model)
        with self._background.running():
            self._keep_serving(revive_server)
        self._housekeeper.leave()

    def _keep_serving(self, revive_server: Callable[[], None] | None) -> None:
        backoff = 0.0
        while not self.stopping.is_set():
            self.last_beat = began = time.monotonic()
            try:
                if backoff and revive_server:
                    revive_server()
                self._connect()
                self._serve()
            except (UnavailableError, MismatchError, ConflictError) as error:
                if isinstance(error, RefusedError) and not self._has_served:
                    raise
                self._stand_down(error)
                was_healthy = time.monotonic() - began > _LONGEST_BACKOFF_SECONDS
                longest = 0.25 if isinstance(error, MismatchError) else _LONGEST_BACKOFF_SECONDS
                backoff = 0.02 if was_healthy else min(2 * backoff + 0.02, longest)
                self.stopping.wait(backoff)

    def _connect(self) -> None:
        self._housekeeper.inspect_server()
        open_namespace(self.judge.mirror, self._beat)
        self._housekeeper.join()
        self.sightings.join()

    def _beat(self, _labels: int) -> None:
        if self.stopping.is_set():
            raise ConflictError("the worker is stopping")
        self.last_beat = time.monotonic()

    def _stand_down(self, error: Exception) -> None:
        self._background.is_active = False
        self._answerer.drop()
        if isinstance(error, MismatchError) and self.unready is None:
            with suppress(UnavailableError):
                self._answerer.hand_back()
        if str(error) != self.unready:
            report("not ready", logging.WARNING, why=str(error))
        self.counters.ready.set(0)
        self.unready = str(error)
        self.counters.redis_errors.inc(isinstance(error, UnavailableError))

    def _serve(self) -> None:
        self._do_chores(has_backlog=True)
        self.counters.ready.set(1)
        self.unready, self._has_served, self._background.is_active = None, True, True
        report("ready", worker=self.name, store=str(self.db), labels=self.judge.mirror.head.labels)
        has_backlog = False
        while not self.stopping.is_set():
            if not self._yield_to_labels():
                has_backlog = self._answer_messages(has_backlog or self._answerer.has_leftovers)
            if self._answerer.has_leftovers and not has_backlog:
                self._answerer.answer_leftovers()
            if self._labels is not StepResult.IDLE:
                self._labels = self._learner.take_turn(has_backlog)
            if time.monotonic() - self.last_beat >= _CHORES_SECONDS:
                self._do_chores(has_backlog)
        self._answerer.flush()

    def _yield_to_labels(self) -> bool:
        """Take no new messages while they could push a waiting label's out of the lookup."""
        if self._labels is StepResult.IDLE or not self.db.run(_LABELS_ARE_LATE):
            return False
        self._answerer.flush()
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _WARNING_SECONDS
            report("messages wait for labels that are far behind", logging.WARNING)
        if self._labels is StepResult.BUSY:
            time.sleep(_BUSY_WAIT_MS / 1000)
        return True

    def _answer_messages(self, has_backlog: bool) -> bool:
        """Answer one batch, waiting for it if there is nothing else to do. True if it was full."""
        count = self._answerer.batch_size
        # The state is read after the messages, so no verdict comes from an older model than theirs.
        reads = [self._read(count, has_backlog), self.judge.state_query, self.sightings.query]
        replies = self.db.start_pipeline(reads)
        self._answerer.prepare_commit()
        with self._background.meanwhile(has_backlog):
            reply, state, sighted = replies()
        self.sightings.take_in(sighted)
        by_stream: dict[bytes, list[Any]] = dict(reply or ())
        entries = by_stream.pop(self.db.key["messages"].encode(), [])
        if by_stream:
            self._labels = StepResult.MORE  # the learner reads them again, by its cursor
        self._answerer.answer(entries, state, more=len(entries) == count)
        self.sightings.publish()
        if not entries and self._labels is StepResult.HELD:
            time.sleep(_HELD_PAUSE_SECONDS)  # BLOCK is too coarse: it ticks ten times a second
        return len(entries) == count

    def _read(self, count: int, has_backlog: bool) -> Command:
        """With no labels in hand, a new one ends the wait just as a message does."""
        streams, wait_ms = [self.db.key["messages"]], 0
        if self._labels is StepResult.BUSY:
            wait_ms = _BUSY_WAIT_MS
        elif self._labels is StepResult.IDLE:
            streams.append(self.db.key["labels"])
            wait_ms = int(1000 * _CHORES_SECONDS)
        may_wait = wait_ms and not has_backlog
        options = ("COUNT", count, "BLOCK", wait_ms) if may_wait else ("COUNT", count)
        positions = [">"] * len(streams)
        return ("XREADGROUP", "GROUP", GROUP, self.name, *options, "STREAMS", *streams, *positions)

    def _do_chores(self, has_backlog: bool) -> None:
        self.last_beat = time.monotonic()
        self._answerer.flush()
        self._housekeeper.tidy(has_backlog)
        with self.judge.in_session():
            pass  # which follows the stored model, and lets go of one that a refit has replaced
        until = time.monotonic() + _CHORES_SECONDS / 2  # new messages keep half of the time
        while self._answerer.answer_leftovers() and has_backlog and time.monotonic() < until:
            pass
        self._reload_settings()
        if self._labels is StepResult.IDLE:
            self._labels = self._learner.step()  # for parked labels, and a dead worker's

    def _reload_settings(self) -> None:
        """Rules, [decision] and [behaviour] follow the file; the other sections need a restart."""
        if (stamp := self.sources.stamp()) == self._config_stamp:
            return
        self._config_stamp = stamp
        try:
            self.judge.engine.configure(Sources(self.sources.path, self.sources.flags).settings)
        except InputError as error:
            report("kept the old rules", logging.ERROR, why=str(error))
            self.counters.config_ok.set(0)
        else:
            report("reloaded the rules and decision settings")
            self.counters.config_ok.set(1)
