"""The default model: a message's text and its attrs, each scored alone, then weighed together."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from streamnb.config.model import ModelSettings
from streamnb.events import Message
from streamnb.models.adaptive.attribute_codes import Codes, encode
from streamnb.models.adaptive.attribute_scores import AttributeScores, Contribution, Scores
from streamnb.models.adaptive.blend import Blend, probabilities
from streamnb.models.adaptive.text_model import TextModel
from streamnb.models.attributes import AttributeReader, describe
from streamnb.models.base import SMALLEST, Evidence, Floats
from streamnb.models.evidence import strongest_first, weigh
from streamnb.text.batch import Batch
from streamnb.text.post import byline_of

# The inputs are the text's logit and what the attrs add to their prior. The text's weight is held
# at 1, because letting it drift ranked worse. The attrs often repeat the text, so they start lower.
_MEANS, _PRECISIONS = (1, 0.6), (1e12, 4)


class _Parts(NamedTuple):
    """The contribution of a label with attrs. One without text adds to `attrs` alone."""

    attrs: Contribution
    text: bytes
    stack: bytes


_decode_parts = msgspec.msgpack.Decoder(_Parts).decode


class Adaptive:
    """A message without attrs goes straight to the text model."""

    order_matters = True

    def __init__(self, settings: ModelSettings) -> None:
        self.text = TextModel(settings)
        self._reader = AttributeReader(settings) if settings.attributes or settings.bins else None
        self._attrs = AttributeScores(len(settings.classes))
        self._stack = Blend(len(settings.classes), _MEANS, _PRECISIONS)
        self.tables = [*self.text.tables, *self._attrs.tables, self._stack.table]
        self.fingerprint = f"{self.text.fingerprint} attrs-3"

    def predict(self, batch: Batch) -> Floats:
        return self.assess(batch)[0]

    def assess(self, batch: Batch) -> tuple[Floats, Floats]:
        """Probabilities, and how unlike anything learned each text is."""
        probs, strangeness = self.text.assess(batch)
        if rows := _with_attrs(batch):
            probs[rows] = self._combine([batch.messages[row] for row in rows], probs[rows])
        return probs, strangeness

    def learn(self, batch: Batch, labels: Sequence[int]) -> list[bytes]:
        rows = _with_attrs(batch)
        if not rows:
            return self.text.learn(batch, labels)
        selected, their_labels = _select(batch, labels, rows)
        scores, own = self._attrs.learn(self._encode(selected.messages), their_labels)
        contributions: dict[int, bytes] = {}
        stacks: dict[int, bytes] = {}
        if text_rows := _for_text_model(batch):
            text_probs, texts = self.text.test_then_learn(*_select(batch, labels, text_rows))
            contributions.update(zip(text_rows, texts, strict=True))
            both, in_text, in_attrs = np.intersect1d(text_rows, rows, return_indices=True)
            inputs = self._inputs(text_probs[in_text], Scores(*(part[in_attrs] for part in scores)))
            learned = self._stack.learn(inputs, [labels[row] for row in both])
            stacks.update(zip(both.tolist(), learned, strict=True))
        for row, attrs in zip(rows, own, strict=True):
            parts = _Parts(attrs, contributions.get(row, b""), stacks.get(row, b""))
            contributions[row] = msgspec.msgpack.encode(parts)
        return [contributions[row] for row in range(len(batch))]

    def add(
        self, batch: Batch, labels: Sequence[int], contributions: Sequence[bytes], sign: int
    ) -> None:
        parts = {row: _decode_parts(contributions[row]) for row in _with_attrs(batch)}
        if not parts:
            self.text.add(batch, labels, contributions, sign)
            return
        selected, their_labels = _select(batch, labels, list(parts))
        own = [part.attrs for part in parts.values()]
        self._attrs.add(self._encode(selected.messages), their_labels, own, sign)
        self._stack.add([part.stack for part in parts.values() if part.stack], sign)
        if rows := _for_text_model(batch):
            texts = [parts[row].text if row in parts else contributions[row] for row in rows]
            self.text.add(*_select(batch, labels, rows), texts, sign)

    def explain(self, batch: Batch) -> list[list[Evidence]]:
        evidence = self.text.explain(batch)
        if rows := _with_attrs(batch):
            for row, text_probs in zip(rows, self.text.predict(batch.select(rows)), strict=True):
                message = batch.messages[row]
                of_text = evidence[row] if _has_text(message) else []
                evidence[row] = strongest_first(self._explain_attrs(message, text_probs) + of_text)
        return evidence

    def _explain_attrs(self, message: Message, text_probs: Floats) -> list[Evidence]:
        attrs = message.attrs or {}
        fewer = [{name: attrs[name] for name in attrs if name != left} for left in attrs]
        variants = [message, *(replace(message, attrs=rest) for rest in fewer)]
        pieces = [Evidence(describe(name, value), 1) for name, value in attrs.items()]
        return weigh(pieces, _log(self._combine(variants, np.tile(text_probs, (len(variants), 1)))))

    def _combine(self, messages: Sequence[Message], text_probs: Floats) -> Floats:
        scores = self._attrs.predict(self._encode(messages))
        stacked = self._stack.logits(self._inputs(text_probs, scores))
        has_text = np.array([[_has_text(message)] for message in messages])
        return probabilities(np.where(has_text, stacked, scores.posterior))

    def _inputs(self, text_probs: Floats, scores: Scores) -> Floats:
        logs = _log(text_probs)
        text = logs[:, 1:] - logs[:, :1] if self._stack.heads == 1 else logs
        return np.stack([text, scores.posterior - scores.prior], axis=2)

    def _encode(self, messages: Sequence[Message]) -> Codes:
        rows = [message.attrs or {} for message in messages]
        return encode([self._reader.read(row) for row in rows] if self._reader else rows)


def _with_attrs(batch: Batch) -> list[int]:
    return [row for row, message in enumerate(batch.messages) if message.attrs]


def _for_text_model(batch: Batch) -> list[int]:
    return [row for row, m in enumerate(batch.messages) if _has_text(m) or not m.attrs]


def _has_text(message: Message) -> bool:
    return bool(message.text or any(byline_of(message)))


def _select(batch: Batch, labels: Sequence[int], rows: list[int]) -> tuple[Batch, Sequence[int]]:
    return batch.select(rows), [labels[row] for row in rows]


def _log(probs: Floats) -> Floats:
    return np.log(np.maximum(probs, SMALLEST))
