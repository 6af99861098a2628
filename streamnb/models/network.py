"""A belief network: the user's graph, a table for each node, and exact inference."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product

import numpy as np

from streamnb.config.model import CLASS_NODE, ModelSettings
from streamnb.errors import InputError
from streamnb.events import Message
from streamnb.models.attributes import SEPARATOR, Row, categories, join, name_of, shorten
from streamnb.models.base import Floats, Ints
from streamnb.models.categorical import Categorical
from streamnb.models.elimination import Factor, plan, sum_out
from streamnb.models.keyed import KeyedTable
from streamnb.models.textbook import lengths_of, log_share

Known = Mapping[str, str]  # from a node to the key of its value

_MAX_CELLS = 2**18  # for each class, in any one table that is stored or that inference builds


class Family:
    """A node's table. Only labels that have the node and all of its parents count in it."""

    def __init__(self, node: str, parents: Iterable[str]) -> None:
        self.node = node
        self.has_class = CLASS_NODE in (node, *parents)
        self.parents = tuple(sorted(set(parents) - {CLASS_NODE}))
        self.members = self.parents if node == CLASS_NODE else (*self.parents, node)

    def keys(self, values: Sequence[str]) -> tuple[str, str]:
        """Where the members' values are counted, and where the parents' alone are."""
        return join([self.node, *values]), join([self.node, *values[: len(self.parents)]])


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

    def read(self, message: Message) -> Row:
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
        log_joint = np.zeros((len(evidence), self.classes))
        for family in self._families.values():
            if family.has_class:
                whole = [at for at, known in enumerate(evidence) if _has_all(known, family)]
                if whole:
                    cells = [[evidence[at][node] for node in family.members] for at in whole]
                    log_joint[whole] += self._log_table(family, cells)
        for at, known in enumerate(evidence):
            if len(known) < len(self._order):
                log_joint[at] += self._log_incomplete(known)
        return log_joint[place_of_row]

    def _log_incomplete(self, known: Known) -> Floats:
        """The product of the tables that lack a value, summed over what is missing."""
        # Any node but an ancestor of the class or of the evidence sums to one.
        needed = [CLASS_NODE, *sorted(known)]
        for node in needed:
            needed += [parent for parent in self._families[node].parents if parent not in needed]
        factors = []
        for family in map(self._families.__getitem__, needed):
            if not _has_all(known, family):
                choices = {node: self._choices(node, known) for node in family.members}
                missing = tuple(node for node in family.members if node not in known)
                table = self._log_table(family, list(product(*choices.values())))
                shape = [len(choices[node]) for node in missing]
                factors.append(Factor(missing, table.reshape(*shape, -1)))
        return sum_out(factors, self._order)

    def _choices(self, node: str, known: Known) -> list[str]:
        return [known[node]] if node in known else sorted(self.values.of(node)) or [""]

    def _log_table(self, family: Family, cells: Sequence[Sequence[str]]) -> Floats:
        """log P(node | parents): (cells, classes), or (cells, 1) where the class has no part."""
        counts = self._counts.get(chain.from_iterable(map(family.keys, cells)))
        if not family.has_class:
            counts = counts.sum(axis=1, keepdims=True)
        own, totals = counts[::2], counts[1::2]
        if family.node == CLASS_NODE:
            return log_share(own, totals.sum(axis=1, keepdims=True), self.classes, self.smoothing)
        return log_share(own, totals, len(self.values.of(family.node)) or 1, self.smoothing)

    def _max_values(self, name: str) -> int:
        return self._limits[name]

    def _count(self, rows: Sequence[Row], labels: Ints, sign: int) -> None:
        super()._count(rows, labels, sign)
        keys = [self._keys({name_of(key): key for key in categories(row)}) for row in rows]
        self._counts.add(list(chain.from_iterable(keys)), labels.repeat(lengths_of(keys)), sign)

    def _keys(self, known: Known) -> set[str]:
        return {
            key
            for family in self._families.values()
            if _has_all(known, family)
            for key in family.keys([known[node] for node in family.members])
        }


def _has_all(known: Known, family: Family) -> bool:
    return all(map(known.__contains__, family.members))


def _spell(number: float) -> str:
    """1 and 1.0 are one value."""
    return str(int(number) if number == int(number) else number)
