"""From entries of the messages stream to committed verdicts."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from streamnb.errors import InvalidEntryError
from streamnb.events import MAX_NAME_BYTES, MAX_TEXT_BYTES, Message, parse_message, salvage_message
from streamnb.messages.commit import HUGE_BYTES, Answered, Commit, VerdictWriter
from streamnb.messages.judge import Judge, judge_despite
from streamnb.storage.scripts import Script
from streamnb.storage.streams import dead_letter, field_names

type Entry = Sequence[Any]  # an id, flat fields and, if it was claimed, its deliveries
type OnCommitted = Callable[[Answered, list[int]], None]  # told which rows had a verdict already

_CLAIM, _HAND_BACK = Script("messages/claim_messages"), Script("messages/hand_back")
_MAX_BATCH_BYTES = 1024 * 1024
_MAX_DELIVERIES = 4


class Answerer:
    def __init__(
        self, judge: Judge, writer: VerdictWriter, consumer: str, on_committed: OnCommitted
    ) -> None:
        self._judge, self._writer, self._db = judge, writer, judge.mirror.db
        self._consumer, self._on_committed = consumer, on_committed
        self._names = field_names(self._db.settings, "messages")
        self._held: Answered | None = None
        self._commit: Commit | None = None  # of the held batch, once it is prepared
        self._holding = 0  # entries that were read, and are not yet committed
        self._mean_entry_bytes = _MAX_BATCH_BYTES / 16  # cautious until some are seen
        self.has_leftovers = True  # pending entries that it is not holding, for `answer_leftovers`
        self._postponed_ids: set[bytes] = set()

    @property
    def batch_size(self) -> int:
        fitting = int(_MAX_BATCH_BYTES / self._mean_entry_bytes)
        return max(1, min(self._db.settings.worker.batch_size, fitting))

    def answer(
        self, entries: Sequence[Entry], state: Sequence[bytes | None] | None, *, more: bool = False
    ) -> None:
        """With `more`, hold the last batch back, for Redis to commit while the next is scored."""
        sizes = _sizes(entries)
        if entries:
            self._mean_entry_bytes = max(sum(sizes) / len(sizes), self._mean_entry_bytes / 2, 1)
            if self._postponed_ids or max(sizes) >= HUGE_BYTES:
                entries = self._postpone_huge(entries, sizes)
                sizes = _sizes(entries)
        self._answer(entries, sizes, state)
        if not more:
            self.flush()

    def answer_leftovers(self) -> bool:
        """One batch of this worker's unfinished messages, or of a quiet one's. False if none."""
        self.flush()
        settings = self._db.settings.worker
        entries = self._db.run(
            _CLAIM,
            consumer=self._consumer,
            count=settings.batch_size,
            idle_ms=int(1000 * settings.claim_seconds),
        )
        self.has_leftovers = bool(entries)
        if not entries:
            self._postponed_ids.clear()
        self._answer(entries, _sizes(entries), None)
        self.flush()
        return self.has_leftovers

    def _postpone_huge(self, entries: Sequence[Entry], sizes: list[int]) -> list[Entry]:
        """Leave them pending, so that small ones go first. An id's edits stay in order."""
        prompt = []
        for entry, size in zip(entries, sizes, strict=True):
            fields = self._names.read(entry[1])
            message_id = fields.get(b"id", b"")[:MAX_NAME_BYTES] or entry[0]
            is_refused = len(fields.get(b"text", b"")) > MAX_TEXT_BYTES or size > _MAX_BATCH_BYTES
            if (size >= HUGE_BYTES and not is_refused) or message_id in self._postponed_ids:
                self._postponed_ids.add(message_id)
                self.has_leftovers = True
            else:
                prompt.append(entry)
        return prompt

    def _answer(
        self, entries: Sequence[Entry], sizes: list[int], state: Sequence[bytes | None] | None
    ) -> None:
        self._holding += len(entries)
        for part, part_sizes in _within_byte_limit(entries, sizes):
            messages, errors = self._parse(part)
            with self._judge.in_session(state) as engine:
                finish = self._start_commit()
                verdicts = judge_despite(engine, messages, errors)
                batch = Answered(messages, verdicts, self._judge.mirror.head.version, part_sizes)
            finish()
            for row, error in errors.items():
                batch.dead[row] = dead_letter(
                    "messages", messages[row].entry, part[row][1], error, self._names
                )
            self._held, state = batch, None

    def prepare_commit(self) -> None:
        """Use the time that Redis takes over a read."""
        if self._held and not self._commit:
            self._commit = self._writer.prepare(self._held)

    def flush(self) -> None:
        self._start_commit()()

    def drop(self) -> None:
        """Forget the held batch. It is still pending in Redis, and will be read again."""
        self._held, self._commit, self._holding, self.has_leftovers = None, None, 0, True

    def hand_back(self) -> None:
        self._db.run(_HAND_BACK, consumer=self._consumer)

    def _start_commit(self) -> Callable[[], None]:
        self.prepare_commit()
        batch, commit, self._held, self._commit = self._held, self._commit, None, None
        if not (batch and commit):
            return lambda: None
        wait = commit(
            consumer=self._consumer, holding=None if self.has_leftovers else self._holding
        )
        self._holding -= len(batch.messages)
        return lambda: self._on_committed(batch, wait())

    def _parse(
        self, entries: Sequence[Entry]
    ) -> tuple[list[Message], dict[int, InvalidEntryError]]:
        messages: list[Message] = []
        errors, read = {}, self._names.read
        for entry in entries:
            entry_id, fields = entry[0].decode(), read(entry[1])
            try:
                if len(entry) > 2:
                    _check_claimed(*entry[1:])
                messages.append(parse_message(fields, entry_id))
            except InvalidEntryError as error:
                errors[len(messages)] = error
                messages.append(salvage_message(fields, entry_id))
        return messages, errors


def _sizes(entries: Sequence[Entry]) -> list[int]:
    return [len(b"".join(entry[1])) for entry in entries]


def _within_byte_limit(
    entries: Sequence[Entry], sizes: list[int]
) -> Iterator[tuple[Sequence[Entry], list[int]]]:
    if len(entries) > 1 and sum(sizes) > _MAX_BATCH_BYTES:
        half = len(entries) // 2
        yield from _within_byte_limit(entries[:half], sizes[:half])
        yield from _within_byte_limit(entries[half:], sizes[half:])
    elif entries:
        yield entries, sizes


def _check_claimed(fields: Sequence[bytes], deliveries: int) -> None:
    if not fields:
        raise InvalidEntryError("deleted", "the entry was deleted before it was answered")
    if deliveries > _MAX_DELIVERIES:
        raise InvalidEntryError("crashed", f"{deliveries - 1} workers took it and never answered")
