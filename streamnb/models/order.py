"""The order in which a set of labels is best learned."""

import numpy as np

from streamnb.models.base import Ints


def interleave(labels: Ints) -> Ints:
    """Positions that spread each class evenly, keeping its own rows in order."""
    progress = np.empty(len(labels))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        progress[rows] = (np.arange(len(rows)) + 0.5) / len(rows)
    return np.lexsort((labels, progress))
