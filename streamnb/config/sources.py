"""Settings from flags, variables and the file, in that order of precedence."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import msgspec

from streamnb.config.model import Kind
from streamnb.config.section import Section
from streamnb.config.settings import Settings
from streamnb.errors import InputError
from streamnb.events import ACTIONS

_SHORT = {
    "STREAMNB_REDIS": "redis.url",
    "STREAMNB_NAMESPACE": "redis.namespace",
    "STREAMNB_HTTP": "http.address",
}
_CHOICES = {"kind": get_args(Kind), "action": ACTIONS, "max_action": ACTIONS}


@dataclass(frozen=True)
class Sources:
    """Where the settings come from. `flags` is keyed like "redis.url"."""

    path: Path | None = None
    flags: Mapping[str, str] = frozendict()

    @cached_property
    def settings(self) -> Settings:
        try:
            return msgspec.convert(self._given, Settings, strict=False)
        except msgspec.ValidationError as error:
            problem = str(error).replace("`$.", "`")
            if choices := _CHOICES.get(problem.rpartition(".")[2].rstrip("`")):
                problem += f"; it is one of {', '.join(choices)}"
            raise InputError(f"bad setting: {problem}") from None

    def names(self, section: str, key: str | None = None) -> bool:
        """Whether the user set this key, or any key of the section, rather than leaving it."""
        given = self._given.get(section, {})
        return key in given if key else bool(given)

    def stamp(self) -> tuple[int, int] | None:
        """Changes when the file does."""
        with suppress(OSError):
            if self.path:
                status = self.path.stat()
                return status.st_mtime_ns, status.st_size
        return None

    @cached_property
    def _given(self) -> dict[str, Any]:
        given = self._read_file()
        for name, value in {**_read_variables(), **self.flags}.items():
            section, key = name.split(".")
            if isinstance(given.setdefault(section, {}), dict):
                given[section][key] = value
        return given

    def _read_file(self) -> dict[str, Any]:
        if self.path is None:
            return {}
        try:
            return tomllib.loads(self.path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{self.path} is not UTF-8: save it with that encoding") from None
        except (OSError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"cannot read {self.path}: {error}") from None


def _read_variables() -> dict[str, Any]:
    """STREAMNB_SECTION_KEY for every key. A list or a table is written as in TOML."""
    found: dict[str, Any] = {}
    for section in msgspec.structs.fields(Settings):
        if not isinstance(section.default, Section):
            continue
        for key in msgspec.structs.fields(section.default):
            if value := os.environ.get(f"STREAMNB_{section.name}_{key.name}".upper()):
                name = f"{section.name}.{key.name}"
                found[name] = value
                if not isinstance(key.default, str):
                    with suppress(tomllib.TOMLDecodeError):  # validation will name the key
                        found[name] = tomllib.loads(f"value = {value}")["value"]
    return found | {name: os.environ[short] for short, name in _SHORT.items() if os.getenv(short)}
