# /// script
# requires-python = "==3.14.*"
# dependencies = ["vowpalwabbit>=9.11"]
# ///
"""Vowpal Wabbit in a process of its own, since it has no wheel for Python 3.15.

    python3.14 -m venv ../vowpal && ../vowpal/bin/pip install vowpalwabbit

Then give the benchmarks `--vowpal ../vowpal/bin/python`. That Python runs this file, which
therefore imports nothing of the project's.
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    logits: list[float]  # of each learned line, from before it was learned
    predicting_seconds: float


def run(python: Path, options: str, learned: Sequence[str], predicted: Sequence[str] = ()) -> Run:
    """Have another Python learn some lines, then predict others."""
    job = json.dumps([options, learned, predicted])
    return Run(*json.loads(subprocess.check_output([python, "-I", __file__], input=job, text=True)))


def _run_here(options: str, learned: Sequence[str], predicted: Sequence[str]) -> Run:
    from vowpalwabbit import Workspace

    model, logits = Workspace(f"--quiet --loss_function logistic -b 22 {options}"), []
    for line in learned:
        example = model.parse(line)
        model.learn(example)  # which first predicts, with the weights as they were
        logits.append(example.get_simplelabel_prediction())
        model.finish_example(example)
    began = time.perf_counter()
    for line in predicted:
        model.predict(line)
    return Run(logits, time.perf_counter() - began)


if __name__ == "__main__":
    json.dump(_run_here(*json.load(sys.stdin)), sys.stdout)
