"""Detection quality beside River, bogofilter and Vowpal Wabbit, as the tables of docs/quality.md.

python -m benchmarks.quality CORPORA (--vowpal PYTHON | --alone) [--only NAME] [--peer-cache FILE]
"""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import click
import numpy as np

from benchmarks import peers
from benchmarks.common import FOLDER, UNSCORED, print_table, read_corpus, vowpal_option
from streamnb.config.model import ModelSettings
from streamnb.config.settings import Settings
from streamnb.evaluation.outcomes import score_then_learn
from streamnb.evaluation.report import Report, build_report
from streamnb.evaluation.scores import auc
from streamnb.events import Example
from streamnb.models.base import Floats

RIVER, BOGOFILTER, VOWPAL = PEERS = ("River MultinomialNB", "bogofilter", "Vowpal Wabbit")


class Cell(NamedTuple):
    """Shares; lower is better."""

    ranking_error: float  # 1 - AUC
    error: float

    def __str__(self) -> str:
        return f"{100 * self.ranking_error:.3f} / {100 * self.error:.2f}"


type Cells = dict[str, Cell]  # by peer


def run_streamnb(examples: Sequence[Example], classes: tuple[str, ...]) -> Report:
    settings = ModelSettings(classes=classes)
    outcomes = score_then_learn(examples, Settings(model=settings)).after(UNSCORED)
    return build_report(settings.kind, outcomes)


def run_peers(examples: Sequence[Example], classes: tuple[str, ...], vowpal_python: Path) -> Cells:
    texts = [example.message.text for example in examples]
    labels = [classes.index(example.label) for example in examples]
    truth = np.array(labels[UNSCORED:])

    def measure(scores: Floats, cutoff: float = 0.5) -> Cell:
        scores, is_spam = scores[UNSCORED:], truth > 0
        return Cell(1 - (auc(is_spam, scores) or 0), float(np.mean((scores > cutoff) != is_spam)))

    probs = peers.river(texts, labels, len(classes))
    river_error = float(np.mean(probs[UNSCORED:].argmax(axis=1) != truth))
    cells = {RIVER: measure(probs[:, 1:].sum(axis=1))._replace(error=river_error)}
    if len(classes) == 2:
        cells[BOGOFILTER] = measure(peers.bogofilter(texts, labels), peers.BOGOFILTER_NEUTRAL)
        tried = [measure(scores) for scores in peers.vowpal_wabbit(vowpal_python, texts, labels)]
        cells[VOWPAL] = Cell(*map(min, zip(*tried, strict=True)))
    return cells


def own_cell(report: Report) -> Cell:
    return Cell(1 - (report.auc or 0), 1 - (report.accuracy or 0))


def print_ranking_table(reports: dict[str, Report], others: dict[str, Cells]) -> None:
    names = PEERS if others else ()
    rows = [
        [corpus, *(others[corpus][peer] for peer in names), own_cell(report)]
        for corpus, report in reports.items()
    ]
    print("Cells are (1 - AUC) % / error %; lower is better.\n")
    print_table(["Corpus", *names, "streamnb"], rows)


def print_margin_table(reports: dict[str, Report], others: dict[str, Cells]) -> None:
    rivals = {peer: [peer] for peer in PEERS}
    rivals["The better Bayes filter on each corpus"] = [RIVER, BOGOFILTER]
    rows = []
    for name, group in rivals.items():
        ratios = {
            corpus: min(others[corpus][peer].ranking_error for peer in group)
            / own_cell(report).ranking_error
            for corpus, report in reports.items()
        }
        worst = min(ratios, key=ratios.__getitem__)
        rows.append(
            [name, f"{geometric_mean(ratios.values()):.2f}", f"{ratios[worst]:.2f} ({worst})"]
        )
    print_table(["Margin in 1 - AUC over", "Geometric mean", "Least"], rows)


def print_decision_table(reports: dict[str, Report]) -> None:
    rows = []
    for corpus, report in reports.items():
        default = report.thresholds[0]
        shares = (
            default.clean_blocked,
            default.spam_blocked,
            default.spam_missed,
            default.reviewed,
        )
        rows.append([corpus, f"{report.calibration_error:.3f}", *(f"{n:.2%}" for n in shares)])
    header = [
        "Corpus",
        "Calibration error",
        "Ham blocked",
        "Spam blocked",
        "Spam missed",
        "Reviewed",
    ]
    print("streamnb's calibration, and its actions at the default losses:\n")
    print_table(header, rows)


def print_accuracy_table(reports: dict[str, Report], others: dict[str, Cells]) -> None:
    names = [RIVER] if others else []
    rows = [
        [
            corpus,
            len(report.classes),
            *(f"{1 - others[corpus][peer].error:.1%}" for peer in names),
            f"{report.accuracy:.1%}",
        ]
        for corpus, report in reports.items()
    ]
    print("Accuracy with more than two classes:\n")
    print_table(["Corpus", "Classes", *names, "streamnb"], rows)


def print_tables(reports: dict[str, Report], others: dict[str, Cells]) -> None:
    binary = {corpus: report for corpus, report in reports.items() if len(report.classes) == 2}
    if binary:
        print_ranking_table(binary, others)
        if others:
            print_margin_table(binary, others)
        print_decision_table(binary)
    if rest := {corpus: report for corpus, report in reports.items() if corpus not in binary}:
        print_accuracy_table(rest, others)


@click.command()
@click.argument("corpora", type=FOLDER)
@vowpal_option
@click.option("--alone", is_flag=True, help="Run streamnb without the peers.")
@click.option("--only", multiple=True, metavar="NAME", help="Run just this corpus; repeatable.")
@click.option(
    "--peer-cache",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep the peers' figures in this file, and run them only where it has none.",
)
def main(
    corpora: Path,
    vowpal_python: Path | None,
    alone: bool,
    only: tuple[str, ...],
    peer_cache: Path | None,
) -> None:
    """Test, then train, on each NAME.jsonl in CORPORA, and print Markdown tables."""
    paths = [corpora / f"{name}.jsonl" for name in only] or sorted(corpora.glob("*.jsonl"))
    if not paths:
        raise click.UsageError(f"{corpora} has no .jsonl files")
    cached = json.loads(peer_cache.read_text()) if peer_cache and peer_cache.exists() else {}
    reports, others = {}, {}
    for path in paths:
        corpus = path.stem
        print(f"Running {corpus}", file=sys.stderr)
        examples, classes = read_corpus(path)
        reports[corpus] = run_streamnb(examples, classes)
        if alone:
            continue
        if corpus not in cached:
            if not (vowpal_python and shutil.which("bogofilter")):
                raise click.UsageError("install bogofilter and pass --vowpal, or pass --alone")
            cached[corpus] = run_peers(examples, classes, vowpal_python)
            if peer_cache:
                peer_cache.write_text(json.dumps(cached))
                print(f"Wrote the peers' figures to {peer_cache}", file=sys.stderr)
        others[corpus] = {peer: Cell(*cell) for peer, cell in cached[corpus].items()}
    print_tables(reports, others)


if __name__ == "__main__":
    main()
