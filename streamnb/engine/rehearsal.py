"""Loading or compiling the kernels before they are needed, which can outlast a lease or a claim."""

from functools import cache

import numpy as np

from streamnb.config.behaviour import BehaviourSettings
from streamnb.config.model import ModelSettings
from streamnb.engine.floods import Floods
from streamnb.engine.sightings import WIDTH, sight
from streamnb.events import Attrs, Example, Message
from streamnb.jit.sharing import load, load_or_leave_to_a_helper
from streamnb.models.adaptive.attribute_codes import encode
from streamnb.models.adaptive.attribute_scores import AttributeScores
from streamnb.models.adaptive.blend import Blend, probabilities
from streamnb.models.adaptive.calibration import Calibration
from streamnb.models.adaptive.tallies import Tallies
from streamnb.models.classifier import Classifier
from streamnb.models.scale import Scale
from streamnb.models.tables.hashed import HashedCounts
from streamnb.text.batch import Batch
from streamnb.text.features import extract
from streamnb.text.fold import GLYPH, Folded
from streamnb.text.scripts import scripts

_TEXT = "streamnb is starting up, 请稍候"


@cache
def rehearse(settings: ModelSettings) -> None:
    attrs: Attrs | None = {"n": 1}
    if settings.kind != "adaptive":
        load([_read_a_text, _observe_floods, _use_tables])
        _find_own_words()
    else:
        load(PARTS)
        if not load_or_leave_to_a_helper(_do_rare_things):
            attrs = None
    _learn_and_judge(settings, attrs)


def _learn_and_judge(settings: ModelSettings, attrs: Attrs | None) -> None:
    scratch = Classifier(settings)
    examples = [Example(Message(_TEXT, attrs), settings.classes[1])]
    scratch.track_changes()
    contributions = scratch.learn(examples)
    batch = scratch.read([examples[0].message])
    scratch.assess(batch)
    scratch.copies.match(batch)
    scratch.apply(scratch.take_changes())
    scratch.page(0)
    scratch.add(examples, contributions, -1)


def _read_a_text() -> None:
    sight(Batch([Message(_TEXT)]), np.zeros(1), np.zeros(1, np.uint64), np.zeros(1, np.int64), b"")


def _blank() -> Folded:
    return Folded(np.zeros(0, GLYPH), np.zeros(2, np.int64), np.zeros(1, np.int64))


def _tally_features() -> None:
    tallies, labels = Tallies(2), np.zeros(1, np.int64)
    for _, features in extract(_blank(), tallies.bits, 1):
        tallies.add(features, labels, tallies.read(features, labels).errors, -1)


def _observe_floods() -> None:
    Floods(BehaviourSettings()).observe(np.zeros((0, WIDTH), np.uint32))


def _blend() -> None:
    blend, inputs = Blend(2, [0], [1]), np.zeros((1, 1, 1))
    blend.add(blend.learn(inputs, [0]), -1)
    probabilities(blend.logits(inputs))


def _calibrate() -> None:
    Calibration().test_then_learn(np.zeros((1, 1)), np.zeros(1, np.int64))


def _use_tables() -> None:
    counts, keys = HashedCounts(), np.ones(1, np.uint64)
    counts.add(keys, counts.get(keys))
    Scale().correction(np.zeros(1), scripts(_blank()), 1.0)


def _find_own_words() -> None:
    Batch([Message(_TEXT)]).own_words(np.zeros(1, np.int64))


def _do_rare_things() -> None:
    """Few first verdicts need these. One that does waits a second or two, far less than a lease."""
    _find_own_words()
    AttributeScores(2).predict(encode([{"n": 1}]))


# They have no kernel in common. The longest come first, so that the processes finish together.
PARTS = (_read_a_text, _tally_features, _observe_floods, _blend, _calibrate, _use_tables)
