"""The options that every command takes."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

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
        envvar="STREAMNB_REDIS",
        metavar="URL",
        help="Redis to use.  [default: the private server]",
    )
    @click.option(
        "--namespace",
        envvar="STREAMNB_NAMESPACE",
        metavar="NS",
        help="Which model and streams.  [default: streamnb]",
    )
    @wraps(command)
    def wrapper(
        config: Path | None, redis: str | None, namespace: str | None, **options: Any
    ) -> None:
        from streamnb.config.sources import Sources

        flags = {
            "redis.url": redis,
            "redis.namespace": namespace,
            "http.address": options.pop("http", None),
        }
        path = config or (DEFAULT_CONFIG if DEFAULT_CONFIG.is_file() else None)
        given = {name: value for name, value in flags.items() if value is not None}
        command(Sources(path, given), **options)

    return wrapper
