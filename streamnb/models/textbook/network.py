"""A belief network: the user's graph, a table for each node, and exact inference."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, product, starmap

import numpy as np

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

    def keys(self, values: Sequence[str]) -> tuple[str, str]:
        """Where the members' values are counted, and where the parents' alone are."""
        return join([self.node, *values]), join([self.node, *values[: len(self.parents)]])


type Cell = tuple[Family, Sequence[str]]  # a table, and a value for each of its members


class Network(Categorical):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        graph = {shorten(node): list(map(shorten, of)) for node, of in settings.network.items()}
        nodes = sorted({*graph, *chain.from_iterable(graph.values())})
        self._families = {node: Family(node, graph.get(node, ())) for node in nodes}
        self._max_attributes = len(nodes)
        steps = plan(family.members for family in self._families.values())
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
        families = [family for family in self._families.values() if family.has_class]
        cells = [_cells(families, known) for known in evidence]
        log_joint = sum_runs(self._log_chances([*chain.from_iterable(cells)]), lengths_of(cells))
        factor = cache(self._factor)
        for at, known in enumerate(evidence):
            if len(known) < len(self._order):
                factors = [
                    factor(family, tuple(map(known.get, family.members)))
                    for family in self._relevant(known)
                    if not family.is_known(known)
                ]
                log_joint[at] += sum_out(factors, self._order)
        return log_joint[place_of_row]

    def _relevant(self, known: Known) -> list[Family]:
        """The class, the evidence and their ancestors. Any other node sums to one."""
        nodes = [CLASS_NODE, *sorted(known)]
        for node in nodes:
            nodes += [parent for parent in self._families[node].parents if parent not in nodes]
        return [self._families[node] for node in nodes]

    def _factor(self, family: Family, values: tuple[str | None, ...]) -> Factor:
        """The family's table over the members whose value is None."""
        given = dict(zip(family.members, values, strict=True))
        missing = {node: sorted(self.values.of(node)) or [""] for node in given if not given[node]}
        choices = [[value] if value else missing[node] for node, value in given.items()]
        table = self._log_chances([(family, cell) for cell in product(*choices)])
        return Factor(tuple(missing), table.reshape(*map(len, missing.values()), self.classes))

    def _log_chances(self, cells: Sequence[Cell]) -> Floats:
        """log P(node | parents) for each cell: (cells, classes)."""
        counts = self._counts.get(chain.from_iterable(starmap(Family.keys, cells)))
        counts = counts.reshape(len(cells), 2, self.classes)
        pooled = np.array([family.pooled for family, _ in cells], bool).reshape(-1, 2, 1)
        counts = np.where(pooled, counts.sum(axis=2, keepdims=True), counts)
        sizes = np.array([self._size(family.node) for family, _ in cells])
        return log_share(counts[:, 0], counts[:, 1], sizes[:, None], self.smoothing)

    def _size(self, node: str) -> int:
        return self.classes if node == CLASS_NODE else len(self.values.of(node)) or 1

    def _max_values(self, name: str) -> int:
        return self._limits[name]

    def _count(self, rows: Sequence[AttributeValues], labels: Ints, sign: int) -> None:
        super()._count(rows, labels, sign)
        keys = [self._keys({name_of(key): key for key in categories(row)}) for row in rows]
        self._counts.add(list(chain.from_iterable(keys)), labels.repeat(lengths_of(keys)), sign)

    def _keys(self, known: Known) -> set[str]:
        cells = _cells(self._families.values(), known)
        return set(chain.from_iterable(starmap(Family.keys, cells)))


def _cells(families: Iterable[Family], known: Known) -> list[Cell]:
    """Where the evidence falls in each table for which it has every value."""
    return [(f, [known[node] for node in f.members]) for f in families if f.is_known(known)]


def _spell(number: float) -> str:
    """1 and 1.0 are one value."""
    return str(int(number) if number == int(number) else number)
