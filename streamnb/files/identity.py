"""Which rows are the same message, and the id under which each is learned."""

import re
from array import array
from math import inf

import numpy as np

from streamnb.events import Message
from streamnb.models.base import Ints

OWN_ID = -1

# What a spreadsheet leaves of a long number, and what exports write for none. Many rows share one.
is_lost_id = re.compile(r"\d(\.\d+)?e\+\d+|null|\\n|none|nan|#?n/a", re.IGNORECASE).fullmatch

# Row numbers stay this close to the number of rows, even in a sample of a larger file.
_ROW_NUMBER_SPREAD = 10


class FileIds:
    """Collects one file's ids, since only all of them together show what they are."""

    def __init__(self) -> None:
        self._ids = array("q")  # hashed; 0 for none
        self._contents = array("q")
        self._has_text = array("b")
        self._largest: float = 0  # infinite once an id is not a whole number

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, message: Message) -> None:
        self._ids.append(hash(message.id) if message.id else 0)
        self._contents.append(hash(message.fingerprint()))
        self._has_text.append(bool(message.text or message.title))
        if message.id and self._largest < inf:
            number = message.id.removesuffix(".0")
            self._largest = max(self._largest, int(number) if number.isdecimal() else inf)

    @property
    def are_row_numbers(self) -> bool:
        return any(self._ids) and self._largest <= _ROW_NUMBER_SPREAD * len(self._ids)

    def identities(self, *, keep_ids: bool) -> Ints:
        """(2, rows): keys, which within this process are equal for rows with one id, and copies.

        A row's copy is OWN_ID, or how many separate rows with its content came before in the file.
        """
        ids, contents = np.array(self._ids), np.array(self._contents)
        own = (ids != 0) & keep_ids
        # Equal rows are separate cases if the file numbers them, or is a table of attributes.
        numbered = self.are_row_numbers and len(np.unique(ids)) == len(ids)
        separate = ~own & (numbered | (np.array(self._has_text) == 0))
        copies = np.where(own, OWN_ID, 0)
        copies[separate] = _count_earlier_equals(contents[separate])
        return np.array([np.where(own, ids, contents + copies), copies])


def id_for(message: Message, copy: int) -> str:
    if copy == OWN_ID:
        return message.id
    return f"{message.fingerprint()}-{copy + 1}" if copy else message.fingerprint()


def last_of_each(keys: Ints) -> Ints:
    """The positions at which each key occurs for the last time, in order."""
    _, from_end = np.unique(keys[::-1], return_index=True)
    return np.sort(len(keys) - 1 - from_end)


def _count_earlier_equals(values: Ints) -> Ints:
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(ordered, ordered)
    return counts
