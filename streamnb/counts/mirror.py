"""A process's copy of the stored model, so that scoring never asks Redis for a count."""

import threading

import msgspec

from streamnb.config.model import ModelSettings
from streamnb.counts import pages
from streamnb.counts.head import NO_COUNTS, Head, read_head, require_head
from streamnb.errors import MismatchError, UnavailableError
from streamnb.models.classifier import Classifier
from streamnb.storage.database import Database
from streamnb.storage.scripts import Script

_CREATE_HEAD = Script("counts/create_head")


class Mirror:
    """Hold `lock`, and call `sync`, before using `classifier` or `head`."""

    classifier: Classifier
    head: Head

    def __init__(self, db: Database, wanted: ModelSettings) -> None:
        self.db = db
        self.lock = threading.RLock()
        self.wanted = wanted
        self._token: bytes | None = None

    def create_head(self) -> Head:
        """The stored head. A namespace with none gets one that asks for a refit."""
        if read_head(self.db) is None:
            newest = self.db.call("ZRANGE", self.db.key["order"], -1, -1, "WITHSCORES")
            labels = dict.fromkeys(self.wanted.classes, 0)
            head = Head(self.wanted, NO_COUNTS, labels=labels, cases=labels, uncounted=True)
            head.last_seq = int(newest[1]) if newest else 0  # labels may outlive their counts
            self.db.run(_CREATE_HEAD, fields=head.as_write()[2])
        return require_head(self.db)

    def sync(self, token: bytes | None = None) -> None:
        """Follow the stored head. Pass its token if that was just read."""
        token = token or self.db.call("HGET", self.db.key["state"], "token")
        if token and token == self._token:
            return
        usable, self._token = self._token is not None, None
        head: Head | None = self._checked_head()
        if not (usable and head and pages.catch_up(self.db, self.classifier, self.head, head)):
            head = self._load(pages.load_in_parts) or self._load(pages.load_at_once)
        if head is None:
            raise UnavailableError("the stored model was replaced while it was being read")
        self.adopt(self.classifier, head)

    def adopt(self, classifier: Classifier, head: Head) -> None:
        """Take a classifier that is known to equal the stored counts at `head`."""
        classifier.track_changes()
        self.classifier, self.head, self._token = classifier, head, head.token.encode()

    def invalidate(self) -> None:
        """The classifier is about to hold what Redis may never get."""
        self._token = None

    def _load(self, read: pages.Loader) -> Head | None:
        head = self._checked_head()
        self.classifier = Classifier(head.settings)
        if self.classifier.fingerprint != head.fingerprint:
            raise MismatchError(
                f"{self.db} was counted with other features or word lists than are installed:"
                " stop its workers, or run `streamnb rebuild`, which keeps every label"
            )
        return read(self.db, self.classifier, head)

    def _checked_head(self) -> Head:
        head = require_head(self.db)
        if self.wanted != head.settings:
            stored, wanted = map(msgspec.structs.asdict, (head.settings, self.wanted))
            differences = ", ".join(
                f"model.{key} is {_as_text(stored[key])} there and {_as_text(value)} here"
                for key, value in wanted.items()
                if stored[key] != value
            )
            raise MismatchError(
                f"the settings differ from those stored in {self.db}: {differences}. Use the"
                " stored ones, or run `streamnb rebuild` with these, which keeps every label"
            )
        return head


def _as_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
