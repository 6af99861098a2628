"""`evaluate --daily-labels` tells the truth about a real worker."""

import numpy as np
import pytest

from streamnb.evaluation import site as loop
from streamnb.events import ACTIONS, Example, Message
from streamnb.review.offering import hand_out
from tests.support.engines import natural, scores

CONFIG = '[review]\naudit_share = 1e-9\n[[rules]]\naction = "review"\nwords = ["tomorrow"]\n'
DAY_SIZE = 40  # too few for the traffic alone to call for a refit, at a moment of its own


def test_the_loop_and_a_worker_issue_the_same_actions(site, monkeypatch):
    monkeypatch.setattr(loop, "COMPLAINTS", {})
    ham, spam = natural("ham", "sample.jsonl"), natural("spam", "sample.jsonl")
    site.configure(CONFIG)
    judge = site.start_worker().worker.judge
    offline, truth, reasons = loop.Site(site.sources().settings, daily_labels=10), {}, set()
    labelled = [Example(Message("a text that a moderator has rejected before"), "spam")]
    offline.engine.learn(labelled)
    offline.engine.settle()
    site.teach([{"text": labelled[0].message.text, "label": "spam"}])
    for day in range(6):
        traffic = ham[day::6][: DAY_SIZE // 2] + spam[day::6][: DAY_SIZE // 2 - 1] + labelled
        rows = {f"{day}-{number}": example for number, example in enumerate(traffic)}
        truth |= {i: example.label for i, example in rows.items()}
        counts = np.zeros((2, len(ACTIONS)), int)
        for verdict in site.send(*({"id": i, "text": e.message.text} for i, e in rows.items())):
            counts[int(truth[verdict["id"]] == "spam"), ACTIONS.index(verdict["action"])] += 1
            reasons.add((verdict["reason"], verdict["action"]))
        ids = [row.variants[0].items[0].id for row in hand_out(judge, "desk", "review", ())]
        site.teach([{"id": i, "label": truth[i]} for i in ids])
        assert counts.tolist() == offline.live(traffic).counts.tolist()
    assert reasons > {
        ("warmup", "review"),
        ("model", "block"),
        ("copy", "block"),
        ("rule", "review"),
    }
    verdicts = site.send(*({"text": each.message.text} for each in ham[-20:]))
    expected = scores(offline.engine, ham[-20:])
    assert [float(each["score"]) for each in verdicts] == pytest.approx(expected, abs=1e-4)
