"""python -m benchmarks.faults: the tests' fault suite, with more seeds and the faults in a row."""

import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from tests.support import faults

Fault = Callable[[faults.Trial], None]


def endure(trial: faults.Trial, sequence: Sequence[Fault], seed: int) -> None:
    for fault in sequence:
        fault(trial)
        trial.check()
        print(f"seed {seed}: {fault.__name__}: nothing lost or repeated", flush=True)


@click.command()
@click.option("--seeds", default=10)
@click.option("--first-seed", default=100)
def main(seeds: int, first_seed: int) -> None:
    for seed in range(first_seed, first_seed + seeds):
        sequence = random.Random(seed).sample(
            faults.STANDALONE_FAULTS, len(faults.STANDALONE_FAULTS)
        )
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            with faults.standalone_trial(folder / "standalone", seed) as trial:
                endure(trial, sequence, seed)
            with faults.sentinel_trial(folder / "sentinel", seed) as trial:
                endure(trial, [faults.fail_over, faults.kill_workers], seed)
            with faults.cluster_trial(folder / "cluster", seed) as trial:
                trial.servers.add_replica(trial.db.key["state"])
                endure(trial, [faults.fail_over, faults.migrate_the_slot], seed)


main()
