"""Engines without Redis, and natural text for them: the starter's rows, used as a site's own."""

import json
import random
from importlib.resources import files

import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.config.settings import Settings
from streamnb.evaluation.offline import OfflineEngine
from streamnb.events import Example, Message

NO_STARTER = Settings(model=ModelSettings(starter=False))


def natural(label, name="starter.jsonl"):
    rows = map(json.loads, files("streamnb").joinpath(name).read_bytes().splitlines())
    examples = [Example(Message(row["text"]), label) for row in rows if row["label"] == label]
    return random.Random(0).sample(examples, len(examples))


def as_examples(rows, chance=None):
    return [Example(Message(row["text"]), row["label"], chance) for row in rows]


def messages_of(examples):
    return [example.message for example in examples]


def fitted(examples, traffic=(), settings=NO_STARTER):
    engine = OfflineEngine(settings)
    engine.learn(examples)
    messages = messages_of(traffic)
    engine.keep(messages, engine.judge(messages).families, 0, np.random.default_rng(0))
    engine.settle()
    return engine


def share(engine, examples, action):
    return np.mean(engine.judge(messages_of(examples)).actions == action)


def scores(engine, examples):
    return engine.judge(messages_of(examples)).scores.tolist()
