"""Classic exercises with known answers."""

import numpy as np
import pytest
from pytest import approx

from streamnb.config.settings import DecisionSettings, LossTable
from streamnb.engine.policy import Policy
from streamnb.events import Message
from streamnb.text.batch import Batch
from tests.support.kinds import load, predict, trained

POSTS = [
    "my dog has flea problems help please",
    "my dalmation is so cute I love him",
    "mr licks ate my steak how to stop him",
    "maybe not take him to dog park stupid",
    "stop posting stupid worthless garbage",
    "quit buying worthless dog food stupid",
]
ABUSIVE = [0, 0, 0, 1, 1, 1]

LI_HANG = [
    {"x1": x1, "x2": x2} for x1, x2 in zip("111112222233333", "SMMSSSMMLLLMMLL", strict=True)
]
LI_HANG_LABELS = [int(y) for y in "001100011111110"]


def joint(model, message):
    return np.exp(model.log_joint([model.read(message)]))[0]


def test_harringtons_word_frequencies():
    model = trained("multinomial", POSTS, ABUSIVE, smoothing=0)
    assert len(model.vocabulary) == 32
    assert joint(model, Message("stupid"))[1] == approx(1 / 2 * 3 / 19)
    assert joint(model, Message("him"))[0] == approx(1 / 2 * 2 / 24)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_harringtons_abuse_filter(kind):
    probs = predict(trained(kind, POSTS, ABUSIVE), ["love my dalmation", "stupid garbage"])
    assert probs.argmax(axis=1).tolist() == [0, 1]


def test_sentiment():
    model = trained("multinomial", ["糟糕", "好 差劲", "优秀", "很 好"], [0, 0, 1, 1])
    assert predict(model, ["好 优秀"])[0, 1] == approx(2 / 3)


@pytest.mark.parametrize(
    ("smoothing", "joints", "negative"),
    [(0, [1 / 15, 1 / 45], 3 / 4), (1, [28 / 459, 5 / 153], 28 / 43)],
)
@pytest.mark.parametrize("kind", ["categorical", "network"])
def test_li_hangs_two_attributes(kind, smoothing, joints, negative):
    naive = {"x1": ("class",), "x2": ("class",)}
    model = trained(kind, LI_HANG, LI_HANG_LABELS, smoothing=smoothing, network=naive)
    query = {"x1": "2", "x2": "S"}
    assert joint(model, Message(attrs=query)) == approx(joints)
    assert predict(model, [query])[0, 0] == approx(negative)


def test_a_sneezing_builder_has_a_cold():
    cold, allergy, concussion = range(3)
    symptoms = ["sneeze", "sneeze", "headache", "headache", "sneeze", "headache"]
    jobs = ["nurse", "farmer", "builder", "builder", "teacher", "teacher"]
    patients = [{"symptom": s, "job": job} for s, job in zip(symptoms, jobs, strict=True)]
    illnesses = [cold, allergy, concussion, cold, cold, concussion]
    model = trained("categorical", patients, illnesses, smoothing=0)
    query = {"symptom": "sneeze", "job": "builder"}
    assert joint(model, Message(attrs=query)) == approx([1 / 9, 0, 0])
    assert predict(model, [query])[0].tolist() == [1, 0, 0]


def test_two_bowls_of_sweets():
    sweets = [{"fruit": taken < fruit} for fruit in (30, 20) for taken in range(40)]
    model = trained("categorical", sweets, [0] * 40 + [1] * 40, smoothing=0)
    assert predict(model, [{"fruit": True}])[0, 0] == approx(0.6)


def test_two_heads_give_odds_of_nine_to_one():
    tosses = ["heads tails tails tails", "heads heads heads tails"]
    model = trained("multinomial", tosses, [0, 1], smoothing=0)
    assert predict(model, ["heads heads"])[0] == approx([0.1, 0.9])
    (evidence,) = model.explain(Batch([Message("Heads heads")]))[0]
    assert (evidence.text, evidence.odds, evidence.span) == ("Heads", approx(9), (0, 5))


def test_minimum_risk():
    probs = np.random.default_rng(0).dirichlet([1, 1, 1], 200)
    losses = {"allow": (0, 4, 9), "review": (2, 2, 1), "block": (7, 0, 1)}
    risks = [[np.dot(loss, row) for loss in losses.values()] for row in probs]
    policy = Policy(DecisionSettings(loss=LossTable(**losses)), "abc")
    assert policy.choose(probs).tolist() == np.argmin(risks, axis=1).tolist()
    zero_one = LossTable(allow=(0, 1, 1), review=(1, 0, 1), block=(1, 1, 0))
    policy = Policy(DecisionSettings(loss=zero_one), "abc")
    assert policy.choose(probs).tolist() == probs.argmax(axis=1).tolist()


@pytest.mark.parametrize("kind", ["categorical", "spode", "aode", "tan"])
def test_the_first_watermelon_is_good(corpora, kind):
    melons, good = load(corpora / "tables/watermelon.jsonl", "attrs")
    assert predict(trained(kind, melons, good), melons[:1]).argmax() == good[0] == 1


def test_watermelon_counts(corpora):
    """Of 8 good melons 3 are green and 6 sound dull; of 9 bad ones, 3 and 4."""
    melons, good = load(corpora / "tables/watermelon.jsonl", "attrs")
    model = trained("categorical", melons, good)
    assert joint(model, Message(attrs={"色泽": "青绿"})) == approx(
        [10 / 19 * 4 / 12, 9 / 19 * 4 / 11]
    )
    model = trained("spode", melons, good, parent="敲声")
    assert joint(model, Message(attrs={"敲声": "浊响"})) == approx([5 / 23, 7 / 23])
