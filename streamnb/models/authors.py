"""How many clean and spam labels each author has. Any class but the first counts as spam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.models.base import Floats, Ints, Table
from streamnb.models.copies import share_keys
from streamnb.models.tables.hashed import Counts, HashedCounts, Keys, digest_all
from streamnb.text.batch import Batch

_WEEK = 7 * 24 * 3600
# An author's counts lie at multiples of this from their digest: the two totals, the spam labels
# that have no time, and then those of each week since 1970. Their clean texts' sketch keys lie
# at the key's own distance.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_CLEAN, _SPAM, _UNDATED, _WEEKS = range(4)
_TOTALS = np.array([[_CLEAN], [_SPAM]], np.uint64) * _STRIDE


class Records(NamedTuple):
    """One row an author."""

    clean: Counts
    spam: Counts
    recent_spam: Counts


class Authors:
    fingerprint = "authors-2"

    def __init__(self) -> None:
        self._counts = HashedCounts()
        self.tables: Sequence[Table] = [self._counts]

    def add(self, batch: Batch, labels: Sequence[int], sign: int) -> None:
        """Add (1) or subtract (-1) labels."""
        messages = batch.messages
        if not (rows := [row for row, message in enumerate(messages) if message.author]):
            return
        authors = digest_authors([message.author for message in messages])
        if spam := [row for row in rows if labels[row]]:
            times = [messages[row].time for row in spam]
            places = [(_SPAM, _WEEKS + time // _WEEK if time else _UNDATED) for time in times]
            self._counts.add(_keys(authors[spam, None], np.array(places, np.int64)), sign)
        if clean := [row for row in rows if not labels[row]]:
            writers, texts = authors.take(clean), batch.sketches.keys.take(clean, axis=0)
            self._counts.add(writers + _TOTALS[_CLEAN], sign)
            self._counts.add(np.where(texts, writers[:, None] + texts, 0), sign)

    def records(self, authors: Keys, times: Floats, weeks: int) -> Records:
        """Spam is recent if it has no time, or was posted in the `weeks` before the given one."""
        totals, recent_spam = self._counts.get(authors + _TOTALS), np.zeros(len(authors), np.int32)
        if len(rows := totals[_SPAM].nonzero()[0]):
            places = (
                (times[rows, None] // _WEEK).astype(np.int64)
                + _WEEKS
                + np.arange(1, -weeks - 1, -1)
            )
            places[places < _WEEKS] = -1
            places[:, 0] = _UNDATED  # instead of next week
            recent_spam[rows] = self._counts.get(_keys(authors[rows, None], places)).sum(axis=1)
        return Records(totals[_CLEAN], totals[_SPAM], recent_spam)

    def have_written(self, authors: Keys, texts: Keys) -> NDArray[np.bool_]:
        """Whether each author has a clean label on a near copy. `texts` are sketches' keys."""
        return share_keys(self._counts.get(np.where(texts, authors[:, None] + texts, 0)))

    def record(self, author: str) -> tuple[int, int]:
        """One author's clean and spam labels, of any age."""
        [clean], [spam] = self._counts.get(digest_authors([author]) + _TOTALS).tolist()
        return clean, spam


def digest_authors(authors: Sequence[str]) -> Keys:
    """No author is 0."""
    return digest_all([author.encode("utf-8", "surrogatepass") for author in authors])


def _keys(authors: Keys, places: Ints) -> Keys:
    return authors + places.astype(np.uint64) * _STRIDE
