"""The keys of categories, and the table that counts them."""

from streamnb.models.attributes import SEPARATOR, AttributeValues
from streamnb.models.tables.keyed import KeyedTable

join = SEPARATOR.join  # one key for a combination of keys


class ValueTable(KeyedTable):
    """Each category's count in each class."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self._by_name: dict[str, set[str]] = {}

    def of(self, name: str) -> set[str]:
        """The keys of the values that an attribute has among the labels."""
        return self._by_name.get(name) or set()

    def _insert(self, key: str) -> int:
        self._by_name.setdefault(name_of(key), set()).add(key)
        return super()._insert(key)

    def _remove(self, key: str) -> None:
        name = name_of(key)
        self._by_name[name].remove(key)
        if not self._by_name[name]:
            del self._by_name[name]
        super()._remove(key)


def categories(row: AttributeValues) -> list[str]:
    return [value for value in row.values() if isinstance(value, str)]


def name_of(key: str) -> str:
    return key.partition(SEPARATOR)[0]


def split(joined: str) -> list[str]:
    """The categories' keys that were joined."""
    parts = joined.split(SEPARATOR)
    return list(map(join, zip(parts[::2], parts[1::2], strict=True)))
