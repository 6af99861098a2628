"""Releasing what the model held, once it has learned enough to allow it."""

from collections.abc import Callable
from itertools import compress

from streamnb.events import ALLOW
from streamnb.messages.judge import Judge
from streamnb.messages.lookup import Edit, find_edits
from streamnb.review import queue
from streamnb.storage.scripts import Script

_RELEASE = Script("review/release")
_BY_THE_MODEL = ("model", "warmup", "copy", "")  # format 1 recorded no reason
_ITEMS_PER_STEP = 32  # verdicts wait for the engine meanwhile


def release_held(judge: Judge, between_steps: Callable[[], object]) -> int:
    """Returns how many. What a moderator has on screen is left to them."""
    db, released = judge.mirror.db, 0
    on_screen = queue.claimed_by_others(db, "")
    names = ("review", "audit", "private")
    ids = [i for name in names for i in queue.list_ids(db, name) if i not in on_screen]
    while ids:
        between_steps()
        items = queue.read_items(db, ids[:_ITEMS_PER_STEP])
        del ids[: len(items)]
        held = [edit for edit in items if edit and _is_releasable(edit)]
        if not held:
            continue
        with judge.in_session() as engine:
            actions = engine.judge([edit.fetched for edit in held]).would_actions
            token = judge.mirror.head.token
        allowed = {edit.fetched.id: edit for edit in compress(held, actions == ALLOW)}
        edits = find_edits(db, list(allowed))
        lines = {
            item_id: edit.noting(released=True).as_line()
            for item_id, edit in allowed.items()
            if not edits[item_id].has_later_than(edit.entry)
        }
        if lines:
            released += db.run(_RELEASE, lines=lines, token=token)
    return released


def _is_releasable(edit: Edit) -> bool:
    issued = edit.issued
    is_held = issued.action == issued.uncapped == "review"
    is_suspect = issued.is_flagged or "finding" in issued.notes
    return is_held and issued.reason in _BY_THE_MODEL and not is_suspect
