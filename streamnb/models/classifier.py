"""A model and its memory of labelled texts, as one thing to teach, ask and store."""

from collections.abc import Sequence
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.config.model import ModelSettings
from streamnb.events import Example, Message
from streamnb.models.adaptive.model import Adaptive
from streamnb.models.authors import Authors
from streamnb.models.base import Floats, Ints, Table
from streamnb.models.copies import Copies
from streamnb.models.kinds import build_model
from streamnb.models.scale import Scale
from streamnb.models.tables.slots import SlotTable
from streamnb.text.batch import Batch

# A contribution begins with two flags: whether a refit made it, and whether the model learned it.
_FITTED, _IN_TAIL, _CASE, _COPY = b"f", b"t", b"+", b"="
FITTED_CASE, FITTED_COPY = _FITTED + _CASE, _FITTED + _COPY
_LABELS, _CASES, _TAIL, _RUN = range(4)  # the columns of the books
_RUN_UNIT = 1024
_decode_tables = msgspec.msgpack.Decoder(list[bytes]).decode


class Classifier:
    """Every label is remembered. The model learns the cases: labels that do not repeat another."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.classes = settings.classes
        self.model = build_model(settings)
        self.copies = Copies(len(self.classes))
        self.authors = Authors()
        self.scale = Scale()
        self._books = SlotTable(len(self.classes), 4)
        self._tables: list[Table] = [self._books, self.scale.table]
        self._tables += [*self.copies.tables, *self.authors.tables, *self.model.tables]
        self._class_index = {name: index for index, name in enumerate(self.classes)}

    @property
    def fingerprint(self) -> str:
        """With equal settings, classifiers with one fingerprint count labels in the same way."""
        parts = (self.model, self.copies, self.authors)
        return "/".join(["cases-2", *(part.fingerprint for part in parts)])

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, self._books.rows[:, _LABELS].tolist(), strict=True))

    @property
    def case_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, self._books.rows[:, _CASES].tolist(), strict=True))

    @property
    def sides(self) -> tuple[int, int]:
        """The cases of the first class, and of all others."""
        clean, *others = self._books.rows[:, _CASES].tolist()
        return clean, sum(others)

    @property
    def tail(self) -> int:
        """Labels added or removed since the refit, if the model depends on their order."""
        return sum(self._books.rows[:, _TAIL].tolist())

    @property
    def freshness(self) -> float:
        """How well the scale still fits. New spam labels lift every score of a young model."""
        unclean = self._books.rows[1:].T.tolist()
        return float(max(1 - abs(sum(unclean[_TAIL])) / max(sum(unclean[_LABELS]), 1), 0) ** 3)

    @property
    def unclean_run(self) -> float:
        """Recent cases of any class but the first, beyond their usual share (a CUSUM)."""
        return float(self._books.rows[0, _RUN]) / _RUN_UNIT

    def read(self, messages: Sequence[Message]) -> Batch:
        return Batch(messages, markup=self.settings.markup)

    def assess(self, batch: Batch) -> tuple[Floats, NDArray[np.bool_]]:
        """The probabilities on this site's traffic, and which texts are familiar."""
        if not isinstance(self.model, Adaptive):
            return self.model.predict(batch), np.ones(len(batch), np.bool_)
        probs, strangeness = self.model.assess(batch)
        return probs, self.scale.apply(batch, probs, strangeness, self.freshness)

    def learn(self, examples: Sequence[Example], batch: Batch | None = None) -> list[bytes]:
        """Learn in order, as the tail. Returns each example's contribution.

        Pass the `batch` of their messages if it has been read already.
        """
        if not examples:
            return []
        batch, labels = self._unpack(examples, batch)
        cases_before = self.sides
        is_case = self.remember(batch, labels)
        if self.model.order_matters:
            self._book(_TAIL, labels, 1)
            self._follow_run(list(compress(labels, is_case)), *cases_before)
        batch, labels = _only(is_case, batch, labels)
        learned = iter(self.model.learn(batch, labels) if labels else ())
        return [_IN_TAIL + (_CASE + next(learned) if case else _COPY) for case in is_case]

    def remember(self, batch: Batch, labels: Sequence[int]) -> list[bool]:
        """The first half of learning. Returns which labels are cases, for the model to learn.

        The textbook kinds count every label, as their definitions say.
        """
        is_case = self.copies.add(batch, labels, 1)
        if not self.model.order_matters:
            is_case = [True] * len(batch)
        self.authors.add(batch, labels, 1)
        self._book(_LABELS, labels, 1)
        self._book(_CASES, list(compress(labels, is_case)), 1)
        return is_case

    def add(self, examples: Sequence[Example], contributions: Sequence[bytes], sign: int) -> None:
        """Add (1) or subtract (-1) what was contributed."""
        if not examples:
            return
        batch, labels = self._unpack(examples)
        self.copies.add(batch, labels, sign)
        self.authors.add(batch, labels, sign)
        self._book(_LABELS, labels, sign)
        if self.model.order_matters:
            # Taking a label from the tail shortens it; taking one from the refit lengthens it.
            self._book(_TAIL, labels, [sign if c[:1] == _IN_TAIL else -sign for c in contributions])
        is_case = [contribution[1:2] == _CASE for contribution in contributions]
        batch, labels = _only(is_case, batch, labels)
        if labels:
            self._book(_CASES, labels, sign)
            self.model.add(batch, labels, [c[2:] for c in compress(contributions, is_case)], sign)

    def track_changes(self) -> None:
        for table in self._tables:
            table.tracking = True

    def take_changes(self) -> bytes:
        return msgspec.msgpack.encode([table.take_changes() for table in self._tables])

    def page(self, number: int) -> bytes:
        return msgspec.msgpack.encode([table.page(number) for table in self._tables])

    def apply(self, rows: bytes) -> None:
        """Take in the result of another classifier's `take_changes` or `page`."""
        for table, part in zip(self._tables, _decode_tables(rows), strict=True):
            if part:
                table.apply(part)

    def _unpack(
        self, examples: Sequence[Example], batch: Batch | None = None
    ) -> tuple[Batch, list[int]]:
        batch = batch or self.read([example.message for example in examples])
        return batch, [self._class_index[example.label] for example in examples]

    def _book(self, column: int, labels: Sequence[int], amounts: int | list[int]) -> None:
        rows: Ints = np.array(labels, np.int64)
        np.add.at(self._books.rows[:, column], rows, amounts)
        self._books.touch(rows)

    def _follow_run(self, labels: Sequence[int], clean: int, unclean: int) -> None:
        run = self.unclean_run
        for label in labels:
            clean, unclean = clean + (label == 0), unclean + (label > 0)
            run = max(run + (label > 0) - unclean / (clean + unclean), 0)
        self._book(_RUN, [0], round((run - self.unclean_run) * _RUN_UNIT))


def _only(wanted: list[bool], batch: Batch, labels: list[int]) -> tuple[Batch, list[int]]:
    return batch.select(list(compress(range(len(batch)), wanted))), list(compress(labels, wanted))
