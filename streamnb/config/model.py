"""The [model] section: everything that shapes the stored counts."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from math import isfinite
from typing import Annotated, Literal

from msgspec import Meta

from streamnb.config.section import Name, Section

Kind = Literal[
    "adaptive", "multinomial", "bernoulli", "categorical", "spode", "tan", "aode", "network"
]

CLASS_NODE = "class"  # the network's name for the label


class ModelSettings(Section, frozen=True):
    kind: Kind = "adaptive"
    classes: tuple[Annotated[str, Meta(min_length=1, max_length=64)], ...] = ("ham", "spam")
    smoothing: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    window: Annotated[int, Meta(ge=0)] = 0  # how many of the newest labels count; 0 for all
    markup: bool = True  # read HTML, Markdown and BBCode as they are displayed
    starter: bool = True  # begin from the bundled examples, if a class is named spam

    # Words: multinomial and bernoulli.
    words: Literal["bag", "set"] = "bag"
    user_dictionaries: tuple[Name, ...] = ()  # files in jieba's format
    stop_words: tuple[Name, ...] = ()  # files, one word a line
    max_words: Annotated[int, Meta(ge=1)] = 500_000

    # Attributes: every other kind.
    attributes: tuple[Name, ...] = ()  # the only ones to use; empty for all
    bins: frozendict[str, tuple[float, ...]] = frozendict()  # from an attribute to its edges
    max_attributes: Annotated[int, Meta(ge=1, le=128)] = 64
    max_values: Annotated[int, Meta(ge=2, le=100_000)] = 256  # of each attribute
    parent: str = ""  # spode's super-parent and the root of tan's tree; empty to have it chosen
    min_support: Annotated[int, Meta(ge=1)] = 1  # aode
    network: frozendict[str, tuple[Name, ...]] = frozendict()  # from a node to its parents

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.classes}) < max(len(self.classes), 2):
            raise ValueError("`classes` needs two or more names, all different")
        if not all(name.isprintable() for name in self.classes):
            raise ValueError("`classes` has a name with a line break or a control character")
        for name, edges in self.bins.items():
            rising = all(low < high for low, high in pairwise(edges))
            if not (edges and rising and all(map(isfinite, edges))):
                raise ValueError(f"`bins.{name}` needs one or more finite edges, in rising order")
        if self.parent and self.attributes and self.parent not in self.attributes:
            raise ValueError(f"`parent` is {self.parent!r}, which `attributes` leaves out")
        if self.network or self.kind == "network":
            _check_network(self.network)


def _check_network(parents_of: frozendict[str, tuple[str, ...]]) -> None:
    for node, parents in parents_of.items():
        if len(set(parents)) < len(parents):
            raise ValueError(f"`network.{node}` names a parent twice")
    try:
        TopologicalSorter(parents_of).prepare()
    except CycleError as error:
        raise ValueError(f"`network` has a cycle: {' -> '.join(error.args[1])}") from None
    has_children = any(CLASS_NODE in parents for parents in parents_of.values())
    if not (has_children or parents_of.get(CLASS_NODE)):
        raise ValueError(
            f'`network` needs an edge to or from "{CLASS_NODE}", such as links = ["{CLASS_NODE}"]'
        )
