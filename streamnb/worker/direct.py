"""Verdicts for messages that are handed to the worker directly, rather than through the stream."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from streamnb.engine.engine import Engine
from streamnb.engine.verdicts import VerdictOut, Verdicts
from streamnb.errors import InvalidEntryError
from streamnb.events import Message, batched
from streamnb.messages.commit import Answered
from streamnb.messages.judge import judge_despite
from streamnb.models.base import Evidence
from streamnb.worker.loop import Worker

_EXPLAINED_AT_ONCE = 16  # short messages; they take a few milliseconds


class Question(msgspec.Struct):
    message: Message  # kept for labels and review if it has an id
    size: int  # bytes
    error: InvalidEntryError | None = None  # why it cannot be scored
    keep_as: str = ""  # its id once judged. Until then its own tells a flood from an edit


def answer(worker: Worker, questions: Sequence[Question]) -> list[VerdictOut]:
    """Redis stores one part while the next is being scored."""
    results: list[VerdictOut] = []
    scored = None
    for part in batched(
        questions, lambda question: question.size, worker.settings.worker.batch_size
    ):
        worker.sightings.catch_up()
        with worker.judge.in_session() as engine:
            finish = _start_keeping(worker, scored)
            scored = _score(engine, part, worker.judge.mirror.head.version)
        finish()
        results += scored.results
    _start_keeping(worker, scored)()
    return results


def explain(worker: Worker, messages: Sequence[Message]) -> list[list[Evidence]]:
    """Explaining is slow, so the stream gets its turn between one part and the next."""
    found = []
    for part in batched(messages, lambda message: len(message.text), _EXPLAINED_AT_ONCE):
        with worker.judge.in_session() as engine:
            found += engine.explain(part)
    return found


class _Scored(NamedTuple):
    questions: Sequence[Question]
    verdicts: Verdicts
    version: int
    results: list[VerdictOut]


def _score(engine: Engine, questions: Sequence[Question], version: int) -> _Scored:
    messages = [question.message for question in questions]
    errors = {row: question.error for row, question in enumerate(questions) if question.error}
    verdicts = judge_despite(engine, messages, errors)
    for question in questions:
        if question.keep_as:
            question.message.id = question.keep_as
    results = verdicts.as_rows(messages, version)
    for row, error in errors.items():
        results[row].error = str(error)
    return _Scored(questions, verdicts, version, results)


def _start_keeping(worker: Worker, scored: _Scored | None) -> Callable[[], None]:
    """Send the messages that have an id. The result waits, and gives their verdicts an entry."""
    if scored is None:
        return lambda: None
    questions, verdicts, version, results = scored
    kept = [row for row, question in enumerate(questions) if question.message.id]
    wait: Callable[[], list[str]] = list
    if kept:
        messages = [questions[row].message for row in kept]
        sizes = [questions[row].size for row in kept]
        batch = Answered(messages, verdicts.select(kept), version, sizes)
        wait = worker.writer.start_keeping(batch)

    def finish() -> None:
        for row, entry in zip(kept, wait(), strict=True):
            results[row].entry = entry
        worker.counters.count_actions(verdicts)

    return finish
