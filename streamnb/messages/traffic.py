"""What is kept about the traffic as a whole: a sample of it, and how each day's was judged."""

from collections.abc import Iterator

import numpy as np

from streamnb.engine.estimates import STRATA
from streamnb.messages.lookup import Edit, read_item
from streamnb.models.base import Ints
from streamnb.storage.database import Database, now_ms, pairs

DAYS_KEPT = 30
DAY_MS = 24 * 3600 * 1000


def read_sample(db: Database) -> Iterator[Edit]:
    items = {i: item for part in db.scan_hash("traffic") for i, item in part.items()}
    return map(read_item, items.values())


def count_newly_sampled(db: Database) -> int:
    """Since the last refit."""
    return int(db.hash_values("state", ["sampled"])[0] or 0)


def first_day(days: int) -> int:
    return now_ms() // DAY_MS - days + 1


def read_tally(db: Database, days: int) -> Ints:
    """How many of the last days' messages fell in each of STRATA."""
    tally, first = np.zeros(STRATA, np.int64), first_day(days)
    for field, count in pairs(db.call("HGETALL", db.key["daily"])).items():
        day, stratum = map(int, field.split())
        tally.flat[stratum] += int(count) * (day >= first)
    return tally


def forget_old_days(db: Database) -> None:
    first, fields = first_day(DAYS_KEPT), db.call("HKEYS", db.key["daily"])
    if old := [field for field in fields if int(field.split()[0]) < first]:
        db.call("HDEL", db.key["daily"], *old)
