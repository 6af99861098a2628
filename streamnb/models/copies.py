"""Which labels were given to a text, or to one much like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.events import Message
from streamnb.models.base import Floats, Table
from streamnb.models.tables.hashed import Counts, HashedCounts, Keys, digest_all
from streamnb.text.batch import Batch
from streamnb.text.characters import characters
from streamnb.text.features import VERSION
from streamnb.text.post import byline_of
from streamnb.text.sketch import KEYS, SHARED_KEYS

_SHORT = 20  # characters other than spaces; a Han character counts twice
# Clean labels vote against a key, so one wrong label cannot hold up all of a bank's notices.
# It takes this many to cancel one other label: a few clean look-alikes do not free a campaign.
_CLEAN_LABELS_TO_CANCEL = 16
# A text repeats earlier ones once they have put this many labels on its keys, all told.
_REPEATING_LABELS = KEYS
_BYLINES_LEARNED = 10  # of one text; after that it is a campaign that changes its name


@dataclass
class Matches:
    exact: Counts  # (messages, classes): labels of this very post, or else of its text
    new_bylines: list[int]  # the rows with a byline that those labels say nothing about
    weak: NDArray[np.bool_]  # too short to block as a copy, or perhaps labelled for its byline
    near: NDArray[np.bool_]  # much like a text labelled with a class other than the first


class _Digests(NamedTuple):
    posts: Keys  # each as it was sent
    texts: Keys  # its text alone
    signed: list[int]  # the rows that have a byline, where the two differ


class Copies:
    def __init__(self, classes: int) -> None:
        # By the post's digest plus the class. After a bare text's own counts come those of all
        # the posts that had this text under some byline.
        self._classes, self._columns = classes, np.arange(2 * classes, dtype=np.uint64)
        self._exact = HashedCounts()
        self._votes = HashedCounts()  # by sketch key
        self.tables: Sequence[Table] = [self._exact, self._votes]

    @property
    def fingerprint(self) -> str:
        return f"copies-2-{VERSION}-{characters().digest}"

    def add(self, batch: Batch, labels: Sequence[int], sign: int) -> list[bool]:
        """Add (1) or subtract (-1) labels, in turn. A text votes once, however many agree on it.

        Returns which of the added labels are cases: those that say more than earlier ones have.
        """
        classes, digests = np.array(labels, np.uint64), _digests(batch)
        exact = np.where(digests.posts, digests.posts + classes, 0)
        is_voter = self._exact.add(exact, sign) == (sign < 0)  # the first to come, or last to go
        votes = np.where(classes, _CLEAN_LABELS_TO_CANCEL, -1).astype(np.int32)[:, None]
        keys = _voting_keys(batch, labels) * is_voter[:, None]
        agreeing = np.maximum(self._votes.add(keys, sign * votes) / votes, 0)  # labels, by key
        is_new = ~share_keys(agreeing) | (agreeing.sum(axis=1) < _REPEATING_LABELS)
        if rows := [row for row in digests.signed if batch.messages[row].text]:
            under_bylines = digests.texts[rows] + classes[rows] + self._classes
            is_new[rows] &= self._exact.add(under_bylines, sign) < _BYLINES_LEARNED
        is_case: list[bool] = (is_voter & is_new).tolist()
        return is_case

    def match(self, batch: Batch) -> Matches:
        digests = _digests(batch)
        counts = self._exact.get(digests.texts[:, None] + self._columns)
        exact, signed = counts[:, : self._classes], counts[:, self._classes :]
        weak, new_bylines = batch.sketches.sizes < _SHORT, digests.signed
        if np.count_nonzero(signed):
            is_only_signed = ~exact.any(axis=1)
            weak |= is_only_signed & signed.any(axis=1)
            is_only_signed[new_bylines] = True
            exact += signed * is_only_signed[:, None]
        if new_bylines:
            rows = np.array(new_bylines)
            whole = self._exact.get(digests.posts[rows, None] + self._columns[: self._classes])
            is_known = whole.any(axis=1)
            rows, new_bylines = rows[is_known], rows[~is_known].tolist()
            exact[rows], weak[rows] = whole[is_known], batch.sketches.sizes[rows] < _SHORT
        near = share_keys(self._votes.get(batch.sketches.keys))
        if asides := batch.asides:
            near[asides.rows[share_keys(self._votes.get(asides.sketches.keys))]] = True
        return Matches(exact, new_bylines, weak, near)


def share_keys(counts: Counts | Floats) -> NDArray[np.bool_]:
    """Whether each text is a near copy, from what was counted under its keys: (texts, KEYS)."""
    is_near: NDArray[np.bool_] = np.add.reduce(counts > 0, axis=1) >= SHARED_KEYS
    return is_near


def _voting_keys(batch: Batch, labels: Sequence[int]) -> Keys:
    """Only bodies vote: unrelated posts share their thread's title, and quote the same post."""
    keys = batch.sketches.keys.copy()
    if rows := [row for row, post in batch.posts.items() if post.body.is_quoted]:
        keys[[row for row in rows if not labels[row]]] = 0
    return keys


def _digests(batch: Batch) -> _Digests:
    messages = batch.messages
    posts = texts = digest_all([each.text.encode("utf-8", "surrogatepass") for each in messages])
    if signed := [row for row in batch.posts if any(byline_of(messages[row]))]:
        posts = texts.copy()
        posts[signed] = digest_all(_signed_post(messages[row], texts[row]) for row in signed)
    return _Digests(posts, texts, signed)


def _signed_post(message: Message, text: np.uint64) -> bytes:
    fields = [field.encode("utf-8", "surrogatepass") for field in byline_of(message)]
    return b"\xff".join([b"", *fields, text.tobytes()])  # a byte that no text has
