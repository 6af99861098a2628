"""What is kept of a moderator's act, so that it can be undone."""

import msgspec

from streamnb.labels.ledger import Act, encode
from streamnb.review.flags import Flags
from streamnb.storage.database import Database
from streamnb.storage.scripts import Script

_SAVE = Script("review/save_receipt")


class Receipt(msgspec.Struct, array_like=True):
    by: str
    label: str | None
    replaced: dict[str, Act | None]  # for each id, the label that it had
    flags: dict[str, Flags] = {}  # of those that had any


def save_receipt(db: Database, receipt: Receipt) -> str:
    receipt_id: str = db.run(_SAVE, receipt=encode(receipt)).decode()
    return receipt_id


def read_receipt(db: Database, receipt_id: str) -> Receipt | None:
    for _, (_, stored) in db.call("XRANGE", db.key["undo"], receipt_id, receipt_id):
        return msgspec.msgpack.decode(stored, type=Receipt)
    return None


def delete_receipt(db: Database, receipt_id: str) -> None:
    db.call("XDEL", db.key["undo"], receipt_id)
