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
from streamnb.events import ALLOW, AUTHOR, BLOCK, COPY, FLOOD
from streamnb.models.authors import Authors, Records, digest_authors
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.hashed import Keys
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
        findings: dict[int, Finding] = {}
        if live:
            traits = _traits(batch, verdicts, authors, digests, records, is_shared)
            sighted = sight(batch, times, digests, traits, self.address_key)
            found = self.floods.observe(sighted)
            self.on_sightings(sighted)
            is_shared = found[:, floods.IS_CROWD] > 0
        if len(rows := (records.clean + records.recent_spam).nonzero()[0]):
            # Labels on the text itself, or on one much like it, say more than those on its author.
            rows = rows[~is_shared[rows] & (verdicts.reasons[rows] != COPY)]
            findings |= self._heed_records(verdicts, records, rows, choose)
        if live:
            findings |= _heed_floods(verdicts, found)
        return findings

    def _heed_records(
        self, verdicts: Verdicts, records: Records, rows: Ints, choose: Callable[[Floats], Ints]
    ) -> dict[int, Finding]:
        settings, actions = self._settings, verdicts.actions[rows]
        clean, spam = records.clean[rows], records.recent_spam[rows]
        suspect = spam >= np.maximum(2 * clean + 1, settings.spam_labels or inf)
        trusted = (clean >= (settings.clean_labels or inf)) & (spam == 0)
        if self._weighs_records:
            odds = np.minimum(
                np.maximum((spam + _PRIOR) / (clean + _PRIOR), 1 / _MOST_ODDS), _MOST_ODDS
            )
            probs = verdicts.probs[rows]
            probs[:, 1:] *= odds[:, None]
            probs /= probs.sum(axis=1, keepdims=True)
            verdicts.probs[rows], verdicts.labels[rows] = probs, probs.argmax(axis=1)
            # The new score can move an action towards a hold, but not past it or away from it.
            wanted = choose(probs)
            suspect |= (odds > 1) & (actions == ALLOW) & (wanted > ALLOW)
            trusted |= (odds < 1) & (wanted < BLOCK)
        findings = {}
        for at in np.where(actions == BLOCK, trusted, suspect).nonzero()[0].tolist():
            kind: Kind = "clean_record" if actions[at] == BLOCK else "spam_record"
            findings[int(rows[at])] = Finding(kind, spam=int(spam[at]), clean=int(clean[at]))
        verdicts.hold(list(findings), AUTHOR)
        return findings


def _traits(
    batch: Batch,
    verdicts: Verdicts,
    authors: Authors,
    digests: Keys,
    records: Records,
    is_shared: Mask,
) -> Ints:
    """What labels say about each message and its author, for floods."""
    traits: Ints = sightings.SHARED * is_shared
    if len(rows := (verdicts.reasons == COPY).nonzero()[0]):
        traits[rows[verdicts.actions[rows] == ALLOW]] |= sightings.EXEMPT
    if len(rows := (records.clean > records.spam).nonzero()[0]):
        # Notices made from one template stop being a flood once one is labelled clean.
        is_exempt = authors.have_written(digests[rows], batch.sketches.keys[rows])
        traits[rows] |= sightings.VOUCHED * ~is_shared[rows] | sightings.EXEMPT * is_exempt
    return traits


def _heed_floods(verdicts: Verdicts, found: Ints) -> dict[int, Finding]:
    if not len(rows := found[:, floods.KIND].nonzero()[0]):
        return {}
    rows = rows[verdicts.actions[rows] < BLOCK]
    findings = {
        row: Finding(_KINDS[kind], count, seconds, accounts)
        for row, (kind, count, seconds, accounts, _) in zip(
            rows.tolist(), found[rows].tolist(), strict=True
        )
    }
    verdicts.hold(list(findings), FLOOD)
    return findings
