"""POST /v1/review/...: what the review page calls."""

from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from streamnb.engine.estimates import Interval
from streamnb.errors import InputError
from streamnb.events import MAX_NAME_BYTES, MAX_TEXT_BYTES, Decision, match_class
from streamnb.review import moderation
from streamnb.review.browsing import Found, browse_blocked, browse_doubtful, find
from streamnb.review.doubts import doubtful_ids
from streamnb.review.moderation import Labelled
from streamnb.review.offering import hand_out
from streamnb.review.queue import Place, claim_rows
from streamnb.review.rows import Item, Post, Row
from streamnb.review.search import Originals, Results, Search
from streamnb.review.showing import read_posts
from streamnb.review.triage import MAX_ROW_MESSAGES, PAGE_ROWS
from streamnb.storage.status import read_stream_status
from streamnb.web.operation import Call, Operation
from streamnb.web.threads import Threads
from streamnb.worker.loop import Worker
from streamnb.worker.report import read_report

Name = Annotated[str, Meta(max_length=100)]
Id = Annotated[str, Meta(min_length=1, max_length=4 * MAX_NAME_BYTES)]  # broken bytes are escaped
RowIds = Annotated[list[Id], Meta(max_length=MAX_ROW_MESSAGES)]


class SummaryIn(msgspec.Struct):
    pass


class Summary(msgspec.Struct):
    namespace: str
    moderator: str  # empty where there are no tokens
    classes: tuple[str, ...]
    claim_seconds: float
    queued: dict[str, int]
    dropped: dict[str, int]


class Progress(msgspec.Struct):
    """`lacking` has the labels that each class needs before the model may block."""

    labels: dict[str, int]
    lacking: dict[str, int]
    doubtful: int
    estimate: dict[str, Interval | None]
    switches: dict[str, bool]


class NextIn(msgspec.Struct):
    """`desk` tells apart the browser tabs of one moderator."""

    desk: Name = ""
    queue: Literal["review", "audit"] = "review"
    skipped: list[Id] = []


class ClaimsIn(msgspec.Struct):
    desk: Name = ""
    rows: Annotated[list[RowIds], Meta(max_length=10 * PAGE_ROWS)] = []


class BlockedIn(msgspec.Struct):
    start: Place | None = None


class Page(msgspec.Struct):
    rows: list[Row]
    next: Place | None = None


class FindIn(msgspec.Struct):
    id: Id


class SearchIn(msgspec.Struct):
    """`query` is an id, or words that must all appear. `author` must be exact.

    Or give a text as `like`, for the labelled messages that it is a copy of.
    """

    query: Annotated[str, Meta(max_length=4 * MAX_NAME_BYTES)] = ""
    author: Annotated[str, Meta(max_length=4 * MAX_NAME_BYTES)] = ""
    like: Annotated[str, Meta(max_length=MAX_TEXT_BYTES)] = ""
    start: str | None = None


class DoubtfulIn(msgspec.Struct):
    skipped: list[Id] = []


class PostsIn(msgspec.Struct):
    items: Annotated[list[Item], Meta(max_length=PAGE_ROWS * MAX_ROW_MESSAGES)]


class RowLabelIn(msgspec.Struct):
    """A `label` of null takes the items' labels back.

    `seen` is from ids to their posts' stamps. If one has changed, nothing is labelled.
    """

    items: Annotated[list[Item], Meta(min_length=1, max_length=MAX_ROW_MESSAGES)]
    label: str | None
    by: Name = ""
    seen: dict[str, str] = {}


