"""Finding the one server that holds a namespace: alone, behind Sentinel or in a Cluster."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from redis import RedisError, ResponseError
from redis.backoff import NoBackoff
from redis.connection import AbstractConnection, Connection, parse_url
from redis.exceptions import AuthenticationError, MovedError, ReadOnlyError
from redis.retry import Retry

from streamnb.errors import InputError

type Address = dict[str, Any]  # host and port, or a socket's path

_URL_FORMS = (
    "redis[s]://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...][/DB], unix:///PATH or"
    " redis[s]+sentinel://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...]/SERVICE[/DB]"
)
_SENTINEL_PORT = 26379


class Topology:
    def __init__(self, url: str, password: str = "") -> None:
        self._service = ""
        self._options: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 3}
        try:
            self._seeds = self._parse(url)
            self._sentinel_login = {
                name: self._options.pop(f"sentinel_{name}", None)
                for name in ("username", "password")
            }
            # redis-py's own retries would repeat a write whose reply was lost.
            self._options |= {
                "protocol": 2,
                "decode_responses": False,
                "retry": Retry(NoBackoff(), 0),
            }
            if password:
                self._options["password"] = password
            self._connection_to(self._seeds[0])
        except ValueError, TypeError, RedisError:
            # The cause is left out, as it may quote the password.
            raise InputError(
                f"the Redis URL is not valid. Use {_URL_FORMS}, with any / ? # @ in a password"
                " percent-encoded"
            ) from None
        self._known_nodes: list[Address] = []
        # Without credentials or options, so that it is safe to print.
        self.description = re.sub(r"//.*@", "//", url.partition("?")[0])

    def connect(self, key: str) -> AbstractConnection:
        """A connection to the primary that serves `key`."""
        *others, last = self._seeds + self._known_nodes
        for address in others:
            try:
                return self._connect_through(address, key)
            except AuthenticationError:
                raise
            except RedisError:
                continue
        return self._connect_through(last, key)

    def _connect_through(self, address: Address, key: str) -> AbstractConnection:
        connection = self._connection_to(self._ask_sentinel(address) if self._service else address)
        try:
            _ask(connection, "EXISTS", key)
        except MovedError as moved:
            connection.disconnect()
            connection = self._connection_to(
                {"host": moved.host or address["host"], "port": moved.port}
            )
        hello = _hello(connection)
        role = hello.get(b"role")
        is_replica = role != b"master" if role else _is_read_only(connection, key)
        if is_replica:
            connection.disconnect()
            raise ReadOnlyError("the server is a replica")
        if hello.get(b"mode") != b"standalone":
            self._remember_nodes(connection)
        return connection

    def _ask_sentinel(self, address: Address) -> Address:
        sentinel = self._connection_to(address | self._sentinel_login | {"db": 0})
        try:
            primary = _ask(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service)
        finally:
            sentinel.disconnect()
        if not primary:
            raise ResponseError(f"Sentinel knows no service named {self._service}")
        return {"host": primary[0].decode(), "port": int(primary[1])}

    def _remember_nodes(self, connection: AbstractConnection) -> None:
        """So that the Cluster can be found again when the node in the URL is the one that died."""
        with suppress(ResponseError):  # it may be no Cluster, or an ACL may forbid it
            shards = _ask(connection, "CLUSTER", "SLOTS")
            nodes = {(node[0], node[1]) for shard in shards for node in shard[2:] if node[0]}
            self._known_nodes = [{"host": host.decode(), "port": port} for host, port in nodes]

    def _connection_to(self, address: Address) -> AbstractConnection:
        options = self._options | address
        connection: AbstractConnection = options.pop("connection_class", Connection)(**options)
        return connection

    def _parse(self, url: str) -> list[Address]:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment and parts.scheme != "unix":
            raise ValueError("the password has spilled out of its place")
        scheme, path = parts.scheme.removesuffix("+sentinel"), parts.path
        if scheme != parts.scheme:
            self._service, slash, database = path.lstrip("/").partition("/")
            path = slash + database
            if not self._service:
                raise ValueError("no service")
        if scheme != "unix" and not re.fullmatch(r"/?\d*", path):
            raise ValueError("not a database number")
        login, at, hosts = parts.netloc.rpartition("@")
        seeds = []
        for host in hosts.split(","):
            options = parse_url(f"{scheme}://{login}{at}{host}{path}?{parts.query}")
            seed = {name: options.pop(name) for name in ("host", "port", "path") if name in options}
            seeds.append({"port": _SENTINEL_PORT} | seed if self._service else seed)
            self._options |= options
        return seeds


def _hello(connection: AbstractConnection) -> dict[bytes, Any]:
    """Empty where there is no HELLO, as behind many proxies."""
    try:
        flat = _ask(connection, "HELLO", 2)
    except ResponseError:
        return {}
    return dict(zip(flat[::2], flat[1::2], strict=False))


def _is_read_only(connection: AbstractConnection, key: str) -> bool:
    """Try a write that changes nothing, since ACLs often forbid ROLE and INFO."""
    try:
        _ask(connection, "HDEL", key, "")
    except ResponseError as error:
        return isinstance(error, ReadOnlyError)
    return False


def _ask(connection: AbstractConnection, *command: str | int) -> Any:
    connection.send_command(*command)
    return connection.read_response()
