"""Messages that are scored or learned together, with what is derived from them just once."""

from collections.abc import Sequence

from streamnb.events import Message


class Batch:
    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages = messages

    def __len__(self) -> int:
        return len(self.messages)
