"""An application's side of the streams. It loads no model, so it is quick to import.

with Client("redis://127.0.0.1:6379") as client:
    client.submit("WIN a free cruise", id="post-1")
    for verdict in client.verdicts("forum"):
        print(verdict.id, verdict.action)
"""

import math
import socket
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import msgspec

from streamnb.config.sources import Sources
from streamnb.errors import InputError
from streamnb.events import Decision, Fields, Verdict, parse_message, to_fields
from streamnb.storage.address_key import address_key
from streamnb.storage.consumer import Consumer
from streamnb.storage.database import Database
from streamnb.storage.exchange import Submission, as_strings, read_decision, submit_labels
from streamnb.storage.reports import Complaint, submit_reports
from streamnb.text.addresses import stand_in
lazy from streamnb.storage.private import find_private_url  # it alone needs POSIX

__all__ = ["Client", "Decision", "Verdict"]


class Described(TypedDict, total=False):
    """What a message has besides its text. docs/streams.md explains each."""

    attrs: Mapping[str, str | bool | int | float | None] | None
    author: str | None
    private: bool
    title: str | None
    author_name: str | None
    author_url: str | None
    time: float | str | None


class Sent(Described, total=False):
    id: str | None
    meta: str | None
    ip: str | None  # only a keyed digest of it reaches Redis


class Client:
    """Safe to share between threads, and with forked processes.

    A call that Redis fails raises `UnavailableError` and is not repeated. The next one reconnects.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        config: str | Path | None = None,
    ) -> None:
        """Pass the workers' `config` file if it names streams or fields of your own.

        With no URL here, in that file or in STREAMNB_REDIS, use the running private Redis.
        """
        flags = {"redis.url": url, "redis.namespace": namespace}
        given = {name: value for name, value in flags.items() if value}
        settings = Sources(Path(config) if config else None, given).settings
        self._db = Database(settings, settings.redis.url or _private_url(settings.redis.data_dir))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close this thread's connection."""
        self._db.disconnect()

    def submit(self, text: str = "", **fields: Unpack[Sent]) -> str:
        """Send a message, and return its entry. One that could not be scored is refused here."""
        return self._submit(text, fields).entries[0]

    def classify(
        self, text: str = "", *, timeout_seconds: float = 1, **fields: Unpack[Sent]
    ) -> Verdict | None:
        """Submit, and wait for the verdict. None means late: it will still come to `verdicts`."""
        (answer,) = self._submit(text, fields).answers(timeout_seconds)
        return _read_verdict(answer) if answer else None

    def label(
        self,
        id: str,
        label: str,
        *,
        by: str | None = None,
        entry: str | None = None,
        text: str | None = None,
        **fields: Unpack[Described],
    ) -> str:
        """Label the edit at `entry`, or else the latest. Returns the label's own entry."""
        given = to_fields(id=id, label=label, by=by, entry=entry, text=text)
        return submit_labels(self._db, [given | _to_fields(fields, Described)]).entries[0]

    def forget(self, id: str, *, by: str | None = None) -> str:
        """Take a label back. Returns the entry that its decision will name."""
        return submit_labels(self._db, [to_fields(id=id, forget=1, by=by)]).entries[0]

    def report(self, id: str, *, by: str | None = None, entry: str | None = None) -> str:
        """Pass a reader's complaint to the moderators. Nothing is learned from it, or hidden."""
        fields = to_fields(id=id, by=by, entry=entry)
        Complaint.parse(fields)
        return submit_reports(self._db, [fields])[0]

    def verdicts(
        self,
        group: str,
        *,
        consumer: str | None = None,
        idle_seconds: float = math.inf,
        claim_seconds: float = 60,
    ) -> Iterator[Verdict]:
        """Every verdict, at least once, shared among the group's consumers.

        A verdict is acknowledged when the loop asks for the next, so one whose handling raised
        comes again. The loop ends after `idle_seconds` with nothing new. What another consumer
        has held for `claim_seconds` is taken over. `consumer` defaults to the machine's name.
        """
        reader = Consumer(self._db, "verdicts", group, consumer or socket.gethostname())
        return (_read_verdict(fields) for fields in reader.read(idle_seconds, claim_seconds))

    def decisions(
        self,
        group: str,
        *,
        consumer: str | None = None,
        idle_seconds: float = math.inf,
        claim_seconds: float = 60,
    ) -> Iterator[Decision]:
        """What became of every label, whoever gave it. Read in the same way as `verdicts`."""
        reader = Consumer(self._db, "decisions", group, consumer or socket.gethostname())
        return (read_decision(fields) for fields in reader.read(idle_seconds, claim_seconds))

    def _submit(self, text: str, given: Sent) -> Submission:
        fields = to_fields(text=text) | _to_fields(given, Sent)
        if ip := fields.get(b"ip"):
            fields[b"ip"] = stand_in(ip.decode(), self._address_key).encode()
        parse_message(fields)
        return Submission(self._db, "messages", [fields])

    @cached_property
    def _address_key(self) -> bytes:
        return address_key(self._db)


def _to_fields(given: Mapping[str, Any], known: type) -> dict[bytes, bytes]:
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    attrs, private = dict(given.get("attrs") or {}), 1 if given.get("private") else None
    return to_fields(**{**given, "attrs": attrs or None, "private": private})


def _read_verdict(fields: Fields) -> Verdict:
    values: dict[str, Any] = as_strings(fields)
    if "probs" in values:
        values["probs"] = msgspec.json.decode(values["probs"])
    return msgspec.convert(values, Verdict, strict=False)


def _private_url(data_dir: str) -> str:
    if url := find_private_url(data_dir):
        return url
    raise InputError("pass a Redis URL, or start the private Redis with `streamnb run`")
