"""`streamnb evaluate`"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import click
lazy import msgspec
lazy from msgspec.json import encode
lazy from msgspec.structs import replace

from streamnb.cli.common import with_sources
from streamnb.cli.file_options import with_file_options
from streamnb.errors import InputError, StreamnbError
lazy from streamnb.config.model import ModelSettings
lazy from streamnb.config.settings import Settings
lazy from streamnb.config.sources import Sources
lazy from streamnb.evaluation.days import build_site_report, cut_into_days
lazy from streamnb.evaluation.outcomes import Outcomes, score_then_learn
lazy from streamnb.evaluation.plots import draw_curves
lazy from streamnb.evaluation.report import build_report
lazy from streamnb.evaluation.site import Site
lazy from streamnb.evaluation.tables import compare, describe, describe_site
lazy from streamnb.events import Example
lazy from streamnb.files.examples import Examples, read_examples
lazy from streamnb.files.options import FileOptions
lazy from streamnb.progress import progress

_DAYS = 20
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def _parse_rate(
    _context: click.Context, _option: click.Parameter, given: str | None
) -> float | None:
    if given is None:
        return None
    try:
        rate = float(given.removesuffix("%")) / (100 if given.endswith("%") else 1)
    except ValueError:
        rate = -1
    if not 0 < rate < 1:
        raise click.BadParameter("give a share between 0 and 1, such as 0.02 or 2%")
    return rate


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="KIND,...",
    help="Model kinds to compare.  [default: the configured one]",
)
@click.option(
    "--delay",
    type=click.IntRange(min=0),
    default=0,
    metavar="ROWS",
    help="Learn each label this many messages late.",
)
@click.option(
    "--skip",
    type=click.IntRange(min=0),
    default=0,
    metavar="ROWS",
    help="Learn the first rows, but leave them out of the figures.",
)
@click.option(
    "--spam-rate",
    callback=_parse_rate,
    metavar="SHARE",
    help="Share of spam in your traffic.  [default: the file's]",
)
@click.option(
    "--daily-labels",
    type=click.IntRange(min=0),
    metavar="N",
    help="Run the rows as a site's traffic, with N labels a day from the review queue.",
)
@click.option(
    "--days", type=click.IntRange(min=1), help=f"With --daily-labels.  [default: {_DAYS}]"
)
@click.option(
    "--train",
    "logs",
    multiple=True,
    type=click.Path(path_type=Path),
    help="With --daily-labels, a labelled file to learn before the first day.",
)
@click.option("--no-starter", is_flag=True, help="Leave out the bundled examples.")
@click.option("--keep-order", is_flag=True, help="Neither shuffle nor interleave the rows.")
@click.option("--scores", type=_OUTPUT, help="Write each row's probabilities, as JSON Lines.")
@click.option("--plot", type=_OUTPUT, help="Draw curves into a .png, .svg or .pdf file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each kind.")
@with_file_options
@with_sources
def evaluate(
    sources: Sources,
    files: tuple[Path, ...],
    kinds: tuple[str, ...],
    delay: int,
    skip: int,
    spam_rate: float | None,
    daily_labels: int | None,
    days: int | None,
    logs: tuple[Path, ...],
    no_starter: bool,
    keep_order: bool,
    scores: Path | None,
    plot: Path | None,
    as_json: bool,
    file_options: FileOptions,
) -> None:
    """Measure a model on labelled files, without Redis.

    From an empty model, each row is scored and then learned. With --daily-labels only a few
    are, as on a real site, and the figures are given day by day.
    """
    settings = sources.settings
    names = [name.strip() for group in kinds for name in group.split(",")] or [settings.model.kind]
    starter = settings.model.starter and not no_starter
    models = {name: _changed(settings.model, kind=name, starter=starter) for name in names}
    if daily_labels is None and (days or logs):
        raise InputError("--days and --train need --daily-labels")
    if daily_labels is not None and (delay or skip or scores or plot):
        raise InputError("--daily-labels does not go with --delay, --skip, --scores or --plot")
    if scores and len(models) > 1:
        raise InputError("--scores takes one --kind at a time")
    _check_outputs(files, scores, plot)
    classes = settings.model.classes if sources.names("model", "classes") else None
    outcomes = {}
    with read_examples(files, file_options, classes, merge=False) as examples:
        click.echo(examples.summary, err=True)
        if len(examples.classes) < 2:
            raise InputError("every row has the same class: there must be two or more")
        if skip >= len(examples):
            raise InputError(f"--skip {skip} leaves none of the {len(examples):,} rows")
        if classes is None and examples.classes[0] != settings.model.classes[0]:
            _notify(f"{examples.classes[0]} is taken as the clean class; `model.classes` sets it")
        models = {kind: _changed(model, classes=examples.classes) for kind, model in models.items()}
        if daily_labels is not None:
            traffic = _site_traffic(examples, days or _DAYS, spam_rate, shuffle=not keep_order)
            log = _read_log(logs, file_options, examples.classes)
            for model in models.values():
                _print_site(
                    replace(settings, model=model), daily_labels, log, traffic, as_json=as_json
                )
            return
        interleave = examples.sorted_by_class and not keep_order
        if interleave:
            _notify("the rows are sorted by class, so they are interleaved; see --keep-order")
        for kind, model in models.items():
            rows = examples.interleaved() if interleave else examples.in_order()
            with _score_writer(scores, examples.classes) as write:
                rows_shown = progress(kind, len(examples), " rows", rows)
                scored = score_then_learn(
                    rows_shown, replace(settings, model=model), delay=delay, on_scored=write
                )
            outcomes[kind] = scored.after(skip)
    _print_reports(outcomes, spam_rate, as_json=as_json)
    if plot:
        _save_plot(outcomes, plot)


def _site_traffic(
    examples: Examples, days: int, spam_rate: float | None, *, shuffle: bool
) -> list[list[Example]]:
    rows = cut_into_days(examples.labels, days, spam_rate, shuffle=shuffle)
    if not len(rows[-1]):
        raise InputError(f"{sum(map(len, rows)):,} rows are too few for {days:,} days; see --days")
    traffic = [list(examples.at(day)) for day in rows]
    if shuffle:  # out of their order, times and senders would show floods that never were
        for message in (example.message for day in traffic for example in day):
            message.time, message.ip = 0, ""
    return traffic


def _read_log(paths: Sequence[Path], options: FileOptions, classes: Sequence[str]) -> list[Example]:
    if not paths:
        return []
    with read_examples(paths, options, classes) as log:
        click.echo(log.summary, err=True)
        return list(log.in_order())


def _print_site(
    settings: Settings,
    daily_labels: int,
    log: Sequence[Example],
    traffic: Sequence[Sequence[Example]],
    *,
    as_json: bool,
) -> None:
    site = Site(settings, daily_labels, log)
    days = [site.live(day) for day in progress(settings.model.kind, len(traffic), " days", traffic)]
    report = build_site_report(settings, days)
    click.echo(encode(report) if as_json else describe_site(report))


def _notify(notice: str) -> None:
    click.echo(f"Note: {notice}", err=True)


def _changed(model: ModelSettings, **changes: object) -> ModelSettings:
    """Other settings, checked as those of the configuration are."""
    try:
        return msgspec.convert(msgspec.structs.asdict(model) | changes, type(model))
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {str(error).replace('`$.', '`model.')}") from None


def _check_outputs(files: Sequence[Path], scores: Path | None, plot: Path | None) -> None:
    """Find now what would go wrong after a long run."""
    for output in filter(None, (scores, plot)):
        if not output.parent.is_dir():
            raise InputError(f"cannot write {output}: there is no folder {output.parent}")
        if output.exists() and any(file.exists() and output.samefile(file) for file in files):
            raise InputError(f"{output} is being read: write to another file")
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"the name given to --plot must end in {', '.join(_PLOT_SUFFIXES)}")
    if plot and not find_spec("matplotlib"):
        raise StreamnbError("--plot needs matplotlib: pip install 'streamnb[plot]'")


@contextmanager
def _writing(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StreamnbError(f"cannot write {path}: {error.strerror}") from None
    click.echo(f"Wrote the {what} to {path}", err=True)


@contextmanager
def _score_writer(
    path: Path | None, classes: Sequence[str]
) -> Iterator[Callable[[Example, list[float]], None] | None]:

    def write(example: Example, probs: list[float]) -> None:
        by_class = dict(zip(classes, probs, strict=True))
        row = {"id": example.message.id, "label": example.label, "probs": by_class}
        file.write(encode(row) + b"\n")

    if path is None:
        yield None
        return
    with _writing(path, "scores"), path.open("wb") as file:
        yield write


def _print_reports(
    outcomes: dict[str, Outcomes], spam_rate: float | None, *, as_json: bool
) -> None:
    reports = [build_report(kind, each, spam_rate) for kind, each in outcomes.items()]
    if as_json:
        click.echo(b"\n".join(map(encode, reports)))
    else:
        comparison = [compare(reports)] if len(reports) > 1 else []
        click.echo("\n\n\n".join([*map(describe, reports), *comparison]))


def _save_plot(outcomes: dict[str, Outcomes], path: Path) -> None:
    with _writing(path, "curves"):
        draw_curves(outcomes).savefig(path)
