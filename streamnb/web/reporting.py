"""POST /v1/reports"""

from functools import partial

import msgspec

from streamnb.errors import InvalidEntryError
from streamnb.events import Fields, to_fields
from streamnb.review.reports import take_reports
from streamnb.storage.reports import Complaint, submit_reports
from streamnb.web.operation import Call, Operation
from streamnb.web.threads import Threads
from streamnb.worker.loop import Worker

MAX_REPORTS = 1000


class ReportIn(msgspec.Struct):
    """`by` is the reader, and `entry` the edit that they saw."""

    id: str | int
    by: str | int | None = None
    entry: str | None = None


class Received(msgspec.Struct):
    """`entry` is the report's own. The reply is the same whatever becomes of it."""

    id: str
    entry: str


class Reporting:
    def __init__(self, worker: Worker, threads: Threads) -> None:
        self._db, self._threads = worker.db, threads
        self.operation = Operation(
            "/v1/reports", self.report, ReportIn | list[ReportIn], Received | list[Received]
        )

    async def report(self, body: ReportIn | list[ReportIn], call: Call) -> object:
        """Put a message that a reader complains of, or each of a list, before a moderator.

        Nothing is learned from a report, and nothing is hidden.
        """
        given = body if isinstance(body, list) else [body]
        if len(given) > MAX_REPORTS:
            raise InvalidEntryError("too_large", f"send at most {MAX_REPORTS} reports")
        reports: list[Fields] = [to_fields(**msgspec.structs.asdict(report)) for report in given]
        ids = [Complaint.parse(fields).id for fields in reports]
        entries = await self._threads.run(partial(self._take, reports)) if reports else []
        received = list(map(Received, ids, entries, strict=True))
        return received if given is body else received[0]

    def _take(self, reports: list[Fields]) -> list[str]:
        entries = submit_reports(self._db, reports)
        take_reports(self._db, list(zip(entries, reports, strict=True)))
        return entries
