"""A message's attrs as categories and numbers."""

from bisect import bisect_right
from hashlib import blake2b
from itertools import pairwise

from streamnb.config.model import ModelSettings
from streamnb.events import Attrs

# From an attribute's name to a number, or to its category's key: the name, SEPARATOR, the value.
type AttributeValues = dict[str, str | int | float]

SEPARATOR = "\0"
_MAX_LENGTH = 64  # of a name or a value that is kept as it is


class AttributeReader:
    """Applies the settings `attributes` and `bins`."""

    def __init__(self, settings: ModelSettings) -> None:
        self._wanted = set(settings.attributes)
        self._bins = {
            name: (edges, [f"[{a}, {b})" for a, b in pairwise(["-inf", *edges, "inf"])])
            for name, edges in settings.bins.items()
        }

    def read(self, attrs: Attrs | None) -> AttributeValues:
        row: AttributeValues = {}
        for name, value in attrs.items() if attrs else ():
            if self._wanted and name not in self._wanted:
                continue
            if isinstance(value, bool):
                value = "true" if value else "false"
            elif name in self._bins and not isinstance(value, str):
                edges, intervals = self._bins[name]
                value = intervals[bisect_right(edges, value)]
            name = shorten(name)
            row[name] = name + SEPARATOR + shorten(value) if isinstance(value, str) else value
        return row


def shorten(text: str) -> str:
    """The text itself, or a digest if it is long or could be mistaken for two."""
    if len(text) <= _MAX_LENGTH and SEPARATOR not in text:
        return text
    return blake2b(text.encode(), digest_size=16).hexdigest()


def describe(name: str, value: str | bool | int | float) -> str:
    """An attribute as evidence shows it."""
    return f"{name} = {str(value).lower() if isinstance(value, bool) else value}"
