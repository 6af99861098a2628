"""Naive Bayes over attrs, and the base of the kinds in which attributes depend on each other."""

from collections import Counter
from collections.abc import Sequence
from math import inf

from streamnb.config.model import ModelSettings
from streamnb.events import Message
from streamnb.models.attributes import AttributeReader, AttributeValues, describe, shorten
from streamnb.models.base import Evidence, Floats, Ints
from streamnb.models.evidence import weigh
from streamnb.models.tables.keyed import KeyedTable
from streamnb.models.textbook.base import TextbookModel, lengths_of, log_share, sum_runs
from streamnb.models.textbook.categories import ValueTable, categories, name_of
from streamnb.models.textbook.normal import Normals


class Categorical(TextbookModel[AttributeValues]):
    """Given the class, categories are independent and numbers are normal."""

    max_categories = inf  # of all attributes together

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._reader = AttributeReader(settings)
        self._max_attributes = settings.max_attributes
        # For each attribute and class: the labels with a category, then those with a number.
        self._names = KeyedTable(2 * self.classes)
        self.values = ValueTable(self.classes)
        self._normals = Normals(self.classes)
        self.tables += [self._names, self.values, self._normals.table]

    def read(self, message: Message) -> AttributeValues:
        return self._reader.read(message.attrs)

    def log_joint(self, rows: Sequence[AttributeValues]) -> Floats:
        known = self.values.slots.of
        log_joint = self._log_categories([[v for v in row.values() if v in known] for row in rows])
        if len(self._normals.table):
            names, numbers, lengths = _numbers(rows)
            if names:
                log_joint += sum_runs(self._normals.log_density(names, numbers), lengths)
        return log_joint

    def evidence_in(self, message: Message) -> list[Evidence]:
        attrs, row = message.attrs or {}, self.read(message)
        rows = [row, *(self._omit(row, {shorten(name)}) for name in attrs)]
        pieces = [Evidence(describe(name, value), 1) for name, value in attrs.items()]
        return weigh(pieces, self._or_prior(self.log_joint(rows)))

    def _log_categories(self, rows: Sequence[list[str]]) -> Floats:
        """log P(class, categories), for rows of keys that the labels have."""
        keys = [*row for row in rows]
        names = list(map(name_of, keys))
        sizes = lengths_of(list(map(self.values.of, names)))[:, None]
        totals = self._names.get(names)[:, : self.classes]
        terms = log_share(self.values.get(keys), totals, sizes, self.smoothing)
        return self.log_prior() + sum_runs(terms, lengths_of(rows))

    def _max_values(self, name: str) -> int:
        return self.settings.max_values

    def _without_room(self, rows: Sequence[AttributeValues]) -> list[set[str]]:
        names = set(self._names.slots.of)
        new_keys: set[str] = set()
        new_values: Counter[str] = Counter()

        def admit(name: str, value: str | float) -> bool:
            if name not in names and len(names) >= self._max_attributes:
                return False
            if isinstance(value, str) and value not in self.values and value not in new_keys:
                if (
                    len(self.values.of(name)) + new_values[name] >= self._max_values(name)
                    or len(self.values) + len(new_keys) >= self.max_categories
                ):
                    return False
                new_keys.add(value)
                new_values[name] += 1
            names.add(name)
            return True

        return [{name for name in sorted(row) if not admit(name, row[name])} for row in rows]

    def _omit(self, row: AttributeValues, keys: set[str]) -> AttributeValues:
        return {name: value for name, value in row.items() if name not in keys}

    def _count(self, rows: Sequence[AttributeValues], labels: Ints, sign: int) -> None:
        keyed = [categories(row) for row in rows]
        keys, columns = [*row for row in keyed], labels.repeat(lengths_of(keyed))
        self.values.add(keys, columns, sign)
        self._names.add(list(map(name_of, keys)), columns, sign)
        names, numbers, lengths = _numbers(rows)
        if names:
            columns = labels.repeat(lengths)
            self._normals.add(names, numbers, columns, sign)
            self._names.add(names, self.classes + columns, sign)


def _numbers(rows: Sequence[AttributeValues]) -> tuple[list[str], list[float], Ints]:
    """The names and values of all rows' numbers, and how many each row has."""
    found = [[(n, value) for n, value in row.items() if not isinstance(value, str)] for row in rows]
    pairs = [*row for row in found]
    return [name for name, _ in pairs], [number for _, number in pairs], lengths_of(found)
