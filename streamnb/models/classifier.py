"""A model and its memory of labelled texts, as one thing to teach, ask and store."""

from collections.abc import Sequence

import msgspec
import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.events import Example, Message
from streamnb.models.copies import Copies
from streamnb.models.kinds import build_model
from streamnb.models.tables.slots import SlotTable
from streamnb.text.batch import Batch

_decode_tables = msgspec.msgpack.Decoder(list[bytes]).decode


class Classifier:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.classes = settings.classes
        self.model = build_model(settings)
        self.copies = Copies(len(self.classes))
        self._totals = SlotTable(len(self.classes), 1)
        self._tables = [self._totals, *self.copies.tables, *self.model.tables]
        self._class_index = {name: index for index, name in enumerate(self.classes)}

    @property
    def fingerprint(self) -> str:
        """With equal settings, classifiers with one fingerprint count labels in the same way."""
        return f"{self.model.fingerprint}/{self.copies.fingerprint}"

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, self._totals.rows[:, 0].tolist(), strict=True))

    def learn(self, examples: Sequence[Example]) -> list[bytes]:
        """Learn in order, and return each example's contribution."""
        if not examples:
            return []
        return self.model.learn(*self._count(examples, 1))

    def add(self, examples: Sequence[Example], contributions: Sequence[bytes], sign: int) -> None:
        """Add (1) or subtract (-1) what `learn` contributed."""
        if examples:
            self.model.add(*self._count(examples, sign), contributions, sign)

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

    def _count(self, examples: Sequence[Example], sign: int) -> tuple[Batch, list[int]]:
        batch = Batch([example.message for example in examples])
        labels = [self._class_index[example.label] for example in examples]
        self.copies.add(batch, labels, sign)
        for label in labels:
            self._totals.rows[label, 0] += sign
        self._totals.touch(np.array(labels))
        return batch, labels


def rehearse(settings: ModelSettings) -> None:
    """Load or compile every kernel now: that can take longer than a lease or a claim lasts."""
    scratch = Classifier(settings)
    examples = [Example(Message("streamnb is starting up, 请稍候", {"n": 1}), settings.classes[1])]
    scratch.track_changes()
    contributions = scratch.learn(examples)
    batch = Batch([examples[0].message])
    scratch.model.predict(batch)
    scratch.copies.match(batch)
    scratch.apply(scratch.take_changes())
    scratch.page(0)
    scratch.add(examples, contributions, -1)
