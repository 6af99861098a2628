"""Which labels were given to a text, or to one much like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from streamnb.models.base import Table
from streamnb.models.hashed import Counts, HashedTable, Keys
from streamnb.text.batch import Batch

_SHORT_BYTES = 24


@dataclass
class Matches:
    exact: Counts  # (messages, classes): labels given to exactly this text
    short: NDArray[np.bool_]  # too short to block for being a copy
    near: NDArray[np.bool_]  # much like a text labelled with a class other than the first


class Copies:
    fingerprint = "copies-0"

    def __init__(self, classes: int) -> None:
        self._class_offsets = np.arange(classes, dtype=np.uint64)
        self._exact = HashedTable()
        self.tables: Sequence[Table] = [self._exact]

    def add(self, batch: Batch, labels: Sequence[int], sign: int) -> None:
        """Add (1) or subtract (-1) labels."""
        keys = (_digests(batch) + np.array(labels, np.uint64))[np.diff(batch.bounds) > 0]
        self._exact.add(keys, np.full(len(keys), sign, np.int32))

    def match(self, batch: Batch) -> Matches:
        exact = self._exact.get(_digests(batch)[:, None] + self._class_offsets)
        short = np.array(
            [len(m.text.encode(errors="replace")) < _SHORT_BYTES for m in batch.messages]
        )
        return Matches(exact, short, np.zeros(len(batch), np.bool_))


def _digests(batch: Batch) -> Keys:
    """A cryptographic hash, so that nobody can write spam that passes for a clean text's copy."""
    digests = [
        blake2b(message.text.encode(errors="surrogatepass"), digest_size=8).digest()
        for message in batch.messages
    ]
    return np.frombuffer(b"".join(digests), "<u8")
