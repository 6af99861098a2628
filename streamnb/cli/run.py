"""streamnb run"""

import gc
import signal
import sys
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
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: worker.stopping.set())
        with serving(worker) as address:
            report("listening", address=address)
            rehearse(sources.settings.model)
            gc.collect()
            gc.freeze()  # or a full collection would stop verdicts to walk all of numba's objects
            worker.run(None if redis.url else partial(revive_private_server, redis.data_dir))
    report("stopped")
