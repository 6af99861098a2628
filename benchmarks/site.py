"""A site's first 20 days with ten labels a day, as the table of docs/quality.md.

python -m benchmarks.site CORPORA [NAME...] [--start START] [--worker patient|hurried]

CORPORA is a folder of JSON Lines files with `text` and `label` (ham or spam).
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.request import Request, urlopen

import click
import numpy as np

from benchmarks.common import FOLDER, print_table, read_corpus
from streamnb.config.settings import RedisSettings, Settings
from streamnb.engine.estimates import FIGURES
from streamnb.evaluation.days import SiteReport, build_site_report, cut_into_days
from streamnb.evaluation.site import CHUNK, COMPLAINTS, Day, Site
from streamnb.events import ACTIONS, Example
from streamnb.web.server import serving
from streamnb.worker.sandbox import opened_sandbox

CORPORA = ("sms_en", "sms_zh", "mail_en")
SPAM_SHARES = {"empty": 0.03, "log": 0.03, "heavy": 0.6}
SEEDS, DAYS, DAILY_LABELS = 2, 20, 10
MOST_CLEAN, MOST_SPAM = 6000, 3000
LOGGED_CLEAN, LOGGED_SPAM = 60, 500
SHARES = ("spam_allowed", "spam_blocked", "clean_held", "clean_blocked")


def arrange(
    corpus: Sequence[Example], start: str, seed: int
) -> tuple[list[Example], list[list[Example]]]:
    """The moderation log, if the start has one, and each day's traffic."""
    order = np.random.default_rng(seed).permutation(len(corpus))
    clean, spam = ([corpus[i] for i in order if corpus[i].label == c] for c in ("ham", "spam"))
    pool = clean[LOGGED_CLEAN:][:MOST_CLEAN] + spam[:MOST_SPAM]
    is_spam = np.array([example.label == "spam" for example in pool], np.int64)
    rows = cut_into_days(is_spam, DAYS, SPAM_SHARES[start], seed=seed)
    days = [[pool[row] for row in day] for day in rows]
    sent = {id(example) for day in days for example in day}
    log = clean[:LOGGED_CLEAN] + [each for each in spam if id(each) not in sent][:LOGGED_SPAM]
    return log if start == "log" else [], days


def run(corpus: Sequence[Example], start: str, seed: int) -> SiteReport:
    log, days = arrange(corpus, start, seed)
    site = Site(Settings(), DAILY_LABELS, log, seed)
    return build_site_report(Settings(), [site.live(day) for day in days])


def run_on_worker(corpus: Sequence[Example], start: str, seed: int, *, waits: bool) -> SiteReport:
    """The same days through Redis and HTTP. Unless it `waits`, they do not stop for refits."""
    log, days = arrange(corpus, start, seed)
    random, classes, lived = np.random.default_rng(seed), Settings().model.classes, []
    truth = {example.message.id: example.label for day in days for example in day}
    with opened_sandbox(RedisSettings()) as sandbox, serving(sandbox.worker) as address:

        def call(name: str, **body: object) -> Any:
            headers = {"Content-Type": "application/json"}
            request = Request(f"{address}/v1/review/{name}", json.dumps(body).encode(), headers)
            with urlopen(request) as response:
                return json.load(response)

        if log:
            sandbox.send_labels([{"text": each.message.text, "label": each.label} for each in log])
            sandbox.wait_for_refit()
        for day in days:
            counts, complaints = np.zeros((len(classes), len(ACTIONS)), np.int64), []
            for first in range(0, len(day), CHUNK):
                sent = [{"id": e.message.id, "text": e.message.text} for e in day[first:][:CHUNK]]
                for verdict in sandbox.send_messages(sent):
                    label, action = truth[verdict["id"]], ACTIONS.index(verdict["action"])
                    counts[classes.index(label), action] += 1
                    if random.random() < COMPLAINTS.get((label == "spam", action), 0):
                        complaints.append({"id": verdict["id"], "label": label})
            if complaints:
                sandbox.send_labels(complaints)
            texts = [variant for row in call("next")["rows"] for variant in row["variants"]]
            for text in texts[:DAILY_LABELS]:
                call("label", items=text["items"], label=truth[text["items"][0]["id"]])
            if waits:
                sandbox.wait_for_refit()
            lived.append(Day(counts, len(complaints) + DAILY_LABELS, dict.fromkeys(FIGURES)))
    return build_site_report(Settings(), lived)


RUNS = {
    "no": run,
    "patient": partial(run_on_worker, waits=True),
    "hurried": partial(run_on_worker, waits=False),
}


def covered(report: SiteReport) -> list[bool]:
    """Whether each interval of the last day held the truth."""
    total = report.total
    intervals = {name: total.estimate[name] for name in FIGURES}
    return [each[0] <= getattr(total, name) <= each[2] for name, each in intervals.items() if each]


def cells(reports: Sequence[SiteReport]) -> list[str]:
    return [
        f"{fmean(report.total.loss for report in reports):.0f}",
        f"{fmean(report.second_half.loss for report in reports):.0f}",
        *(f"{100 * fmean(getattr(r.total, share) for r in reports):.2f}" for share in SHARES),
    ]


@click.command()
@click.argument("corpora", type=FOLDER)
@click.argument("names", nargs=-1)
@click.option("--start", "starts", multiple=True, type=click.Choice(list(SPAM_SHARES)))
@click.option("--worker", type=click.Choice(list(RUNS)), default="no", help="Use a real worker.")
def main(corpora: Path, names: tuple[str, ...], starts: tuple[str, ...], worker: str) -> None:
    coverage = []

    def rows() -> Iterator[list[str]]:
        for name in names or CORPORA:
            corpus, _ = read_corpus(corpora / f"{name}.jsonl", merge=True)
            for start in starts or SPAM_SHARES:
                reports = [RUNS[worker](corpus, start, seed) for seed in range(SEEDS)]
                coverage.extend(*covered(report) for report in reports)
                yield [name, start, *cells(reports)]

    shares = [f"{share.replace('_', ' ').capitalize()} %" for share in SHARES]
    print_table(["Corpus", "Start", "Loss", "Last ten days", *shares], rows())
    if coverage:
        print(f"{sum(coverage)} of {len(coverage)} intervals held the truth on the last day.")


if __name__ == "__main__":
    main()
