"""The spode kind, in which all attributes depend on one, and aode, which averages over all."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.jit import kernel
from streamnb.models.attributes import SEPARATOR, AttributeValues, shorten
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.keyed import ABSENT, KeyedTable
from streamnb.models.textbook.categories import categories, join, split
from streamnb.models.textbook.paired import Paired, share
from streamnb.models.textbook.pairs import PairArrays

_SAMPLE_ROWS = 256  # on which spode measures each parent, after every label
_POOL_ROWS = 16_384  # from which they are drawn
_WHOLE_ROW = SEPARATOR  # among a label's skipped names: its row found no room in the pool
_NO_LABEL = -1
_TINY = 1e-150  # a running product moves into the log below this

_split = lru_cache(2 * _SAMPLE_ROWS)(split)  # the sample changes by one row at a time


class Aode(Paired):
    """With no parent to use, the answer is naive Bayes's."""

    def _log_categories(self, rows: Sequence[list[str]]) -> Floats:
        slots = self.pairs.find(rows)
        parents = self._parents(slots)
        held_out = np.full(len(rows), _NO_LABEL)
        joints = _log_joints(self.pairs.arrays, slots, parents, held_out, self.smoothing)
        log_joint: Floats = np.logaddexp.reduce(joints, axis=1, initial=-np.inf)
        orphans = np.flatnonzero(~parents.any(axis=1)).tolist()
        if orphans:
            log_joint[orphans] = super()._log_categories([rows[row] for row in orphans])
        return log_joint

    def _parents(self, slots: Ints) -> Ints:
        """`slots`, with ABSENT for those that are not to be super-parents."""
        support = self.pairs.pairs[slots, slots].sum(axis=2)
        return np.where(support >= self.settings.min_support, slots, ABSENT)


class Spode(Aode):
    """Aode with a single parent: the one given, or else the most accurate."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._pool = _Pool(self.classes)
        self.tables.append(self._pool)
        self._parent = shorten(settings.parent)
        self._revisions = (0, 0)

    @property
    def parent(self) -> str:
        revisions = (self.pairs.revision, self._pool.revision)
        if not self.settings.parent and revisions != self._revisions:
            self._revisions, self._parent = revisions, self._most_accurate_parent()
        return self._parent

    def _parents(self, slots: Ints) -> Ints:
        parent = self.parent
        return np.where([name == parent for name in self.pairs.layout.names], slots, ABSENT)

    def _most_accurate_parent(self) -> str:
        """By leaving out one label at a time. A row that an attribute cannot parent is a miss."""
        pool = self._pool
        if pool.sample is None:
            keys = [key for _, key in pool.ranked[:_SAMPLE_ROWS]]
            values = self.pairs.find([_split(key) for key in keys])
            pool.sample = pool.slots.find(keys), values, self.pairs.layout.names
        pool_slots, values, names = pool.sample
        if not len(values):
            return ""
        counts = pool.rows[pool_slots]
        rows, labels = counts.nonzero()
        slots, held_out = values[rows], np.ascontiguousarray(labels)
        joints = _log_joints(self.pairs.arrays, slots, slots, held_out, self.smoothing)
        hits = (joints.argmax(axis=2) == labels[:, None]) & (
            joints[range(len(rows)), :, labels] > -np.inf
        )
        scores = np.where(slots.any(axis=0), counts[rows, labels] @ hits, -1)
        return names[int(scores.argmax())]

    def _without_room(self, rows: Sequence[AttributeValues]) -> list[set[str]]:
        skipped = super()._without_room(rows)
        new_keys: set[str] = set()
        for row, names in zip(rows, skipped, strict=True):
            key = self._pool_key(row, names)
            if key and key not in self._pool and key not in new_keys:
                if len(self._pool) + len(new_keys) < _POOL_ROWS:
                    new_keys.add(key)
                else:
                    names.add(_WHOLE_ROW)
        return skipped

    def _add(
        self, rows: list[AttributeValues], labels: Sequence[int], skipped: list[set[str]], sign: int
    ) -> None:
        super()._add(rows, labels, skipped, sign)
        keys = map(self._pool_key, rows, skipped, strict=True)
        if pooled := [(key, label) for key, label in zip(keys, labels, strict=True) if key]:
            self._pool.add([key for key, _ in pooled], [label for _, label in pooled], sign)

    def _pool_key(self, row: AttributeValues, skipped: set[str]) -> str:
        """Empty for a row that stays out of the pool."""
        if self.settings.parent or _WHOLE_ROW in skipped:
            return ""
        return join(sorted(categories(self._omit(row, skipped))))


class _Pool(KeyedTable):
    """Labelled rows. Those of least hash are the sample, whatever order they came in."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.ranked: list[tuple[int, str]] = []
        # The sampled rows' slots here, their values' slots in the pairs, and the attributes.
        self.sample: tuple[Ints, Ints, list[str]] | None = None

    def _insert(self, key: str) -> int:
        self.ranked.insert(self._disturb(key), (crc32(key.encode()), key))
        return super()._insert(key)

    def _remove(self, key: str) -> None:
        del self.ranked[self._disturb(key)]
        super()._remove(key)

    def _disturb(self, key: str) -> int:
        """The rank of a key that is about to come or go."""
        rank = bisect_left(self.ranked, (crc32(key.encode()), key))
        if rank < _SAMPLE_ROWS:
            self.sample = None
        return rank


@kernel
def _log_joints(
    counts: PairArrays, slots: Ints, parents: Ints, held_out: Ints, smoothing: float
) -> Floats:
    """log P(class, row) under each super-parent: (rows, attributes, classes).

    A row with a `held_out` label is scored as if that label had not been learned.
    """
    pairs, beside, together, column_of, sizes = counts
    rows, attributes = slots.shape
    classes = pairs.shape[2]
    joints = np.zeros((rows, attributes, classes))
    products = np.empty(classes)
    for row in range(rows):
        left_out = held_out[row]
        for place in range(attributes):
            parent = np.uint64(parents[row, place])  # unsigned indices spare numba a check
            i = column_of[parent]
            support = total = -1 if left_out != _NO_LABEL else 0
            for label in range(classes):
                support += pairs[parent, parent, label]
                total += together[i, i, label]
            if support <= 0:
                joints[row, place] = -np.inf
                continue
            for label in range(classes):
                count = pairs[parent, parent, label] - (label == left_out)
                products[label] = share(count, total, classes * sizes[i], smoothing)
            for other in range(attributes):
                child = np.uint64(slots[row, other])
                if child == ABSENT or other == place:
                    continue
                j = np.uint64(column_of[child])
                size = sizes[j]
                for label in range(classes):
                    count = pairs[parent, child, label] - (label == left_out)
                    given = beside[parent, j, label] - (label == left_out)
                    products[label] *= share(count, given, size, smoothing)
                    if products[label] < _TINY:
                        joints[row, place, label] += np.log(products[label])
                        products[label] = 1.0
            for label in range(classes):
                joints[row, place, label] += np.log(products[label])
    return joints
