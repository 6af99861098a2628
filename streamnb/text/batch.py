"""Messages that are scored or learned together, with what is derived from them just once."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from streamnb.events import Message
from streamnb.text.contacts import mark_contacts
from streamnb.text.fold import Folded, fold


class Batch:
    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages = messages

    def __len__(self) -> int:
        return len(self.messages)

    @cached_property
    def points(self) -> NDArray[np.uint32]:
        """The code points of all the texts, end to end."""
        joined = "".join([message.text for message in self.messages])
        return np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")

    @cached_property
    def bounds(self) -> NDArray[np.int64]:
        """Message `i` is `points[bounds[i] : bounds[i + 1]]`."""
        lengths = [len(message.text) for message in self.messages]
        return np.array([0, *accumulate(lengths)], np.int64)

    @cached_property
    def folded(self) -> Folded:
        """The texts without their disguises, and with their contacts marked."""
        folded = fold(self.points, self.bounds)
        mark_contacts(folded)
        return folded