class UndoIn(msgspec.Struct):
    undo: Annotated[str, Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$(?!\n)")]
    by: Name = ""


class Reviewing:
    def __init__(self, worker: Worker, threads: Threads) -> None:
        self._db, self._settings, self._run = worker.db, worker.settings, threads.run
        self._judge = worker.judge
        operation = partial(Operation, moderators_only=True)
        self.operations = [
            operation("/v1/review/summary", self.summary, SummaryIn, Summary),
            operation("/v1/review/progress", self.progress, SummaryIn, Progress),
            operation("/v1/review/next", self.next, NextIn, Page),
            operation("/v1/review/claims", self.claims, ClaimsIn, list[int]),
            operation("/v1/review/blocked", self.blocked, BlockedIn, Page),
            operation("/v1/review/doubtful", self.doubtful, DoubtfulIn, Page),
            operation("/v1/review/search", self.search, SearchIn, Results),
            operation("/v1/review/posts", self.posts, PostsIn, list[Post]),
            operation("/v1/review/find", self.find, FindIn, Found),
            operation("/v1/review/label", self.label, RowLabelIn, Labelled),
            operation("/v1/review/undo", self.undo, UndoIn, list[Decision]),
        ]

    async def summary(self, body: SummaryIn, call: Call) -> Summary:
        """How many messages each queue holds, and how many it has ever dropped."""
        status = await self._run(partial(read_stream_status, self._db))
        return Summary(
            self._settings.redis.namespace,
            call.caller.name,
            self._settings.model.classes,
            self._settings.review.claim_seconds,
            status.queued,
            status.dropped,
        )

    async def progress(self, body: SummaryIn, call: Call) -> Progress:
        """What the model has learned, and how well it is doing."""
        return await self._run(self._read_progress)

    async def next(self, body: NextIn, call: Call) -> Page:
        """The most useful rows that nobody else holds. They replace the desk's earlier claims."""
        work = partial(hand_out, self._judge, _holder(call, body.desk), body.queue, body.skipped)
        return Page(await self._run(work))

    async def claims(self, body: ClaimsIn, call: Call) -> list[int]:
        """Renew the claims on these rows of ids, and give up all others. Returns the rows kept."""
        holder = _holder(call, body.desk)
        return await self._run(partial(claim_rows, self._db, holder, body.rows, len(body.rows)))

    async def blocked(self, body: BlockedIn, call: Call) -> Page:
        """Blocked messages, newest first. Pass a page's `next` as `start` for the one after it."""
        return Page(*await self._run(partial(browse_blocked, self._judge, body.start)))

    async def doubtful(self, body: DoubtfulIn, call: Call) -> Page:
        """The labels that the others contradict most. Label one again, either way, to settle it."""
        return Page(await self._run(partial(browse_doubtful, self._judge, body.skipped)))

    async def search(self, body: SearchIn, call: Call) -> Results:
        """Look through queued, labelled and recent messages. Pass `next` as `start` to go on."""
        if bool(body.like) == bool(body.query.strip() or body.author):
            raise InputError("a search needs `query` or `author`, or else `like`")
        judge = self._judge
        search = (
            Originals(judge, body.like) if body.like else Search(judge, body.query, body.author)
        )
        return await self._run(partial(search.page, body.start))

    async def posts(self, body: PostsIn, call: Call) -> list[Post]:
        """Where each of these edits stands now."""
        return await self._run(partial(read_posts, self._db, body.items))

    async def find(self, body: FindIn, call: Call) -> Found:
        """A message's edits and its past labels."""
        return await self._run(partial(find, self._judge, body.id))

    async def label(self, body: RowLabelIn, call: Call) -> Labelled:
        """Label these edits in a way that can be undone. The first class releases a message."""
        by, classes = call.caller.signs(body.by), self._settings.model.classes
        label = None if body.label is None else match_class(body.label, classes)
        work = partial(moderation.label_items, self._db, by, body.items, label, body.seen)
        return await self._run(work)

    async def undo(self, body: UndoIn, call: Call) -> list[Decision]:
        """Restore the labels that were replaced, and put the messages back in their queue."""
        by = call.caller.signs(body.by)
        return await self._run(partial(moderation.undo, self._db, by, body.undo))

    def _read_progress(self) -> Progress:
        report = read_report(self._db, self._judge.engine.decision.warmup_labels)
        switches = {str(name): is_on for name, is_on in report.switches.items()}
        doubtful = len(doubtful_ids(self._db))
        return Progress(report.labels, report.lacking, doubtful, report.estimate, switches)


def _holder(call: Call, desk: str) -> str:
    return f"{call.caller.name}/{desk}"
