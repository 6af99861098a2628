"""Bundled, model-labelled examples, which find a site's first spam and then give way."""

from functools import cache
from importlib.resources import files

import msgspec

from streamnb.config.model import ModelSettings
from streamnb.engine.lessons import Lesson, by_content, digest
from streamnb.events import Message
from streamnb.text.batch import Batch
from streamnb.text.scripts import LATIN_SCRIPT, scripts

_GONE_AT = 10  # labels of the rarer side, clean or not
_ENOUGH_FOUND = 100  # spam labels that were asked for, however few the clean ones


class _Row(msgspec.Struct):
    text: str
    label: str


def starter_share(settings: ModelSettings, rarer_side: int, spam_found: int = 0) -> float:
    """How much of the starter a model with so many labels still needs."""
    if settings.starter and settings.kind == "adaptive" and _spam_class(settings):
        return max(1 - max(rarer_side / _GONE_AT, spam_found / _ENOUGH_FOUND), 0) ** 2
    return 0


def starter_lessons(settings: ModelSettings, script: int, share: float) -> list[Lesson]:
    if not share:
        return []
    spam, lessons = _spam_class(settings), _read()
    return [
        Lesson(each.message, spam * each.label, each.digest)
        for each in lessons[: round(share * len(lessons))]
        if each.script == script
    ]


def _spam_class(settings: ModelSettings) -> int:
    """0 if no other class is named spam."""
    names = [name.casefold() for name in settings.classes]
    return names.index("spam") if "spam" in names else 0


@cache
def _read() -> list[Lesson]:
    lines = files("streamnb").joinpath("starter.jsonl").read_bytes()
    rows = msgspec.json.Decoder(_Row).decode_lines(lines)
    messages = [Message(row.text) for row in rows]
    found = scripts(Batch(messages).folded).tolist()
    return by_content(
        Lesson(message, row.label == "spam", digest(message), script=script or LATIN_SCRIPT)
        for row, message, script in zip(rows, messages, found, strict=True)
    )
