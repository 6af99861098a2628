"""Teaching a model in an order that only content decides, and testing it on what it has learned."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from hashlib import blake2b

import msgspec
import numpy as np

from streamnb.events import Message, batched
from streamnb.models.adaptive.model import Adaptive
from streamnb.models.classifier import Classifier
from streamnb.models.order import interleave
from streamnb.models.scale import log_odds
from streamnb.text.batch import Batch
from streamnb.text.scripts import NO_SCRIPT, scripts

# Work that pauses often, so that verdicts need not wait. It yields how many labels it has finished.
type Steps[Result] = Generator[int, None, Result]

_LESSONS_PER_STEP = 128
_FOLDS = 8


class Lesson(msgspec.Struct, gc=False):
    """A label, a row of the starter, or a sampled message that may be taken as clean."""

    message: Message
    label: int
    digest: bytes
    row: int | None = None  # among the refit's labels, if it is one
    chance: float | None = None  # as in Example
    contribution: bytes = b""  # once the model has learned it
    script: int = NO_SCRIPT  # once it has been unpacked
    # What `examine` found.
    log_odds: float = 0
    strangeness: float = 0
    doubt: float = 0  # the chance that it is another class


def digest(message: Message) -> bytes:
    content = msgspec.msgpack.encode(message.content(), order="sorted")
    return blake2b(content, digest_size=16).digest()


def by_content(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda lesson: (lesson.digest, lesson.label, lesson.chance or 0))


def mixed(lessons: Iterable[Lesson]) -> list[Lesson]:
    """In the order to learn them, with each class spread evenly."""
    ordered = by_content(lessons)
    return [ordered[i] for i in interleave(np.array([each.label for each in ordered])).tolist()]


def in_steps(lessons: Iterable[Lesson]) -> Iterator[list[Lesson]]:
    return batched(lessons, lambda lesson: len(lesson.message.text), _LESSONS_PER_STEP)


def unpack(classifier: Classifier, lessons: Sequence[Lesson]) -> Steps[tuple[Batch, list[int]]]:
    """Reading the texts is a step of its own."""
    batch = classifier.read([each.message for each in lessons])
    for lesson, script in zip(lessons, scripts(batch.folded).tolist(), strict=True):
        lesson.script = script
    yield 0
    return batch, [each.label for each in lessons]


def teach(classifier: Classifier, lessons: Sequence[Lesson], batch: Batch) -> None:
    contributions = classifier.model.learn(batch, [lesson.label for lesson in lessons])
    for lesson, contribution in zip(lessons, contributions, strict=True):
        lesson.contribution = contribution


def examine(classifier: Classifier, lessons: Iterable[Lesson]) -> Iterator[int]:
    """Score each lesson as if it were new: those learned are taken out, a few at a time."""
    model = classifier.model
    assert isinstance(model, Adaptive)
    distinct = {id(lesson): lesson for lesson in lessons}.values()
    learned = sorted((each for each in distinct if each.contribution), key=lambda each: each.label)
    folds = [learned[fold::_FOLDS] for fold in range(_FOLDS)]
    for fold in [*folds, [each for each in distinct if not each.contribution]]:
        for step in in_steps(fold):
            batch, labels = yield from unpack(classifier, step)
            contributions = [each.contribution for each in step if each.contribution]
            if contributions:
                model.add(batch, labels, contributions, -1)
                yield 0
            probs, strangeness = model.assess(batch)
            if contributions:
                yield 0
                model.add(batch, labels, contributions, 1)
            doubts = 1 - probs[range(len(step)), labels]
            for lesson, *found in zip(step, log_odds(probs), strangeness, doubts, strict=True):
                lesson.log_odds, lesson.strangeness, lesson.doubt = found
            yield 0
