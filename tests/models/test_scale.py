"""The correction that a refit makes to the model's log odds."""

import numpy as np
import pytest

from streamnb.events import Message
from streamnb.models.scale import KNOTS, Gauge, Scale, log_odds
from streamnb.text.batch import Batch
from streamnb.text.scripts import scripts


@pytest.mark.parametrize("freshness", [0, 0.4, 1])
def test_log_odds_follow_the_curve_and_the_other_classes_keep_their_proportions(freshness):
    rng = np.random.default_rng(0)
    scale, shifts = Scale(), rng.normal(size=len(KNOTS))
    scale.set([Gauge(KNOTS + shifts, 0, 0)], traffic=0)
    batch = Batch([Message("ok"), Message("one gauge serves every script"), Message("你好")] * 200)
    before = np.exp(rng.uniform(-50, 50, (600, 3)))
    before /= before.sum(axis=1, keepdims=True)
    scale.apply(batch, probs := before.copy(), np.zeros(600), freshness)
    expected = np.interp(log_odds(before), KNOTS, shifts)
    expected = pytest.approx(np.minimum(expected, freshness * expected), abs=1e-4)
    assert log_odds(probs) - log_odds(before) == expected
    assert scale.correction(log_odds(before), scripts(batch.folded), freshness) == expected
    assert probs[:, 1] / probs[:, 2] == pytest.approx(before[:, 1] / before[:, 2])
    assert probs.sum(axis=1) == pytest.approx(1)
