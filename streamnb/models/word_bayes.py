"""Naive Bayes over exact words: the multinomial and Bernoulli kinds."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from math import fsum
from pathlib import Path

import msgspec
import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.errors import InputError
from streamnb.events import Message
from streamnb.models.base import Evidence, Floats, Ints
from streamnb.models.keyed import ABSENT, KeyedTable
from streamnb.models.textbook import TextbookModel, lengths_of, log_share, sum_runs
from streamnb.text.words import Segmenter

Words = list[str]


class Vocabulary(KeyedTable):
    """Each word's count in each class, with the summaries that spare a pass over all words."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.totals: Ints = np.zeros(classes, np.int64)
        # For each class, how many words have each count above zero.
        self.histograms: list[Counter[int]] = [Counter() for _ in range(classes)]

    def _write(self, keys: list[str], rows: Ints) -> None:
        old = self.get(keys)
        self.totals += (rows - old).sum(axis=0)
        for column in (rows != old).any(axis=0).nonzero()[0].tolist():
            histogram = self.histograms[column]
            histogram.update(rows[:, column].tolist())
            for count, words in Counter(old[:, column].tolist()).items():
                histogram[count] -= words
                if not histogram[count]:
                    del histogram[count]
            del histogram[0]
        super()._write(keys, rows)


class WordModel(TextbookModel[Words]):
    """log P(class, words) is a base for each class, plus a term for each known word."""

    def __init__(self, settings: ModelSettings, *, distinct: bool) -> None:
        super().__init__(settings)
        entries = _read_lines("user_dictionaries", settings.user_dictionaries)
        self._stop_words = {word.lower() for word in _read_lines("stop_words", settings.stop_words)}
        self._segmenter = Segmenter(entries)
        self._distinct = distinct
        self.vocabulary = Vocabulary(self.classes)
        self.tables.append(self.vocabulary)
        contents = msgspec.json.encode((entries, sorted(self._stop_words)))
        self.fingerprint += blake2b(contents, digest_size=8).hexdigest()

    def read(self, message: Message) -> Words:
        words = self._segmenter.lower_words(message.text)
        if self._stop_words:
            words = [word for word in words if word not in self._stop_words]
        return list(dict.fromkeys(words)) if self._distinct else words

    def log_prior(self) -> Floats:
        """Not smoothed: a class with no labels would otherwise win on rare words."""
        return log_share(self.class_counts, self.class_counts.sum(), self.classes, 0)

    def log_joint(self, rows: Sequence[Words]) -> Floats:
        terms = self._terms(list(chain.from_iterable(rows)))
        return self._combine(sum_runs(terms, lengths_of(rows)))

    def explain(self, message: Message) -> list[Evidence]:
        text, repeats = message.text, Counter(self.read(message))
        spans = self._segmenter.spans(text)
        first = dict(zip(self._segmenter.lower_words(text)[::-1], spans[::-1], strict=True))
        terms = self._terms(list(repeats)) * np.array(list(repeats.values()))[:, None]
        whole = terms.sum(axis=0, keepdims=True)
        pieces = [(text[slice(*first[word])], first[word]) for word in repeats]
        return self._weigh(pieces, self._combine(np.vstack([whole, whole - terms])))

    @abstractmethod
    def _log_factors(self, counts: Ints) -> tuple[Floats, Floats]:
        """What a word with these counts multiplies the joint by, and divides it by."""

    @abstractmethod
    def _base(self) -> Floats:
        """The term of a message with no words."""

    def _terms(self, words: Words) -> Floats:
        """(words, 2 * classes), as `_split` gives them."""
        slots = self.vocabulary.slots.find(words)
        times, over = self._log_factors(self.vocabulary.rows.take(slots, axis=0))
        terms = _split(times) - _split(over)
        terms[slots == ABSENT] = 0
        return terms

    def _combine(self, sums: Floats) -> Floats:
        sums = sums + self._base()
        logs, zeros = sums[:, : self.classes], sums[:, self.classes :]
        return np.where(zeros > 0, -np.inf, logs + self.log_prior())

    def _without_room(self, rows: Sequence[Words]) -> list[set[str]]:
        room = self.settings.max_words - len(self.vocabulary)
        if sum(map(len, rows)) <= room:
            return [set() for _ in rows]
        words = dict.fromkeys(chain.from_iterable(rows))
        refused = set([word for word in words if word not in self.vocabulary][max(room, 0) :])
        return [refused.intersection(row) for row in rows]

    def _omit(self, row: Words, keys: set[str]) -> Words:
        return [word for word in row if word not in keys]

    def _count(self, rows: Sequence[Words], labels: Ints, sign: int) -> None:
        self.vocabulary.add(list(chain.from_iterable(rows)), labels.repeat(lengths_of(rows)), sign)


class Multinomial(WordModel):
    """A message is a sequence of draws from its class's distribution over words."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings, distinct=settings.words == "set")

    def _log_factors(self, counts: Ints) -> tuple[Floats, Floats]:
        vocabulary = self.vocabulary
        drawn = log_share(counts, vocabulary.totals, len(vocabulary), self.smoothing)
        return drawn, np.zeros((1, self.classes))

    def _base(self) -> Floats:
        return np.zeros(2 * self.classes)


class Bernoulli(WordModel):
    """Every word of the vocabulary is evidence, by its presence or by its absence."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings, distinct=True)
        self._all_absent = np.zeros(2 * self.classes)
        self._revisions = (0, 0)

    def _log_factors(self, counts: Ints) -> tuple[Floats, Floats]:
        labels = self.class_counts
        present = log_share(counts, labels, 2, self.smoothing)
        return present, log_share(labels - counts, labels, 2, self.smoothing)

    def _base(self) -> Floats:
        revisions = (self._labels.revision, self.vocabulary.revision)
        if revisions != self._revisions:
            self._revisions = revisions
            for column, histogram in enumerate(self.vocabulary.histograms):
                counts = np.array([0, *histogram])
                words = np.array([len(self.vocabulary) - histogram.total(), *histogram.values()])
                labels = self.class_counts[column]
                absent = _split(log_share(labels - counts, labels, 2, self.smoothing)[:, None])
                # fsum's result does not depend on the order in which the counts arose.
                self._all_absent[column :: self.classes] = [*map(fsum, (absent.T * words).tolist())]
        return self._all_absent


def _split(logs: Floats) -> Floats:
    """The finite logs, then a 1 for each log of zero: a form in which zeros can be divided out."""
    zeros = logs == -np.inf
    return np.concatenate([np.where(zeros, 0, logs), zeros], axis=1)


def _read_lines(key: str, paths: Sequence[str]) -> list[str]:
    lines: list[str] = []
    for path in paths:
        try:
            lines += Path(path).read_text(encoding="utf-8-sig").splitlines()
        except (OSError, ValueError) as error:
            raise InputError(f"`model.{key}`: cannot read {path} as UTF-8 text: {error}") from None
    return [line.strip() for line in lines if line.strip()]
