"""What a moderator is shown. It is worked out when they look, so verdicts pay nothing for it."""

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
from streamnb.messages.lookup import Edit, fetch_messages
from streamnb.messages.traffic import read_sample
from streamnb.review import queue
from streamnb.review.doubts import doubtful_ids
from streamnb.review.flags import flagged_rows, share_places
from streamnb.review.queue import Place
from streamnb.review.rows import Row
from streamnb.review.showing import Candidate, is_blind, show
from streamnb.review.standing import read_live_standings, read_standings
from streamnb.review.triage import PAGE_ROWS, fold_copies

_SPARE_ROWS = 100  # offered for claiming, since other moderators may be claiming at this moment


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


class Review:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._db = judge, judge.mirror.db

    def hand_out(
        self, holder: str, source: Literal["review", "audit"], skipped: Collection[str]
    ) -> list[Row]:
        """The next rows to label, claimed for `holder` in place of their last."""
        passed_over = queue.claimed_by_others(self._db, holder).union(skipped)
        audited = self._read("audit", passed_over)
        if source == "audit":
            offered = [Candidate([[edit]], audit=True) for edit in audited]
        else:
            offered = self._offer(audited, passed_over)
        offered = offered[:_SPARE_ROWS]
        granted = queue.claim_rows(self._db, holder, [row.ids for row in offered], PAGE_ROWS)
        rows = [offered[index] for index in granted]
        queue.record_offers(self._db, [edit for row in rows for edit in self._as_offered(row)])
        return show(self._judge, rows)

    def browse_blocked(self, start: Place | None) -> tuple[list[Row], Place | None]:
        """Newest first, and where the next page starts. No message is on two pages."""
        places = queue.list_queue(self._db, "blocked", start)
        items = queue.read_items(self._db, [item_id for _, item_id in places])
        edits = [edit for edit in items if edit]
        campaigns = fold_copies([edit.fetched for edit in edits])[:PAGE_ROWS]
        fitting = {index for campaign in campaigns for index in campaign.members}
        shown = edits[: min(set(range(len(edits) + 1)) - fitting)]
        rows = [Candidate.of(each, shown) for each in fold_copies([e.fetched for e in shown])]
        ids = {edit.fetched.id for edit in shown}
        return show(self._judge, rows), next((at for at in places if at[1] not in ids), None)

    def doubtful(self, skipped: Collection[str]) -> list[Row]:
        """The labels that the others contradict most, and that nobody has looked at again."""
        passed_over = set(skipped)
        ids = [label_id for label_id in doubtful_ids(self._db) if label_id not in passed_over]
        rows = [
            Candidate([[standing.as_labelled(standing.acts[0])]], why="doubtful")
            for standing in read_standings(self._db, ids).values()
            if standing.seq
        ]
        return show(self._judge, rows[:PAGE_ROWS])

    def find(self, message_id: str) -> Found:
        standing = read_live_standings(self._db, [message_id])[message_id]
        edits = standing.edits.known[::-1][:PAGE_ROWS]
        fetch_messages(self._db, edits)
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
        return Found(show(self._judge, rows), labels, private=False, stamp=standing.stamp)

    def _offer(self, audited: list[Edit], passed_over: set[str]) -> list[Candidate]:
        held, published = self._read("review", passed_over), self._read("flagged", passed_over)
        flagged = flagged_rows(self._db, published, [*held, *audited])
        taken = passed_over.union(*(row.ids for row in flagged), (e.fetched.id for e in published))
        held, audited, sample = (
            [edit for edit in edits if edit.fetched.id not in taken]
            for edits in (held, audited, self._unlabelled_sample())
        )
        return share_places(flagged, self._most_useful(held, audited, sample), bool(held))

    def _read(self, name: str, passed_over: Collection[str]) -> list[Edit]:
        ids = [i for _, i in queue.list_queue(self._db, name) if i not in passed_over]
        return [edit for edit in queue.read_items(self._db, ids) if edit]

    def _unlabelled_sample(self) -> list[Edit]:
        if not self._db.settings.review.audit_share:
            return []
        sample = {edit.fetched.id: edit for edit in read_sample(self._db)}
        labelled = (i for i, record in read_records(self._db, [*sample]).items() if record.stands)
        return [sample[item_id] for item_id in sorted(sample.keys() - labelled)]

    def _most_useful(
        self, held: list[Edit], audited: list[Edit], sample: list[Edit]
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
            with self._judge.in_session() as engine:  # the stream has its turn between batches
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

    def _as_offered(self, row: Candidate) -> Iterator[Edit]:
        for edit in row.edits:
            chance = self._db.settings.review.audit_share if edit.issued.audit else row.chance
            issued = msgspec.structs.replace(edit.issued, audit=row.audit)
            yield replace(edit, issued=issued).noting(chance=chance)
