"""Naive Bayes over exact words: the multinomial and Bernoulli kinds."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from operator import attrgetter

import msgspec
import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.events import BYLINE, Message
from streamnb.models.base import Evidence, Floats, Ints
from streamnb.models.evidence import weigh
from streamnb.models.tables.keyed import ABSENT, KeyedTable, grown
from streamnb.models.textbook.base import TextbookModel, lengths_of, log_share, sum_runs
from streamnb.text.word_lists import read_word_lists
from streamnb.text.words import Segmenter

type Words = list[str]

_FIELDS = ("text", *BYLINE)
_texts_of = attrgetter(*_FIELDS)


class WordTotals(KeyedTable):
    """Each word's count in each class, and each class's total."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.totals: Ints = np.zeros(classes, np.int64)

    def _changing(self, old: Ints, new: Ints) -> None:
        self.totals += (new - old).sum(axis=0)


class WordHistogram(KeyedTable):
    """Each word's count in each class, and how many words have each count."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self._histogram: Ints = np.zeros((1, classes), np.int64)  # (counts, classes)
        self._classes, self._ones = np.arange(classes), np.ones(classes, np.int64)

    def census(self) -> tuple[Ints, Ints]:
        """The counts that occur, and how many words have each: (counts,), (counts, classes)."""
        self._histogram[0] = 1  # keeps a place for the count of zero, which is worked out below
        counts = (self._histogram @ self._ones).nonzero()[0]
        words = self._histogram[counts]
        words[0] = len(self) - words[1:].sum(axis=0)
        return counts, words

    def _changing(self, old: Ints, new: Ints) -> None:
        highest = int(new.max(initial=0))
        if highest >= len(self._histogram):
            self._histogram = grown(self._histogram, highest + highest // 8 + 1)
        np.add.at(self._histogram, (old, self._classes), -1)
        np.add.at(self._histogram, (new, self._classes), 1)


class WordModel(TextbookModel[Words]):
    """log P(class, words) is a base for each class, plus a term for each known word."""

    def __init__(self, settings: ModelSettings, vocabulary: KeyedTable, *, distinct: bool) -> None:
        super().__init__(settings)
        entries = read_word_lists("model.user_dictionaries", settings.user_dictionaries)
        self._stop_words = {
            word.lower() for word in read_word_lists("model.stop_words", settings.stop_words)
        }
        self._segmenter = Segmenter(entries)
        self._distinct = distinct
        self.vocabulary = vocabulary
        self.tables.append(self.vocabulary)
        contents = msgspec.json.encode(
            (self._segmenter.fingerprint, entries, sorted(self._stop_words))
        )
        self.fingerprint += blake2b(contents, digest_size=8).hexdigest()

    def read(self, message: Message) -> Words:
        """As it is written, markup and all: these kinds count what their definitions say."""
        words = self._segmenter.lower_words("\n".join(filter(None, _texts_of(message))))
        if self._stop_words:
            words = [word for word in words if word not in self._stop_words]
        return list(dict.fromkeys(words)) if self._distinct else words

    def log_prior(self) -> Floats:
        """Not smoothed: a class with no labels would otherwise win on rare words."""
        return log_share(self.class_counts, self.label_count, self.classes, 0)

    def log_joint(self, rows: Sequence[Words]) -> Floats:
        terms = self._terms([*row for row in rows])
        return self._combine(sum_runs(terms, lengths_of(rows)))

    def evidence_in(self, message: Message) -> list[Evidence]:
        repeats = Counter(self.read(message))
        first: dict[str, Evidence] = {}
        for field, text in zip(_FIELDS, _texts_of(message), strict=True):
            spans = self._segmenter.spans(text)
            for word, span in zip(self._segmenter.lower_words(text), spans, strict=True):
                first.setdefault(word, Evidence(text[slice(*span)], 1, span, field))
        terms = self._terms(list(repeats)) * np.array(list(repeats.values()))[:, None]
        whole = terms.sum(axis=0, keepdims=True)
        pieces = [first[word] for word in repeats]
        return weigh(pieces, self._or_prior(self._combine(np.vstack([whole, whole - terms]))))

    @abstractmethod
    def _word_terms(self, counts: Ints) -> Floats:
        """The terms of words with these counts."""

    @abstractmethod
    def _base(self) -> Floats:
        """The term of a message with no words."""

    def _terms(self, words: Words) -> Floats:
        """(words, 2 * classes), as `_split` gives them."""
        slots = self.vocabulary.slots.find(words)
        terms = self._word_terms(self.vocabulary.rows.take(slots, axis=0))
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
        words = dict.fromkeys(*row for row in rows)
        refused = set([word for word in words if word not in self.vocabulary][max(room, 0) :])
        return [refused.intersection(row) for row in rows]

    def _omit(self, row: Words, keys: set[str]) -> Words:
        return [word for word in row if word not in keys]

    def _count(self, rows: Sequence[Words], labels: Ints, sign: int) -> None:
        self.vocabulary.add([*row for row in rows], labels.repeat(lengths_of(rows)), sign)


class Multinomial(WordModel):
    """A message is a sequence of draws from its class's distribution over words."""

    def __init__(self, settings: ModelSettings) -> None:
        self._words = WordTotals(len(settings.classes))
        super().__init__(settings, self._words, distinct=settings.words == "set")

    def _word_terms(self, counts: Ints) -> Floats:
        return _split(log_share(counts, self._words.totals, len(self._words) or 1, self.smoothing))

    def _base(self) -> Floats:
        return np.zeros(2 * self.classes)


class Bernoulli(WordModel):
    """Every word of the vocabulary is evidence, by its presence or by its absence."""

    def __init__(self, settings: ModelSettings) -> None:
        self._words = WordHistogram(len(settings.classes))
        super().__init__(settings, self._words, distinct=True)
        self._all_absent = np.zeros(2 * self.classes)
        self._revisions = (0, 0)

    def _word_terms(self, counts: Ints) -> Floats:
        return self._log_chance(counts) - self._log_chance(self.class_counts - counts)

    def _base(self) -> Floats:
        """Words with equal counts are absent with equal chances, so few terms are needed."""
        revisions = (self._labels.revision, self._words.revision)
        if revisions != self._revisions:
            self._revisions = revisions
            counts, words = self._words.census()
            absences = np.maximum(self.class_counts - counts[:, None], 0)
            self._all_absent = (self._log_chance(absences) * np.hstack([words, words])).sum(axis=0)
        return self._all_absent

    def _log_chance(self, messages: Ints) -> Floats:
        return _split(log_share(messages, self.class_counts, 2, self.smoothing))


def _split(logs: Floats) -> Floats:
    """The finite logs, then a 1 for each log of zero: a form in which zeros can be divided out."""
    zeros = logs == -np.inf
    return np.concatenate([np.where(zeros, 0, logs), zeros], axis=1)
