"""streamnb run"""

import gc
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import click

from streamnb.cli.common import opened_database, with_sources
lazy from streamnb.config.sources import Sources
lazy from streamnb.engine.rehearsal import rehearse
lazy from streamnb.logs import log_as_json, report
lazy from streamnb.storage.private import revive_private_server
lazy from streamnb.web.server import serving
lazy from streamnb.worker.loop import Worker


@click.command()
@click.option(
    "--http",
    metavar="HOST:PORT",
    help="Where to serve metrics, the API and the review page.  [default: 127.0.0.1:9464]",
)
@with_sources
def run(sources: Sources) -> None:
    """Answer messages and learn from labels, until stopped."""
    redis = sources.settings.redis
    log_as_json()
    # While a refit is in mid-step, a verdict waits this long for the GIL, dozens of times.
    sys.setswitchinterval(0.0001)
    with opened_database(sources, for_worker=True) as db:
        worker = Worker(db, sources)
        _when_told_to_stop(worker.stopping.set)
        with serving(worker) as address:
            report("listening", address=address)
            if _rehearse_unless_stopped(worker):
                gc.collect()
                gc.freeze()  # or a full collection would stop verdicts to walk numba's objects
                worker.run(None if redis.url else partial(revive_private_server, redis.data_dir))
    report("stopped")


def _rehearse_unless_stopped(worker: Worker) -> bool:
    """A first start may compile for longer than a service manager waits for it to stop."""

    def interrupt() -> None:
        _when_told_to_stop(worker.stopping.set)
        worker.stopping.set()
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        _when_told_to_stop(interrupt)
        if not worker.stopping.is_set():
            rehearse(worker.settings.model)
        _when_told_to_stop(worker.stopping.set)
    return not worker.stopping.is_set()


def _when_told_to_stop(react: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: react())
