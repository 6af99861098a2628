"""POST /v1/classify"""

import asyncio
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from streamnb.engine.verdicts import VerdictOut
from streamnb.errors import InvalidEntryError
from streamnb.events import MESSAGE_FIELDS, Fields, parse_message, salvage_message, to_bytes
from streamnb.web.operation import Call, Operation
from streamnb.web.threads import Batches, Threads
from streamnb.worker import direct
from streamnb.worker.direct import Question
from streamnb.worker.loop import Worker

MAX_MESSAGES = 10_000
MAX_EXPLAINED = 100
_READ_AT_A_TIME = 500
_FIELDS = [(name, name.encode()) for name in MESSAGE_FIELDS]

Scoring = Batches[Question, VerdictOut]
JsonAttrs = Annotated[Any, Meta(extra_json_schema={"type": ["object", "null"]})]


class MessageFields(msgspec.Struct, gc=False):
    """What a message has, and a label may bring with it."""

    text: str | None = None
    attrs: JsonAttrs = None
    id: str | int | None = None
    author: str | int | None = None
    private: bool | int | str | None = None
    title: str | None = None
    author_name: str | None = None
    author_url: str | None = None
    time: Any = None


class MessageIn(MessageFields):
    """It needs `text`, `title` or `attrs`. With an `id` it is kept, for review and for labels."""

    ip: Any = None
    meta: Any = None
    explain: bool = False


class Classifying:
    def __init__(self, worker: Worker, scoring: Scoring, explainers: Threads) -> None:
        self._worker, self._scoring, self._explainers = worker, scoring, explainers
        self.operation = Operation(
            "/v1/classify",
            self.classify,
            MessageIn | list[MessageIn],
            VerdictOut | list[VerdictOut],
            flags=("explain",),
        )

    async def classify(self, body: MessageIn | list[MessageIn], call: Call) -> object:
        """Score a message, or each of a list. With `explain`, add the evidence."""
        given = body if isinstance(body, list) else [body]
        explains_all = call.flag("explain")
        explained = [row for row, message in enumerate(given) if explains_all or message.explain]
        if len(given) > MAX_MESSAGES or len(explained) > MAX_EXPLAINED:
            detail = f"send at most {MAX_MESSAGES} messages, or {MAX_EXPLAINED} to explain"
            raise InvalidEntryError("too_large", detail)
        questions: list[Question] = []
        for first in range(0, len(given), _READ_AT_A_TIME):
            if first:
                await asyncio.sleep(0)  # or a few long lists would keep /healthz waiting
            part = given[first : first + _READ_AT_A_TIME]
            questions += [read_question(_fields(each), salvage=given is body) for each in part]
        verdicts = await self._scoring.join(questions)
        if explained:
            messages = [questions[row].message for row in explained]
            found = await self._explainers.run(partial(direct.explain, self._worker, messages))
            for row, evidence in zip(explained, found, strict=True):
                verdicts[row].evidence = evidence
        for message, verdict in zip(given, verdicts, strict=True):
            verdict.meta = message.meta
        return verdicts if given is body else verdicts[0]


def read_question(fields: Fields, *, salvage: bool) -> Question:
    """With `salvage`, a bad message gets the stream's answer to it, and spoils no other."""
    size = sum(map(len, fields.values()))
    try:
        return Question(parse_message(fields), size)
    except InvalidEntryError as error:
        if not salvage:
            raise
        # A copy, as the traceback would hold the whole request in a cycle.
        return Question(salvage_message(fields), size, InvalidEntryError(error.reason, str(error)))


def _fields(given: MessageIn) -> Fields:
    return {
        field: to_bytes(value)
        for name, field in _FIELDS
        if (value := getattr(given, name)) is not None
    }
