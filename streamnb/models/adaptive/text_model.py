"""The default model's view of a text: naive Bayes and error-weighted counts, blended.

docs/detection.md tells how it works, and docs/quality.md what it measures.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from math import exp

import numpy as np
from numpy.typing import NDArray

from streamnb.config.model import ModelSettings
from streamnb.models.adaptive import text_scores
from streamnb.models.adaptive.blend import Blend, as_bytes, probabilities
from streamnb.models.adaptive.calibration import Calibration
from streamnb.models.adaptive.claims import HARMLESS, against_first, heed_passages, weigh_asides
from streamnb.models.adaptive.explanation import explain
from streamnb.models.adaptive.tallies import PASSAGE, WHOLE, Readings, Tallies
from streamnb.models.base import Evidence, Floats, Ints, Table
from streamnb.models.evidence import quoter, strongest_first
from streamnb.text import features as text_features
from streamnb.text.batch import Batch
from streamnb.text.characters import characters
from streamnb.text.features import VIEWS, Features, Marks, extract, pack_marks
from streamnb.text.fold import Folded
from streamnb.text.post import MOST_PARTS, Part
from streamnb.text.reading import read

_VERSION = 3  # raise it with any change that alters what a label adds to the tables

# All of a text is scored, but one huge text must not fill the table when it is learned.
_ALL_GLYPHS, _LEARNED_GLYPHS = 1 << 30, 8192
_PASSAGE_DECIDED = "a passage that is worse than the whole"
_SUSPECT = 2.0  # log odds; a merely unfamiliar text stays near 0

# The mean and precision of each score's weight, before any label. Where spam is rare, the weights
# stay near these for long, and the strongest single features then rank better than the sums do.
_PRIOR = {
    **{text_scores.VIEW_BAYES + view: (0.07, 30) for view in range(VIEWS)},
    **{text_scores.VIEW_LEARNED + view: (0, 2) for view in range(VIEWS)},
    text_scores.ALL_LEARNED: (0.8, 7),
    text_scores.ALL_BAYES: (-0.2, 24),
    text_scores.EMPHATIC: (0.05, 24),
    text_scores.EXTREMES: (0.1, 8),
    text_scores.PEAK: (0.4, 4),
    text_scores.NOVELTY: (0, 1),
    text_scores.SIZE: (0, 1),
    text_scores.BIAS: (0, 0.2),
}


class TextModel:
    def __init__(self, settings: ModelSettings) -> None:
        classes = len(settings.classes)
        means, precisions = zip(
            *(_PRIOR[score] for score in range(text_scores.SCORES)), strict=True
        )
        self._tallies = Tallies(classes)
        self._whole = Blend(classes, means, precisions)
        self._passage = Blend(classes, means, precisions)
        self._calibration = Calibration()
        self._is_binary = classes == 2
        self.tables: Sequence[Table] = [
            self._tallies.slots,
            self._tallies.totals,
            self._whole.table,
            self._passage.table,
            self._calibration.table,
        ]
        terms = f"V{self._whole.contribution_bytes}"
        self._contribution = np.dtype(
            [
                ("whole", terms),
                ("passage", terms),
                ("errors", "<i2", (self._tallies.heads,)),
                ("bin", "u1"),
                ("joined", "?", (MOST_PARTS,)),
                ("alone", "?", (MOST_PARTS,)),
                ("errors_alone", "<i2", (MOST_PARTS, self._tallies.heads)),
            ]
        )

    @property
    def fingerprint(self) -> str:
        return f"adaptive-{_VERSION}-{text_features.VERSION}-{characters().digest}"

    def predict(self, batch: Batch) -> Floats:
        return self.assess(batch)[0]

    def assess(self, batch: Batch) -> tuple[Floats, Floats]:
        """Probabilities, and each text's strangeness: the share of its features never seen.

        That share is surer in a longer text, so it is scaled by the cube root of their number.
        """
        logits, strangeness, _ = self._judge(batch)
        return probabilities(logits), strangeness

    def learn(self, batch: Batch, labels: Sequence[int]) -> list[bytes]:
        known = np.array(labels, np.int64)
        _, records = self._learn_uncalibrated(batch, known)
        if self._is_binary:
            self._calibration.add(records["bin"], known, 1)
        return as_bytes(records)

    def test_then_learn(self, batch: Batch, labels: Sequence[int]) -> tuple[Floats, list[bytes]]:
        """Like `learn`, but first the probabilities of what was learned, from just before it."""
        known = np.array(labels, np.int64)
        logits, records = self._learn_uncalibrated(batch, known)
        if self._is_binary:
            logits = self._calibration.test_then_learn(logits, known)
        return probabilities(logits), as_bytes(records)

    def add(
        self, batch: Batch, labels: Sequence[int], contributions: Sequence[bytes], sign: int
    ) -> None:
        known = np.array(labels, np.int64)
        records = np.frombuffer(b"".join(contributions), self._contribution)
        self._whole.add(records["whole"].tolist(), sign)
        self._passage.add(records["passage"].tolist(), sign)
        if self._is_binary:
            self._calibration.add(records["bin"], known, sign)
        for rows, features in self._lessons(batch, records):
            self._tallies.add(features, known[rows], records["errors"][rows].astype(np.int16), sign)
        for cells, features in self._lessons_alone(batch, records):
            errors = records["errors_alone"][cells].astype(np.int16)
            self._tallies.add(features, known[cells[0]], errors, sign)

    def explain(self, batch: Batch) -> list[list[Evidence]]:
        """Of the part that decided: hiding a word of any other would change nothing."""
        deciding = self._judge(batch)[2] if batch.asides else {}
        parts = [deciding.get(row) or batch.post(row).body for row in range(len(batch))]
        quoters = list(map(quoter, batch.messages, parts, strict=True))
        marks = {row: post.marks for row, post in batch.posts.items() if row not in deciding}
        folded = read([part.text for part in parts])
        evidence: list[list[Evidence]] = []
        bits, packed = self._tallies.bits, pack_marks(len(batch), marks)
        for rows, features in extract(folded, bits, _ALL_GLYPHS, packed):
            glyphs = folded.glyphs[folded.bounds[rows.start] : folded.bounds[rows.stop]]
            readings = self._tallies.read(features)
            found = explain(
                glyphs, features, readings, quoters[rows], self._tallies, self._log_odds
            )
            gains = self._log_odds(readings) - self._log_odds(readings, passages=False)
            for row in (gains > 0).nonzero()[0]:
                found[row].append(Evidence(_PASSAGE_DECIDED, exp(gains[row])))
            evidence += map(strongest_first, found)
        return evidence

    def _learn_uncalibrated(self, batch: Batch, labels: Ints) -> tuple[Floats, NDArray[np.void]]:
        logits = np.empty((len(batch), self._tallies.heads))
        records = np.zeros(len(batch), self._contribution)
        self._choose_parts(batch, labels, records)
        for rows, features in self._lessons(batch, records):
            part, known = records[rows], labels[rows]
            scores, bars, part["errors"], _ = self._tallies.read(features, known)
            logits[rows], part["whole"] = self._whole.test_then_learn(scores[WHOLE], known)
            claims, part["passage"] = self._passage.test_then_learn(scores[PASSAGE], known)
            heed_passages(logits[rows], claims, bars)
        records["bin"] = Calibration.bins(logits[:, 0])
        for cells, features in self._lessons_alone(batch, records):
            records["errors_alone"][cells] = self._tallies.read(features, labels[cells[0]]).errors
        return logits, records

    def _choose_parts(self, batch: Batch, labels: Ints, records: NDArray[np.void]) -> None:
        """Which parts of each post are learned as its one text, and which alone as well."""
        joined, alone = records["joined"], records["alone"]
        joined[:] = True
        for row, post in batch.posts.items():
            if labels[row] == 0:
                joined[row, : len(post.parts)] = [part.is_vouched_for for part in post.parts]
        if not (asides := batch.asides):
            return
        cells, is_clean = (asides.rows, asides.places), labels[asides.rows] == 0
        claims = against_first(self._read(asides.folded)[0])
        bodies = np.zeros(len(batch))
        if rows := sorted(set(asides.rows[~is_clean].tolist())):
            unclean = batch.select(rows)
            bodies[rows] = against_first(self._read(unclean.folded, unclean.marks)[0])
        # A body that is plainly spam says nothing against its thread's title, or what it quotes.
        joined[cells] &= is_clean | (bodies[asides.rows] < 0) | (claims > _SUSPECT)
        # An aside is judged alone. Unless also learned so, "Free Spirit" would be held for ever.
        alone[cells] = is_clean & joined[cells] & (claims > HARMLESS)

    def _lessons(self, batch: Batch, records: NDArray[np.void]) -> Iterator[tuple[slice, Features]]:
        taught = batch.joined(records["joined"])
        return extract(taught.folded, self._tallies.bits, _LEARNED_GLYPHS, taught.marks)

    def _lessons_alone(
        self, batch: Batch, records: NDArray[np.void]
    ) -> Iterator[tuple[tuple[Ints, Ints], Features]]:
        """With each aside's row and place."""
        if asides := batch.asides:
            rows, places = np.nonzero(records["alone"])
            chosen = compress(asides.parts, records["alone"][asides.rows, asides.places])
            folded = read([part.text for part in chosen])
            for some, features in extract(folded, self._tallies.bits, _LEARNED_GLYPHS):
                yield (rows[some], places[some]), features

    def _judge(self, batch: Batch) -> tuple[Floats, Floats, dict[int, Part]]:
        """Each message's logits and strangeness, and by row the asides that set those."""
        logits, strangeness = self._read(batch.folded, batch.marks)
        if not (asides := batch.asides):
            return logits, strangeness, {}
        claims, strangeness_of_asides = self._read(asides.folded)
        winners = weigh_asides(batch, logits, claims)
        rows = asides.rows[winners]
        logits[rows], strangeness[rows] = claims[winners], strangeness_of_asides[winners]
        return logits, strangeness, {asides.rows[i]: asides.parts[i] for i in winners}

    def _read(self, folded: Folded, marks: Marks | None = None) -> tuple[Floats, Floats]:
        count = len(folded.disguises)
        scores, bars = (
            np.empty((2, count, self._tallies.heads, text_scores.SCORES)),
            np.empty(count),
        )
        for rows, features in extract(folded, self._tallies.bits, _ALL_GLYPHS, marks):
            scores[:, rows], bars[rows], _, _ = self._tallies.read(features)
        whole = scores[WHOLE, :, 0]
        strangeness = whole[:, text_scores.NOVELTY] * np.exp(whole[:, text_scores.SIZE] / 3)
        return self._logits(scores, bars), strangeness

    def _logits(self, scores: Floats, bars: Floats, *, passages: bool = True) -> Floats:
        logits = self._whole.logits(scores[WHOLE])
        if passages:
            heed_passages(logits, self._passage.logits(scores[PASSAGE]), bars)
        return self._calibration.apply(logits) if self._is_binary else logits

    def _log_odds(self, readings: Readings, *, passages: bool = True) -> Floats:
        return against_first(self._logits(readings.scores, readings.bars, passages=passages))
