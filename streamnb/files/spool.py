"""Messages kept on disk, to be read back in any order."""

import os
from array import array
from typing import IO

import msgspec

from streamnb.events import Message

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Message).decode


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = array("q", [0])

    def append(self, message: Message) -> None:
        self._offsets.append(self._offsets[-1] + self._file.write(_encode(message)))

    def __getitem__(self, position: int) -> Message:
        self._file.flush()
        start, end = self._offsets[position : position + 2]
        return _decode(os.pread(self._file.fileno(), end - start, start))
