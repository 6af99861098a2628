"""Reading the decisions stream from a cursor that the reader keeps, with no consumer group."""

import re
from typing import NamedTuple, Self

import msgspec

from streamnb.errors import InvalidEntryError
from streamnb.events import Decision
from streamnb.storage.database import Database, entry_place, now_ms, pairs
from streamnb.storage.exchange import read_decision
from streamnb.storage.scripts import Script

PAGE_LENGTH = 500

_READ = Script("storage/read_decisions")
_CURSOR = re.compile(r"0|([0-9]{1,15})-([0-9]{1,15})(?:\.([0-9]{1,15}))?")
_CLOCK_SKEW_MS = 24 * 3600 * 1000


class Cursor(NamedTuple):
    """Redis does not remember the ids that it trims, only their number. So a cursor counts too."""

    time: int
    sequence: int
    passed: int  # entries, up to and including this id

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _CURSOR.fullmatch(text):
            cursor = cls(*map(int, match.groups("0")))
            if cursor.time < now_ms() + _CLOCK_SKEW_MS:
                return cursor
        raise InvalidEntryError("bad_cursor", '`after` must be an earlier reply\'s `next`, or "0"')

    @property
    def entry(self) -> str:
        return f"{self.time}-{self.sequence}"

    def __str__(self) -> str:
        return f"{self.entry}.{self.passed}"


class DecisionPage(msgspec.Struct, frozen=True):
    """`trimmed` says that decisions between the cursor and these are no longer kept."""

    decisions: list[Decision]
    next: str
    trimmed: bool


def read_page(db: Database, after: Cursor | None) -> DecisionPage:
    """With no cursor, an empty page that leads on from now."""
    entries, first, last, added, gone = db.run(
        _READ, after=after and after.entry, count=PAGE_LENGTH
    )
    end = Cursor(*entry_place(last.decode()), added)
    if after is None:
        return DecisionPage([], str(end), trimmed=False)
    if not entries:  # then the reader is at the end, unless the stream has lost some
        return DecisionPage([], str(end), trimmed=after[:2] != end[:2])
    # Fewer are gone than the reader has passed if the stream was deleted and began again.
    is_outside = after[:2] < entry_place(first.decode())
    passed = (gone if is_outside else after.passed) + len(entries)
    newest = entries[-1][0]
    return DecisionPage(
        [read_decision(pairs(flat)) for _, flat in entries],
        str(end if newest == last else Cursor(*entry_place(newest.decode()), passed)),
        trimmed=is_outside and gone != after.passed,
    )


def await_decision(db: Database, after: Cursor, seconds: float) -> None:
    """Return when there is a decision after the cursor, or the time is up."""
    options = ("COUNT", 1, "BLOCK", int(1000 * seconds))
    db.call("XREAD", *options, "STREAMS", db.key["decisions"], after.entry)
