"""Rows that a moderator goes looking for, which are not claimed: blocked, doubtful, or by id."""

from collections.abc import Collection

import msgspec

from streamnb.messages.judge import Judge
from streamnb.messages.lookup import Edit, fetch_messages
from streamnb.review import queue
from streamnb.review.doubts import doubtful_ids
from streamnb.review.queue import Place
from streamnb.review.rows import Row
from streamnb.review.showing import Candidate, is_blind, show
from streamnb.review.standing import read_live_standings, read_standings
from streamnb.review.triage import PAGE_ROWS, fold_copies

_FIRST_LOOK = 64  # blocked messages, which fill a page unless most are copies


class PastLabel(msgspec.Struct):
    label: str | None  # None where one was taken back
    by: str
    at: int
    entry: str


class Found(msgspec.Struct, omit_defaults=True):
    """An id's edits and labels, newest first. A private message has no rows."""

    rows: list[Row]
    labels: list[PastLabel]
    private: bool
    stamp: str = ""  # as in Post


def browse_blocked(judge: Judge, start: Place | None) -> tuple[list[Row], Place | None]:
    """Newest first, and where the next page starts. No message is on two pages."""
    db = judge.mirror.db
    places = queue.list_queue(db, "blocked", start)
    for count in (_FIRST_LOOK, len(places)):
        items = queue.read_items(db, [item_id for _, item_id in places[:count]])
        edits = [edit for edit in items if edit]
        if len(shown := _filling_a_page(edits)) < len(edits) or count >= len(places):
            break
    rows = [Candidate.of(each, shown) for each in fold_copies([e.fetched for e in shown])]
    ids = {edit.fetched.id for edit in shown}
    return show(judge, rows), next((at for at in places if at[1] not in ids), None)


def _filling_a_page(edits: list[Edit]) -> list[Edit]:
    """Those before the first that has no place in a page's rows."""
    campaigns = fold_copies([edit.fetched for edit in edits])[:PAGE_ROWS]
    fitting = {index for campaign in campaigns for index in campaign.members}
    return edits[: min(set(range(len(edits) + 1)) - fitting)]


def browse_doubtful(judge: Judge, skipped: Collection[str]) -> list[Row]:
    """The labels that the others contradict most, and that nobody has looked at again."""
    db = judge.mirror.db
    passed_over = set(skipped)
    ids = [label_id for label_id in doubtful_ids(db) if label_id not in passed_over]
    rows = [
        Candidate([[standing.as_labelled(standing.acts[0])]], why="doubtful")
        for standing in read_standings(db, ids).values()
        if standing.seq
    ]
    return show(judge, rows[:PAGE_ROWS])


def find(judge: Judge, message_id: str) -> Found:
    db = judge.mirror.db
    standing = read_live_standings(db, [message_id])[message_id]
    edits = standing.edits.known[::-1][:PAGE_ROWS]
    fetch_messages(db, edits)
    labels = [PastLabel(act.label, act.by, act.at, act.entry) for act in standing.acts]
    if standing.is_hidden:
        return Found([], labels, private=True, stamp=standing.stamp)
    by_entry = {edit.entry: edit for edit in edits if edit.message}
    for act in standing.acts:
        if act is standing.last_act_on(act.entry):
            by_entry[act.entry] = standing.as_labelled(act)
    versions = list(by_entry.values())
    audit = bool(versions) and is_blind(standing, versions, versions[0].entry)
    rows = [Candidate([[edit]], audit=audit) for edit in versions]
    return Found(show(judge, rows), labels, private=False, stamp=standing.stamp)
