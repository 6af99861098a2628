"""A belief network: the user's graph, a table for each node, and exact inference."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from graphlib import TopologicalSorter
from itertools import product

import numpy as np
from numpy.typing import NDArray

from streamnb.config.model import CLASS_NODE, ModelSettings
from streamnb.errors import InputError
from streamnb.events import Message
from streamnb.models.attributes import SEPARATOR, AttributeValues, shorten
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.keyed import KeyedTable
from streamnb.models.textbook.base import lengths_of, log_share, sum_runs
from streamnb.models.textbook.categorical import Categorical
from streamnb.models.textbook.categories import categories, join, name_of
from streamnb.models.textbook.elimination import Factor, plan, sum_out

type Known = Mapping[str, str]  # from a node to the key of its value

_MAX_CELLS = 2**18  # for each class, in any one table that is stored or that inference builds


class Family:
    """A node's table. Only labels that have the node and all of its parents count in it."""

    def __init__(self, node: str, parents: Sequence[str]) -> None:
        self.node = node
        self.has_class = CLASS_NODE in (node, *parents)
        self.parents = tuple(sorted(set(parents) - {CLASS_NODE}))
        self.members = self.parents if node == CLASS_NODE else (*self.parents, node)
        self._member_set = set(self.members)
        # Whether each of the two counts is taken over all classes together.
        self.pooled = (not self.has_class, CLASS_NODE not in parents)

    def is_known(self, known: Known) -> bool:
        return known.keys() >= self._member_set

    def keys(self, known: Known) -> tuple[str, str]:
        """Where the members' values are counted, and where the parents' alone are."""
        parents = join([self.node, *map(known.__getitem__, self.parents)])
        own = parents if self.node == CLASS_NODE else join([parents, known[self.node]])
        return own, parents

    def all_keys(self, choices: Sequence[Sequence[str]]) -> tuple[Iterator[str], Iterator[str]]:
        """The `keys` of every combination of the members' values, the parents' only once each."""
        cells = product([self.node], *choices)
        return map(join, cells), map(join, product([self.node], *choices[: len(self.parents)]))


class Network(Categorical):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        graph = {shorten(node): list(map(shorten, of)) for node, of in settings.network.items()}
        parents_first = TopologicalSorter(dict(sorted(graph.items()))).static_order()
        self._families = [Family(node, graph.get(node, ())) for node in parents_first]
        self._max_attributes = len(self._families)
        steps = plan(family.members for family in self._families)
        self._order = [node for node, _ in steps]
        self._limits = dict.fromkeys(self._order, settings.max_values)
        for _, scope in steps:
            limit = int(_MAX_CELLS ** (1 / len(scope)) + 1e-9)
            if limit < 2:
                raise InputError(f"`model.network` is too dense around {', '.join(sorted(scope))}")
            self._limits |= {node: min(limit, self._limits[node]) for node in scope}
        self._counts = KeyedTable(self.classes)
        self.tables.append(self._counts)

    def read(self, message: Message) -> AttributeValues:
        """Nodes are discrete, so a number without bins is a category of its own."""
        return {
            name: value if isinstance(value, str) else f"{name}{SEPARATOR}{_spell(value)}"
            for name, value in super().read(message).items()
            if name in self._limits
        }

    def _log_categories(self, rows: Sequence[list[str]]) -> Floats:
        places: dict[tuple[str, ...], int] = {}  # equal rows are worked out once
        place_of_row = [places.setdefault(tuple(row), len(places)) for row in rows]
        evidence = [{name_of(key): key for key in row} for row in places]
        log_joint = self._log_known(evidence)
        factor = cache(self._factor)
        for at, known in enumerate(evidence):
            if missing := [node for node in self._order if node not in known]:
                factors = [
                    factor(family, tuple(map(known.get, family.members)))
                    for family in self._relevant(known)
                    if not family.is_known(known)
                ]
                log_joint[at] += sum_out(factors, missing)
        return log_joint[place_of_row]

    def _log_known(self, evidence: Sequence[Known]) -> Floats:
        """The product of the tables in which no value is missing, and the class matters."""
        with_class = [family for family in self._families if family.has_class]
        rows = [[family for family in with_class if family.is_known(known)] for known in evidence]
        keys = [*(f.keys(known) for f in row) for row, known in zip(rows, evidence, strict=True)]
        terms = self._log_chances(
            [*row for row in rows], (own for own, _ in keys), (parents for _, parents in keys)
        )
        return sum_runs(terms, lengths_of(rows))

    def _relevant(self, known: Known) -> Iterator[Family]:
        """The class, the evidence and their ancestors. Any other node sums to one."""
        nodes = {CLASS_NODE, *known}
        for family in reversed(self._families):
            if family.node in nodes:
                nodes.update(family.parents)
                yield family

    def _factor(self, family: Family, values: tuple[str | None, ...]) -> Factor:
        """The family's table over the members whose value is None."""
        given = dict(zip(family.members, values, strict=True))
        missing = {node: sorted(self.values.of(node)) or [""] for node in given if not given[node]}
        choices = [[value] if value else missing[node] for node, value in given.items()]
        table = self._log_chances([family], *family.all_keys(choices))
        return Factor(tuple(missing), table.reshape(*map(len, missing.values()), self.classes))

    def _log_chances(
        self, families: Sequence[Family], keys: Iterable[str], parent_keys: Iterable[str]
    ) -> Floats:
        """log P(node | parents) for each key: (keys, classes).

        There is one family for each key or one for all, and one parents' key for each run of keys.
        """
        if not families:
            return np.zeros((0, self.classes))
        counts, totals = self._counts.get(keys), self._counts.get(parent_keys)
        pooled = np.array([family.pooled for family in families])
        counts, totals = _pool(counts, pooled[:, :1]), _pool(totals, pooled[:, 1:])
        totals = totals.repeat(len(counts) // len(totals), axis=0)
        sizes = np.array([self._size(family.node) for family in families])
        return log_share(counts, totals, sizes[:, None], self.smoothing)

    def _size(self, node: str) -> int:
        return self.classes if node == CLASS_NODE else len(self.values.of(node)) or 1

    def _max_values(self, name: str) -> int:
        return self._limits[name]

    def _count(self, rows: Sequence[AttributeValues], labels: Ints, sign: int) -> None:
        super()._count(rows, labels, sign)
        keys = [self._keys({name_of(key): key for key in categories(row)}) for row in rows]
        self._counts.add([*row for row in keys], labels.repeat(lengths_of(keys)), sign)

    def _keys(self, known: Known) -> set[str]:
        return {*family.keys(known) for family in self._families if family.is_known(known)}


def _pool(counts: Ints, chosen: NDArray[np.bool_]) -> Ints:
    """The chosen rows have their sum over the classes for each class's count."""
    return np.where(chosen, counts.sum(axis=1, keepdims=True), counts) if chosen.any() else counts


def _spell(number: float) -> str:
    """1 and 1.0 are one value."""
    return str(int(number) if number == int(number) else number)
