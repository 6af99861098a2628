"""The review queue as moderators use it: reading it, and claiming from it."""

from collections.abc import Sequence

import msgspec

from streamnb.messages.lookup import Edit, read_item
from streamnb.storage.database import Database
from streamnb.storage.scripts import Script

_READ, _CLAIM = Script("review/read_stored"), Script("review/claim_rows")
_OFFER, _HIDE = Script("review/offer"), Script("review/hide")

type Place = tuple[int, str]  # when an id joined its queue, in ms, and the id

# One look at a queue rescores what it reads, so it reads only this much.
_LOOK_ITEMS = 5000
_LOOK_BYTES = 2 * 2**20

_decode_claim = msgspec.msgpack.Decoder(tuple[float, list[str]]).decode


def list_queue(db: Database, queue: str, start: Place | None = None) -> list[Place]:
    """Newest first, from `start` on."""
    return list_below(db, f"queue_{queue}", (start[0], f"{start[1]}\0") if start else (0, ""))


def list_below(db: Database, name: str, last: Place) -> list[Place]:
    """The next part of a sorted set, from the top down. (0, "") is before the first."""
    top = ("ZRANGE", db.key[name], last[0] or "+inf", "-inf", "BYSCORE", "REV")
    flat = db.call(*top, "LIMIT", 0, _LOOK_ITEMS, "WITHSCORES")
    places = zip(map(int, flat[1::2]), map(bytes.decode, flat[::2]), strict=True)
    return [place for place in places if not last[0] or place < last]


def list_ids(db: Database, queue: str) -> list[str]:
    return list(map(bytes.decode, db.call("ZRANGE", db.key[f"queue_{queue}"], 0, -1)))


def read_items(db: Database, ids: Sequence[str]) -> list[Edit | None]:
    """The first of these ids' items, as many as one look takes. None for one that has left."""
    return [read_item(item) if item else None for item in read_stored(db, "queue", ids)]


def read_stored(db: Database, store: str, ids: Sequence[str]) -> list[bytes | None]:
    values: list[bytes | None] = db.run(_READ, store=store, ids=ids, bytes=_LOOK_BYTES)
    return values


def hide(db: Database, private_ids: Sequence[str]) -> None:
    if private_ids:
        db.run(_HIDE, ids=private_ids, queue_limit=db.settings.review.max_items)


def claimed_by_others(db: Database, holder: str) -> set[str]:
    (seconds, micros), flat = db.pipeline([("TIME",), ("HGETALL", db.key["claims"])])
    now = 1000 * int(seconds) + int(micros) // 1000
    claims = dict(zip(map(bytes.decode, flat[::2]), map(_decode_claim, flat[1::2]), strict=True))
    claims.pop(holder, None)
    return {item_id for expiry, ids in claims.values() if expiry > now for item_id in ids}


def claim_rows(db: Database, holder: str, rows: Sequence[Sequence[str]], count: int) -> list[int]:
    """Give up what `holder` had, for the first `count` rows that are free. Returns which."""
    ms = max(1, int(1000 * db.settings.review.claim_seconds))
    granted: list[int] = db.run(_CLAIM, holder=holder, rows=rows, count=count, ms=ms)
    return granted


def record_offers(db: Database, edits: Sequence[Edit]) -> None:
    """So that a label finds each one's message, and the chance that it had of being chosen."""
    db.run(_OFFER, items={edit.fetched.id: edit.as_item() for edit in edits})
