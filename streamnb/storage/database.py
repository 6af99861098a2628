"""Commands and scripts on one namespace, with replies as Redis sent them."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import hiredis
import msgpack
from redis import RedisError, ResponseError
from redis.connection import AbstractConnection
from redis.exceptions import (
    AuthenticationError,
    NoPermissionError,
    NoScriptError,
    OutOfMemoryError,
)

from streamnb.config.settings import Settings
from streamnb.errors import ConflictError, FullError, RefusedError, StreamnbError, UnavailableError
from streamnb.storage.keys import key_names
from streamnb.storage.scripts import Script
from streamnb.storage.topology import Topology

type Command = tuple[str | bytes | int | float, ...]
type Write = tuple[str, str, Sequence[Any]]  # for a script: a command, a key's name, and its values

_SET_FIELD = Script("storage/set_field")


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.connection: AbstractConnection | None = None
        self.unread = 0  # replies
        self.process = os.getpid()
        self.pack = msgpack.Packer(use_bin_type=False).pack  # Lua's cmsgpack has no binary type


class Database:
    """Safe to share: each thread, and each forked process, has its own connection.

    Nothing is retried. A failure drops the connection, and the next call looks for the
    namespace's server afresh, which is all that a failover or a slot migration needs.
    """

    def __init__(self, settings: Settings, url: str) -> None:
        self.settings = settings
        self.key = key_names(settings.redis.namespace, settings.streams)
        self._topology = Topology(url, settings.redis.password)
        self._local = _ThreadState()

    def __str__(self) -> str:
        return f"namespace {self.settings.redis.namespace} at {self._topology.description}"

    def call(self, *command: str | bytes | int | float) -> Any:
        return self.pipeline([command])[0]

    def pipeline(self, commands: Sequence[Command]) -> list[Any]:
        """Several commands in one round trip."""
        return self.start_pipeline(commands)()

    def start_pipeline(self, commands: Sequence[Command]) -> Callable[[], list[Any]]:
        """Send them, and return what waits for their replies. Send nothing else until then."""
        self._send(commands)
        return lambda: [self._receive() for _ in commands]

    def run(self, script: Script, /, **args: object) -> Any:
        return self.start(script, **args)()

    def start(self, script: Script, /, **args: object) -> Callable[[], Any]:
        """Send a script, and return what waits for its reply. Send nothing else until then."""
        keys = [self.key[name] for name in script.keys]
        arguments: Command = (len(keys), *keys, self._local.pack(args))
        self._send([("EVALSHA", script.sha, *arguments)])

        def finish() -> Any:
            try:
                return self._receive()
            except NoScriptError:
                return self.call("EVAL", script.source, *arguments)

        return finish

    def set_state(self, name: str, value: str | bytes | None) -> None:
        self.run(_SET_FIELD, name=name, value=value)

    def hash_values(self, name: str, fields: Sequence[str]) -> list[bytes | None]:
        return self.call("HMGET", self.key[name], *fields) if fields else []

    def scan_hash(self, name: str, count: int = 500) -> Iterator[dict[bytes, bytes]]:
        """A hash, part by part. A field may come twice."""
        cursor = b"0"
        while True:
            cursor, flat = self.call("HSCAN", self.key[name], cursor, "COUNT", count)
            yield pairs(flat)
            if cursor == b"0":
                return

    def scan_stream(self, name: str, count: int = 500) -> Iterator[tuple[str, dict[bytes, bytes]]]:
        """The entries that a stream holds now, oldest first."""
        start = b"-"
        for last, _ in self.call("XREVRANGE", self.key[name], "+", "-", "COUNT", 1):
            while entries := self.call("XRANGE", self.key[name], start, last, "COUNT", count):
                yield from ((entry.decode(), pairs(flat)) for entry, flat in entries)
                if entries[-1][0] == last:
                    return
                start = b"(" + entries[-1][0]

    def disconnect(self) -> None:
        connection, self._local.connection = self._local.connection, None
        if connection:
            connection.disconnect()

    def _send(self, commands: Sequence[Command]) -> None:
        if not self._is_fit_to_reuse():
            self.disconnect()
        self._local.unread, self._local.process = len(commands), os.getpid()
        try:
            packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
            self._connection().send_packed_command([packed], check_health=False)
        except RedisError as error:
            raise self._failure(error) from None

    def _is_fit_to_reuse(self) -> bool:
        """Not if it is a parent's, if an interrupted caller's replies are due, or if it closed."""
        local = self._local
        if local.connection is None or local.unread or local.process != os.getpid():
            return False
        try:
            return not local.connection.can_read()
        except RedisError:
            return False

    def _receive(self) -> Any:
        self._local.unread -= 1
        try:
            return self._connection().read_response()
        except NoScriptError:
            raise
        except RedisError as error:
            raise self._failure(error) from None

    def _connection(self) -> AbstractConnection:
        if self._local.connection is None:
            self._local.connection = self._topology.connect(self.key["state"])
        return self._local.connection

    def _failure(self, error: RedisError) -> StreamnbError:
        if isinstance(error, ResponseError) and str(error).startswith("CONFLICT"):
            return ConflictError(f"another process changed the model in {self}; try again")
        self.disconnect()
        if isinstance(error, OutOfMemoryError):
            return FullError(f"Redis, for {self}, has reached its maxmemory")
        if "same slot" in str(error):
            tag = f"{{{self.settings.redis.namespace}}}"
            return RefusedError(f"on a Cluster, every key in [streams] must contain {tag}")
        lasting = isinstance(error, AuthenticationError | NoPermissionError)
        lasting |= str(error).startswith("unknown command")
        return (RefusedError if lasting else UnavailableError)(f"Redis, for {self}: {error}")


def pairs[Item](flat: Sequence[Item]) -> dict[Item, Item]:
    """A dictionary from Redis's [name, value, name, value...]."""
    items = iter(flat)
    return dict(zip(items, items))  # noqa: B905 (a keyword doubles the cost, on the hottest path)


def flatten(items: Iterable[tuple[Any, Any]]) -> list[Any]:
    """The reverse of `pairs`."""
    return [value for item in items for value in item]


def entry_time(entry: str) -> int:
    """When a stream entry was added, in milliseconds, if Redis chose its id."""
    return int(entry.partition("-")[0])


def entry_place(entry: str) -> tuple[int, int]:
    """An entry's id as the two numbers that order it."""
    added, sequence = entry.split("-")
    return int(added), int(sequence)


def now_ms() -> int:
    return time.time_ns() // 1_000_000
