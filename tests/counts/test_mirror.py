"""However far behind it is, a mirror comes to hold exactly the stored counts."""

import random

import pytest

from streamnb.counts import pages
from streamnb.counts.mirror import Mirror
from streamnb.labels.learner import Learner, StepResult
from streamnb.labels.refit import open_namespace, refit
from streamnb.models.base import PAGES
from streamnb.models.classifier import Classifier
from tests.support.traffic import make_rows


def counts_of(classifier):
    return [classifier.page(page) for page in range(PAGES)]


def learn(site, mirror, rows):
    site.add("labels", *rows)
    while Learner(mirror).step() is not StepResult.IDLE:
        pass


@pytest.mark.parametrize("kind", ["adaptive", "multinomial"])
def test_followers_equal_the_leader_through_sweeps_and_refits(site, monkeypatch, kind):
    monkeypatch.setattr(pages, "_MIN_PAGE_BYTES", 1)
    site.configure(f'[model]\nkind = "{kind}"\nstarter = false')
    db, rng, folds = site.database(), random.Random(0), set()
    open_namespace(leader := Mirror(db, db.settings.model))
    follower = Mirror(db, db.settings.model)
    for turn in range(24):
        learn(site, leader, make_rows(rng.randint(1, 40), seed=turn))
        folds.add(leader.head.sweep.folded_to)
        stored = sorted(map(int, site.client.hkeys(site.key("changes"))))
        assert stored == [*range(leader.head.sweep.folded_to + 1, leader.head.version + 1)]
        if turn == 12:
            refit(leader)
        if rng.random() < 0.3:
            follower.sync()
            at_once = Classifier(leader.wanted)
            assert pages.load_at_once(db, at_once, leader.head) == leader.head
            assert counts_of(follower.classifier) == counts_of(leader.classifier)
            assert counts_of(at_once) == counts_of(leader.classifier)
    assert len(folds) > 3


def test_the_first_labels_after_a_refit_rewrite_no_page(site):
    db = site.database()
    open_namespace(mirror := Mirror(db, db.settings.model))
    learn(site, mirror, make_rows(10))
    assert (mirror.head.sweep.next_page, sum(mirror.head.labels.values())) == (0, 10)
