"""What commands share: their options, their Redis, and how they print."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

lazy from streamnb.config.model import ModelSettings
lazy from streamnb.config.sources import Sources
lazy from streamnb.counts.head import read_head
lazy from streamnb.counts.mirror import Mirror
lazy from streamnb.engine.rehearsal import rehearse
lazy from streamnb.labels.refit import open_namespace
lazy from streamnb.storage.database import Database
lazy from streamnb.storage.private import private_server
lazy from streamnb.storage.server import read_server_facts
lazy from streamnb.storage.streams import with_recorded_streams

DEFAULT_CONFIG = Path("config.toml")


def with_sources(command: Callable[..., None]) -> Callable[..., None]:
    """Add --config, --redis and --namespace, and pass the command their `Sources` first."""

    @click.option(
        "--config",
        type=click.Path(path_type=Path),
        envvar="STREAMNB_CONFIG",
        metavar="FILE",
        help="Settings file.  [default: ./config.toml, if there is one]",
    )
    @click.option(
        "--redis",
        metavar="URL",
        help="Redis to use.  [default: the private server]",
    )
    @click.option(
        "--namespace",
        metavar="NS",
        help="Which model and streams.  [default: streamnb]",
    )
    @wraps(command)
    def wrapper(
        config: Path | None, redis: str | None, namespace: str | None, **options: Any
    ) -> None:
        flags = {
            "redis.url": redis,
            "redis.namespace": namespace,
            "http.address": options.pop("http", None),
        }
        path = config or (DEFAULT_CONFIG if DEFAULT_CONFIG.is_file() else None)
        given = {name: value for name, value in flags.items() if value is not None}
        command(Sources(path, given), **options)

    return wrapper


@contextmanager
def opened_database(sources: Sources, for_worker: bool = False) -> Iterator[Database]:
    """The configured Redis, or else the private one, which is started if it is not running."""
    settings = sources.settings
    with ExitStack() as stack:
        url = settings.redis.url or stack.enter_context(private_server(settings.redis.data_dir))
        if for_worker and not settings.redis.url:
            click.echo(f"Private Redis: {url}")
        db = Database(settings, url)
        stack.callback(db.disconnect)
        if not (for_worker or sources.names("streams")):
            db = Database(with_recorded_streams(db), url)
            stack.callback(db.disconnect)
        yield db


def settings_in_force(db: Database, sources: Sources) -> ModelSettings:
    """The [model] section or, where the user gave none, what the namespace was made with."""
    stored = None if sources.names("model") else read_head(db)
    return stored.settings if stored else db.settings.model


def mirror_for_learning(db: Database, sources: Sources) -> Mirror:
    read_server_facts(db).check()
    mirror = Mirror(db, settings_in_force(db, sources))
    rehearse(mirror.wanted)
    open_namespace(mirror)
    return mirror


def printable(text: str) -> str:
    """Users' text, with anything that a terminal would obey spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def listed_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
