"""What is known about a message's sender. It can hold the message, and never blocks it."""

import secrets
from collections.abc import Callable
from math import inf

import numpy as np
from numpy.typing import NDArray

from streamnb.config.behaviour import BehaviourSettings
from streamnb.config.model import ModelSettings
from streamnb.engine import floods, sightings
from streamnb.engine.findings import Finding, Kind
from streamnb.engine.floods import Floods
from streamnb.engine.sightings import Sightings, sight, times_posted
from streamnb.engine.verdicts import Verdicts
from streamnb.events import ALLOW, AUTHOR, BLOCK, COPY, FLOOD, REVIEW, Message
from streamnb.models.authors import Authors, Records, digest_authors
from streamnb.models.base import Floats, Ints
from streamnb.text.batch import Batch

type Mask = NDArray[np.bool_]

_MIXED_LABELS = 10  # with this many of both sorts, an author is taken to be many people
# A record multiplies the odds of spam by (spam + _PRIOR) / (clean + _PRIOR). The prior is small
# because an author's labels nearly always agree; the limit is there because accounts get stolen.
_PRIOR, _MOST_ODDS = 0.2, 30
_KINDS: dict[int, Kind] = {
    floods.BY_AUTHOR: "author_flood",
    floods.BY_ADDRESS: "address_flood",
    floods.WAVE: "wave",
}


class Behaviour:
    """Whoever shares sightings between workers sets `address_key` and `on_sightings`."""

    def __init__(self, settings: BehaviourSettings, model: ModelSettings) -> None:
        self._weighs_records = model.kind == "adaptive"  # the textbook kinds stay exact
        self.address_key = secrets.token_bytes(16)
        self.on_sightings: Callable[[Sightings], object] = lambda _: None
        self.floods = Floods(settings)
        self.configure(settings)

    def configure(self, settings: BehaviourSettings) -> None:
        if settings.minutes != self.floods.settings.minutes:  # the counts are in its tenths
            self.floods = Floods(settings)
        self._settings = self.floods.settings = settings
        self._shared_names = {name.casefold() for name in settings.shared_authors}

    def forget_traffic(self) -> None:
        self.floods = Floods(self._settings)

    def apply(
        self,
        batch: Batch,
        verdicts: Verdicts,
        authors: Authors,
        choose: Callable[[Floats], Ints],
        *,
        live: bool,
    ) -> dict[int, Finding]:
        """Change the verdicts, and say why for each row that is held. Only `live` traffic counts.

        `choose` gives the actions for probabilities.
        """
        messages = batch.messages
        if not any(message.author or message.ip for message in messages):
            return {}
        names = [message.author for message in messages]
        digests = digest_authors(names)
        times = times_posted(messages)
        records = authors.records(digests, times, self._settings.spam_weeks)
        is_shared = np.array([name.casefold() in self._shared_names for name in names])
        is_shared |= np.minimum(records.clean, records.spam) >= _MIXED_LABELS
        found = np.zeros((0, floods.IS_CROWD + 1), np.int64)
        if live:
            is_exempt = (verdicts.reasons == COPY) & (verdicts.actions == ALLOW)
            if len(rows := np.flatnonzero(records.clean > records.spam)):
                # Notices made from one template stop being a flood once one is labelled clean.
                is_exempt[rows] |= authors.have_written(digests[rows], batch.sketches.keys[rows])
            traits = (
                sightings.SHARED * is_shared
                | sightings.VOUCHED * (~is_shared & (records.clean > records.spam))
                | sightings.EXEMPT * is_exempt
            )
            sighted = sight(batch, times, digests, traits, self.address_key)
            found = self.floods.observe(sighted)
            self.on_sightings(sighted)
            is_shared = found[:, floods.IS_CROWD] > 0
        # Labels on the text itself, or on one much like it, say more than those on its author.
        has_record = ~is_shared & (records.clean + records.recent_spam > 0)
        has_record &= verdicts.reasons != COPY
        findings = {}
        if has_record.any():
            findings = self._heed_records(verdicts, records, has_record, choose)
        return findings | _heed_floods(verdicts, found)

    def _heed_records(
        self,
        verdicts: Verdicts,
        records: Records,
        has_record: Mask,
        choose: Callable[[Floats], Ints],
    ) -> dict[int, Finding]:
        settings, actions = self._settings, verdicts.actions
        clean, spam = records.clean, records.recent_spam
        suspect = (spam >= (settings.spam_labels or inf)) & (spam > 2 * clean) & (actions < BLOCK)
        trusted = (clean >= (settings.clean_labels or inf)) & (spam == 0) & (actions == BLOCK)
        if self._weighs_records:
            rows = np.flatnonzero(has_record)
            odds = np.clip((spam + _PRIOR) / (clean + _PRIOR), 1 / _MOST_ODDS, _MOST_ODDS)[rows]
            probs = verdicts.probs[rows]
            probs[:, 1:] *= odds[:, None]
            probs /= probs.sum(axis=1, keepdims=True)
            verdicts.probs[rows], verdicts.labels[rows] = probs, probs.argmax(axis=1)
            # The new score can move an action towards a hold, but not past it or away from it.
            wanted = choose(probs)
            suspect[rows] |= (odds > 1) & (actions[rows] == ALLOW) & (wanted > ALLOW)
            trusted[rows] |= (odds < 1) & (actions[rows] == BLOCK) & (wanted < BLOCK)
        rows = np.flatnonzero(has_record & (suspect | trusted))
        actions[rows], verdicts.reasons[rows] = REVIEW, AUTHOR
        return {
            row: Finding(
                "spam_record" if suspect[row] else "clean_record",
                spam=int(spam[row]),
                clean=int(clean[row]),
            )
            for row in rows.tolist()
        }


def rehearse() -> None:
    """Load or compile the kernels now: that can take longer than a claim lasts."""
    batch, nothing = Batch([Message("streamnb is starting up")]), np.zeros(1, np.int64)
    sighted = sight(batch, np.zeros(1), digest_authors([""]), nothing, b"")
    Floods(BehaviourSettings()).observe(sighted)


def _heed_floods(verdicts: Verdicts, found: Ints) -> dict[int, Finding]:
    rows = np.flatnonzero(found[:, floods.KIND])
    rows = rows[verdicts.actions[rows] < BLOCK]
    verdicts.actions[rows], verdicts.reasons[rows] = REVIEW, FLOOD
    return {
        row: Finding(_KINDS[kind], count, seconds, accounts)
        for row, (kind, count, seconds, accounts, _) in zip(
            rows.tolist(), found[rows].tolist(), strict=True
        )
    }
