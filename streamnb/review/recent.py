"""Reading back through recent messages. They have no index, which would cost every verdict."""

from collections.abc import Iterator

from streamnb.storage.database import Database

STREAMS = ("direct", "messages")
_FEWEST, _STEP_BYTES = 8, 256 * 1024

type Entries = list[tuple[bytes, list[bytes]]]


def read_back(
    db: Database, stream: str, before: bytes = b"", since: int = 0, most: int = 512
) -> Iterator[Entries]:
    """Newest first, in steps that are short for Redis. `since` is in ms."""
    count = _FEWEST
    while True:
        start = b"(" + before if before else b"+"
        entries = db.call("XREVRANGE", db.key[stream], start, since, "COUNT", count)
        if not entries:
            return
        yield entries
        size = sum(len(value) for _, flat in entries for value in flat)
        before = entries[-1][0]
        count = max(_FEWEST, min(2 * count, most, count * _STEP_BYTES // (size + 1)))
