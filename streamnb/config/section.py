"""What the sections of the configuration file are made of."""

from typing import Annotated

from msgspec import Meta, Struct

type Name = Annotated[str, Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of the configuration file."""
