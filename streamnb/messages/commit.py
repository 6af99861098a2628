"""Committing verdicts, with their lookup lines, review queue items and dead letters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any, Protocol

import msgspec
import numpy as np

from streamnb.engine.causes import Cause
from streamnb.engine.estimates import tally
from streamnb.engine.findings import Finding, describe
from streamnb.engine.traffic import SAMPLE_SIZE, draw
from streamnb.engine.verdicts import Verdicts
from streamnb.events import ACTIONS, INVALID, REASONS, Message
from streamnb.messages.lookup import Issued, pack_message, write_notes
from streamnb.storage.database import Database
from streamnb.storage.scripts import Script
from streamnb.storage.streams import field_names

HUGE_BYTES = 64 * 1024  # such a message may neither delay small ones nor shorten their lookup

_COMMIT = Script("messages/commit_verdicts")
_ALWAYS_SENT = (b"id", b"entry", b"label", b"score", b"action", b"reason", b"model")
# After the label: the action, the same uncapped, the reason, and whether audited and private.
_KIND_SHAPE = (len(ACTIONS), len(ACTIONS), len(REASONS), 2, 2)
_LOOKUP_BYTES = 160  # for each message, beyond its own, in its stream and in the lookup index
_VERDICT_BYTES = 80  # beyond its id and extra fields
_to_json = msgspec.json.Encoder().encode


@dataclass
class Answered:
    """A batch of messages and their verdicts."""

    messages: Sequence[Message]
    verdicts: Verdicts
    model_version: int
    sizes: list[int]  # bytes
    dead: dict[int, list[bytes]] = field(default_factory=dict)  # by row


class Commit(Protocol):
    def __call__(self, *, consumer: str, holding: int | None) -> Callable[[], list[int]]:
        """Send a batch. The result waits, then gives the rows that already had a verdict.

        If the consumer has just as many entries pending as it is `holding`, none was claimed.
        """


class VerdictWriter:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._names = field_names(db.settings, "verdicts")
        self._field_names = [self._names.theirs(name) for name in _ALWAYS_SENT]
        self._random = np.random.default_rng()
        self.recent_messages = 0  # of the whole namespace, in the days that the sample spans
        self.limit_lookup(None)

    def limit_lookup(self, max_memory: int | None) -> None:
        """Messages kept for lookup must leave a small server room for everything else."""
        settings = self._db.settings.lookup
        budget = min(settings.megabytes * 2**20, (max_memory or np.inf) / 4)
        self.lookup_limits = {"bytes": budget, "ms": settings.seconds * 1000}

    def prepare(self, batch: Answered) -> Commit:
        """All the work of a commit that needs no Redis."""
        records, extras = self._records(batch), self._extra_fields(batch)
        extra_bytes = sum(len(value) for fields in extras.values() for value in fields)
        return partial(
            self._db.start,
            _COMMIT,
            entries=[message.entry for message in batch.messages],
            extras=extras,
            verdict_bytes=sum(map(len, records["ids"]), extra_bytes)
            + _VERDICT_BYTES * len(batch.messages),
            dead=[(row + 1, letter) for row, letter in batch.dead.items()],
            model=str(batch.model_version),
            field_names=self._field_names,
            **records,
        )

    def start_keeping(self, batch: Answered) -> Callable[[], list[str]]:
        """Send messages that were answered over HTTP. The result waits, then gives entries."""
        wait = self._db.start(_COMMIT, entries=[], **self._records(batch, is_direct=True))
        return lambda: list(map(bytes.decode, wait()))

    def _records(self, batch: Answered, is_direct: bool = False) -> dict[str, Any]:
        """The arguments that the stream and HTTP share. Lua's rows count from 1."""
        messages, verdicts, review = batch.messages, batch.verdicts, self._db.settings.review
        private = np.array([message.private for message in messages])
        audit = (self._random.random(len(messages)) < review.audit_share) & ~private
        audit &= verdicts.reasons != INVALID
        columns = (verdicts.labels, verdicts.actions, verdicts.would_actions, verdicts.reasons)
        shape = (len(verdicts.classes), *_KIND_SHAPE)
        codes = np.ravel_multi_index((*columns, audit, private), shape).tolist()
        kinds = {code: _kind(code, tuple(verdicts.classes)) for code in set(codes)}
        queued = {code for code, kind in kinds.items() if kind["queue"]}
        drawn = self._draw(messages, verdicts)
        counts = tally(verdicts.actions, verdicts.scores).ravel().tolist()
        reasons = chain(verdicts.causes.items(), verdicts.findings.items())
        huge = {row: size for row, size in enumerate(batch.sizes, 1) if size >= HUGE_BYTES}
        return {
            "direct": is_direct,
            "ids": [message.id for message in messages],
            "scores": _to_json(verdicts.scores.tolist())[1:-1].split(b","),
            "codes": codes,
            "kinds": kinds,
            "notes": {row + 1: _note(reason) for row, reason in reasons},
            "packed": {
                row: pack_message(messages[row - 1])
                for row, code in enumerate(codes, 1)
                if is_direct or code in queued or row in drawn
            },
            "drawn": drawn,
            "sample_size": SAMPLE_SIZE,
            "tally": [(stratum, count) for stratum, count in enumerate(counts) if count],
            "queue_limit": review.max_items,
            "lookup": self.lookup_limits,
            "huge": huge,
            "bytes": sum(batch.sizes) - sum(huge.values()) + _LOOKUP_BYTES * len(messages),
        }

    def _draw(self, messages: Sequence[Message], verdicts: Verdicts) -> dict[int, str]:
        """The rows that join the traffic sample, and their keys."""
        self.recent_messages += len(messages)
        drawn = draw(messages, verdicts.families, self.recent_messages)
        return {row + 1: key for key, row in drawn.items() if verdicts.reasons[row] != INVALID}

    def _extra_fields(self, batch: Answered) -> dict[int, list[bytes]]:
        """The fields that only some verdicts have, by row from 1."""
        verdicts, theirs = batch.verdicts, self._names.theirs
        extras = {
            row: [theirs(b"meta"), message.meta]
            for row, message in enumerate(batch.messages, 1)
            if message.meta is not None
        }
        if len(verdicts.classes) > 2:
            for row, probs in enumerate(verdicts.probs.tolist(), 1):
                by_class = _to_json(dict(zip(verdicts.classes, probs, strict=True)))
                extras.setdefault(row, []).extend((theirs(b"probs"), by_class))
        if verdicts.uncapped is not None:
            for row, action in enumerate(verdicts.uncapped.tolist(), 1):
                would = (theirs(b"would_action"), ACTIONS[action].encode())
                extras.setdefault(row, []).extend(would)
        for row, finding in verdicts.findings.items():
            extras.setdefault(row + 1, []).extend((theirs(b"detail"), describe(finding).encode()))
        return extras


@lru_cache(maxsize=1024)
def _note(reason: Cause | Finding) -> str:
    return write_notes({"cause" if isinstance(reason, Cause) else "finding": reason})


@cache
def _kind(code: int, classes: tuple[str, ...]) -> dict[str, Any]:
    """What verdicts with one code have in common. A batch has few, so each is sent only once."""
    shape = (len(classes), *_KIND_SHAPE)
    label, action, uncapped, reason, audit, private = map(int, np.unravel_index(code, shape))
    name = "" if reason == INVALID else classes[label]
    issued = Issued(name, 0, ACTIONS[action], ACTIONS[uncapped], bool(audit), REASONS[reason])
    return {
        "label": classes[label],
        "action": issued.action,
        "reason": issued.reason,
        "private": bool(private),
        "summary": issued.summary(bool(private)),
        # An empty name takes a public edit of a message that is now private out of its queue.
        "queue": issued.queue_for(bool(private)) or ("" if private else None),
    }
