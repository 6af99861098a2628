"""The [model] section: everything that shapes the stored counts."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Kind = Literal[
    "adaptive", "multinomial", "bernoulli", "categorical", "spode", "tan", "aode", "network"
]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of the configuration file."""


class ModelSettings(Section, frozen=True):
    kind: Kind = "adaptive"
    classes: tuple[Annotated[str, Meta(min_length=1, max_length=64)], ...] = ("ham", "spam")
    smoothing: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    window: Annotated[int, Meta(ge=0)] = 0  # how many of the newest labels count; 0 for all

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.classes}) < max(len(self.classes), 2):
            raise ValueError("`classes` needs two or more names, all different")
