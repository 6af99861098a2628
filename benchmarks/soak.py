"""python -m benchmarks.soak CORPORA: memory over five million messages, with default settings."""

from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.common import FOLDER, print_table
from benchmarks.harness import trained_site
from benchmarks.speed.workloads import Workload
from streamnb.storage.status import read_stream_status

ROUND = 50_000
MESSAGES_PER_LABEL = 1000


def soak(posts: Workload, messages: int) -> Iterator[list[str]]:
    with trained_site(posts.known) as (site, worker):
        for sent in range(ROUND, messages + 1, ROUND):
            rows = posts.traffic(ROUND, f"{sent}-")
            site.send("messages", rows)
            labels = [
                {"id": rows[at]["id"], "label": posts.unseen[at % len(posts.unseen)]["label"]}
                for at in range(sent // ROUND, ROUND, MESSAGES_PER_LABEL)
            ]
            site.send("labels", labels)
            if sent % (10 * ROUND) == 0:
                figures = sent, read_stream_status(site.db).stored_labels, site.redis_megabytes()
                yield [f"{figure:,.0f}" for figure in (*figures, worker.peak_megabytes())]


@click.command()
@click.argument("corpora", type=FOLDER)
@click.option("--messages", default=5_000_000)
def main(corpora: Path, messages: int) -> None:
    posts = Workload.of(corpora, "sms_en", "sms_zh").as_posts()
    print_table(["Messages", "Labels", "Redis, MB", "Worker's peak, MB"], soak(posts, messages))


if __name__ == "__main__":
    main()
