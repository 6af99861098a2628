"""python -m benchmarks.label_order CORPORA: what bad orders of labels cost, through a worker."""

import logging
import tempfile
from pathlib import Path

import click

from tests.support.label_orders import ORDERS, measure
from tests.support.servers import RedisServer
from tests.support.site import Site
from tests.support.traffic import read_corpus


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--corpus", default="sms_zh")
def main(corpora: Path, corpus: str) -> None:
    logging.disable(logging.WARNING)
    rows = read_corpus(corpora, corpus)
    print("| Order | Error | Clean messages blocked |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as server:
        for order in ORDERS:
            with Site(server.client, server.url, Path(folder)) as site:
                error, blocked = measure(site, rows, order)
            print(
                f"| {order.__name__.replace('_', ' ').capitalize()} | {error:.2%} | {blocked:.2%} |"
            )


main()
