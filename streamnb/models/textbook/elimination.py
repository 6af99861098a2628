"""Variable elimination: summing a product of tables over some of its nodes, in log space."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from streamnb.jit import kernel
from streamnb.models.base import Floats

_LOWEST = -1e300  # finite, so that it can be taken from the log of zero


class Factor(NamedTuple):
    nodes: tuple[str, ...]
    logs: Floats  # an axis for each node, then one that is never summed over


def plan(scopes: Iterable[Sequence[str]]) -> list[tuple[str, set[str]]]:
    """An order that keeps the tables small, with the nodes in the table that each step builds.

    When some nodes are known and skipped, the same order builds tables that are no larger.
    """
    neighbours: dict[str, set[str]] = {}  # each node is among its own
    for scope in scopes:
        for node in scope:
            neighbours.setdefault(node, set()).update(scope)
    steps = []
    while neighbours:
        node = min(neighbours, key=lambda name: (len(neighbours[name]), name))
        joined = neighbours.pop(node)
        steps.append((node, joined))
        for other in joined - {node}:
            neighbours[other] = (neighbours[other] | joined) - {node}
    return steps


def sum_out(factors: list[Factor], order: Sequence[str]) -> Floats:
    """The log of the factors' product, summed over all of their nodes."""
    for node in order:
        if touching := [factor for factor in factors if node in factor.nodes]:
            others = sorted({other for factor in touching for other in factor.nodes} - {node})
            joined = reduce(np.add, (_align(factor, [node, *others]) for factor in touching))
            factors = [factor for factor in factors if node not in factor.nodes]
            sums = _log_sums(joined.ravel().reshape(len(joined), -1))
            factors.append(Factor(tuple(others), sums.reshape(joined.shape[1:])))
    return sum((factor.logs for factor in factors), np.zeros(1))


def _align(factor: Factor, nodes: list[str]) -> Floats:
    """The factor's table with an axis for each of `nodes`, of length one where it has none."""
    axes = [factor.nodes.index(node) for node in nodes if node in factor.nodes]
    index = tuple(slice(None) if node in factor.nodes else None for node in nodes)
    return factor.logs.transpose(*axes, -1)[index]


@kernel
def _log_sums(logs: Floats) -> Floats:
    """For each column. On large tables, several times as fast as `np.logaddexp.reduce`."""
    rows, columns = logs.shape
    sums = np.empty(columns)
    for column in range(columns):
        largest, total = _LOWEST, 0.0
        for row in range(rows):
            largest = max(largest, logs[row, column])
        for row in range(rows):
            total += np.exp(logs[row, column] - largest)
        sums[column] = largest + np.log(total)
    return sums
