"""The stored summary of a model: which counts are current, and when they should be refitted."""

from math import inf

import msgspec

from streamnb.config.model import ModelSettings
from streamnb.errors import MismatchError, UnavailableError
from streamnb.storage.database import Database, Write, now_ms
from streamnb.storage.lease import new_token

FORMAT = 2  # of everything stored in Redis and in backups
NO_COUNTS = ""  # the fingerprint of a head whose labels must be refitted before any verdict

_SOON_SECONDS = 5


class Sweep(msgspec.Struct):
    """Progress in folding recent changes into the pages, a few pages a commit."""

    next_page: int = 0
    credit: int = 0  # bytes of pages that commits have earned and not yet written
    began_at: int = 0  # the version at which this round began
    folded_to: int = 0  # every page holds the changes up to this version


class Head(msgspec.Struct):
    settings: ModelSettings
    fingerprint: str
    token: str = msgspec.field(default_factory=new_token)  # versions repeat after a failover
    generation: str = msgspec.field(default_factory=new_token)  # new with each refit
    version: int = 0
    labels: dict[str, int] = {}  # counted now, for each class
    cases: dict[str, int] = {}  # the same, less copies
    contradicted: int = 0  # clean labels that held blocking back at the refit
    updated_at: int = 0  # ms
    fitted_at: int = 0  # ms
    refit_after: float | None = None  # seconds from then, by the engine's rule
    last_seq: int = 0  # labels are numbered as they enter the ledger
    expired_seq: int = 0  # those up to here have left the window
    uncounted: bool = False  # the ledger has changes that only a refit will bring in
    sweep: Sweep = msgspec.field(default_factory=Sweep)

    @property
    def needs_refit(self) -> bool:
        """Whether one is due now, or in a moment."""
        wait = inf if self.refit_after is None else self.refit_after
        return self.uncounted or wait <= (now_ms() - self.fitted_at) / 1000 + _SOON_SECONDS

    def successor(self) -> Head:
        head = decode_head(_encode(self))
        head.token, head.version, head.updated_at = new_token(), self.version + 1, now_ms()
        return head

    def as_write(self) -> Write:
        return "HSET", "state", ["head", _encode(self), "token", self.token, "format", FORMAT]


_encode = msgspec.json.Encoder().encode
decode_head = msgspec.json.Decoder(Head).decode


def read_head(db: Database) -> Head | None:
    stored_format, stored = db.hash_values("state", ["format", "head"])
    if stored is None:
        return None
    if int(stored_format or 0) > FORMAT:
        raise MismatchError(f"{db} was written by a newer release: upgrade streamnb")
    head = decode_head(stored)
    if int(stored_format or 0) < FORMAT:  # all else that it stored reads as it is
        head.fingerprint, head.cases, head.uncounted = NO_COUNTS, head.labels, True
    return head


def require_head(db: Database) -> Head:
    if head := read_head(db):
        return head
    raise UnavailableError(f"{db} was deleted")
