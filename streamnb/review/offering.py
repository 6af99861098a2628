"""The rows to label next. They are chosen when someone looks, so verdicts pay nothing for it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from streamnb.engine.choice import arrange
from streamnb.events import batched
from streamnb.labels.ledger import read_records
from streamnb.messages.judge import Judge
from streamnb.messages.lookup import Edit
from streamnb.messages.traffic import read_sample
from streamnb.review import queue
from streamnb.review.flags import flagged_rows, share_places
from streamnb.review.rows import Row
from streamnb.review.showing import Candidate, show
from streamnb.review.triage import PAGE_ROWS, fold_copies
from streamnb.storage.database import Database

_SPARE_ROWS = 100  # offered for claiming, since other moderators may be claiming at this moment


def hand_out(
    judge: Judge, holder: str, source: Literal["review", "audit"], skipped: Collection[str]
) -> list[Row]:
    """The next rows to label, claimed for `holder` in place of their last."""
    db = judge.mirror.db
    passed_over = queue.claimed_by_others(db, holder).union(skipped)
    audited = _read(db, "audit", passed_over)
    if source == "audit":
        offered = [Candidate([[edit]], audit=True) for edit in audited]
    else:
        offered = _offer(judge, audited, passed_over)
    offered = offered[:_SPARE_ROWS]
    granted = queue.claim_rows(db, holder, [row.ids for row in offered], PAGE_ROWS)
    rows = [offered[index] for index in granted]
    queue.record_offers(db, [edit for row in rows for edit in _as_offered(db, row)])
    return show(judge, rows)


def _offer(judge: Judge, audited: list[Edit], passed_over: set[str]) -> list[Candidate]:
    db = judge.mirror.db
    held, published = _read(db, "review", passed_over), _read(db, "flagged", passed_over)
    flagged = flagged_rows(db, published, [*held, *audited])
    taken = passed_over.union(*(row.ids for row in flagged), (e.fetched.id for e in published))
    held, audited, sample = (
        [edit for edit in edits if edit.fetched.id not in taken]
        for edits in (held, audited, _unlabelled_sample(db))
    )
    return share_places(flagged, _most_useful(judge, held, audited, sample), bool(held))


def _read(db: Database, name: str, passed_over: Collection[str]) -> list[Edit]:
    ids = [i for _, i in queue.list_queue(db, name) if i not in passed_over]
    return [edit for edit in queue.read_items(db, ids) if edit]


def _unlabelled_sample(db: Database) -> list[Edit]:
    if not db.settings.review.audit_share:
        return []
    sample = {edit.fetched.id: edit for edit in read_sample(db)}
    labelled = (i for i, record in read_records(db, [*sample]).items() if record.stands)
    return [sample[item_id] for item_id in sorted(sample.keys() - labelled)]


def _most_useful(
    judge: Judge, held: list[Edit], audited: list[Edit], sample: list[Edit]
) -> list[Candidate]:
    """Copies share a row only if they wait, so that no key labels what is published unasked."""
    queued = {edit.fetched.id for edit in [*held, *audited]}
    drawn = {edit.fetched.id for edit in [*audited, *sample]}
    rows = [Candidate.of(each, held, "held") for each in fold_copies([e.fetched for e in held])]
    rows += [Candidate([[edit]], audit=True) for edit in audited]
    rows += [
        Candidate([[edit]], why="uncertain", audit=edit.issued.audit)
        for edit in sample
        if edit.fetched.id not in queued
    ]
    if not rows:
        return []
    leads, sizes = [row.lead.fetched for row in rows], [len(r.edits) + r.more for r in rows]
    probs = []
    for batch in batched(leads, lambda message: len(message.text)):
        with judge.in_session() as engine:  # the stream has its turn between batches
            probs.append(engine.classifier.assess(engine.classifier.read(batch))[0])
            lacks_clean = engine.lacks_clean
    offers = arrange(
        np.concatenate(probs),
        leads,
        sizes,
        [row.lead.issued.is_held for row in rows],
        [size == 1 and lead.id in drawn for lead, size in zip(leads, sizes, strict=True)],
        lacks_clean=lacks_clean,
        texts=[len(row.variants) for row in rows],
    )
    best = ((rows[place], chance) for place, chance in islice(offers, _SPARE_ROWS))
    return [
        replace(row, audit=True, why=None, chance=chance) if row.audit or chance < 1 else row
        for row, chance in best
    ]


def _as_offered(db: Database, row: Candidate) -> Iterator[Edit]:
    for edit in row.edits:
        chance = db.settings.review.audit_share if edit.issued.audit else row.chance
        issued = msgspec.structs.replace(edit.issued, audit=row.audit)
        yield replace(edit, issued=issued).noting(chance=chance)
