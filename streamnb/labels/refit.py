"""Refitting the stored model: aside, while verdicts and labels go on, and then switching to it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from streamnb.counts.head import NO_COUNTS, Head, require_head
from streamnb.counts.mirror import Mirror
from streamnb.counts.pages import take_change
from streamnb.counts.stage import COUNTS, Stage, staging
from streamnb.engine.refit import Refit
from streamnb.errors import InputError, MismatchError
from streamnb.events import batched
from streamnb.labels.ledger import Record, changed_since, read_records, scan_records
from streamnb.labels.recount import Records, Recount
from streamnb.messages.traffic import read_sample
from streamnb.models.base import PAGES
from streamnb.models.classifier import Classifier
from streamnb.progress import OnProgress, nothing
from streamnb.storage.database import flatten, now_ms
from streamnb.storage.lease import check_room
from streamnb.storage.status import read_stream_status

# Each takes under a millisecond, here and in Redis. Verdicts wait for both.
_ROWS_PER_STEP, _PAGES_PER_STEP = 200, 8
_DOUBTFUL_KEPT, _DOUBTFUL_FROM = 200, 0.5


def open_namespace(mirror: Mirror, on_progress: OnProgress = nothing) -> None:
    """Load the model, first making one if there is none that this release can use."""
    head = mirror.create_head()
    if head.fingerprint == NO_COUNTS and head.settings == mirror.wanted:
        refit(mirror, on_progress, lambda head: head.fingerprint == NO_COUNTS)
    try:
        with mirror.lock:
            mirror.sync()
    except MismatchError:
        if not refit(mirror, on_progress, partial(_may_take_over, mirror)):
            with mirror.lock:
                mirror.sync()  # which raises again, unless another process has just refitted


def _may_take_over(mirror: Mirror, head: Head) -> bool:
    """With no worker on them, another release's counts are redone, and unused settings changed."""
    status = read_stream_status(mirror.db)
    if status.workers:
        return False
    if head.settings == mirror.wanted:
        return head.fingerprint != Classifier(head.settings).fingerprint
    return not status.stored_labels


def settle(mirror: Mirror, on_progress: OnProgress = nothing) -> None:
    """Refit now if a worker would in a moment."""
    refit(mirror, on_progress, lambda head: head.needs_refit)
    mirror.sync()


def refit(
    mirror: Mirror,
    on_progress: OnProgress = nothing,
    is_due: Callable[[Head], bool] = lambda _: True,
) -> bool:
    """Under the mirror's settings. `is_due` is asked again after waiting for anyone else's."""
    if not is_due(head := require_head(mirror.db)):
        return False
    # Workers of format 1 may still be running, and they stage under the ledger's lease alone.
    is_first = head.fingerprint == NO_COUNTS
    with staging(mirror.db, on_progress, holds_labels=is_first) as stage:
        if is_needed := is_due(require_head(mirror.db)):
            refit_on(stage, mirror)
    return is_needed


def refit_on(stage: Stage, mirror: Mirror) -> None:
    db, settings, before = mirror.db, mirror.wanted, require_head(mirror.db)
    if before.fingerprint != NO_COUNTS:  # or a full Redis could never drain
        check_room(db)
    standing: Records = {}
    for part in scan_records(db):
        standing |= _standing(part, mirror)
        stage.step()
    seqs = {label_id: record.seq for label_id, record in standing.items()}
    by_age = sorted(seqs, key=seqs.__getitem__)
    ids = by_age[-settings.window :]
    examples = [standing[label_id].example() for label_id in _paced(stage, ids)]
    stage.write([("HDEL", "state", ["sampled"])])
    traffic = [edit.message for edit in _paced(stage, read_sample(db)) if edit.message]
    fit = Refit(settings, examples, traffic)
    for learned in fit.steps():
        stage.step(learned)
    page_bytes = _stage_fit(stage, fit, ids)

    head = Head(settings, fit.classifier.fingerprint, contradicted=fit.contradicted)
    head.sweep.credit = -page_bytes  # the next refit usually comes before a sweep is worth it
    head.expired_seq = seqs[by_age[-len(ids) - 1]] if len(ids) < len(by_age) else 0
    with stage.holding_labels():
        changed = changed_since(db, seqs, before.last_seq)
        old = {label_id: standing[label_id] for label_id in changed if label_id in standing}
        _switch(stage, mirror, fit.classifier, head, old, changed)


def _paced[Item](stage: Stage, items: Iterable[Item]) -> Iterator[Item]:
    for count, item in enumerate(items, 1):
        yield item
        if count % _ROWS_PER_STEP == 0:
            stage.step()


def _standing(records: dict[str, Record], mirror: Mirror) -> Records:
    for label_id, record in records.items():
        if (label := record.current.label) not in (None, *mirror.wanted.classes):
            raise InputError(
                f"{label_id!r} is labelled {label!r}, which model.classes lacks:"
                " keep the class, or relabel or forget its labels first"
            )
    return {label_id: record for label_id, record in records.items() if record.stands}


def _stage_fit(stage: Stage, fit: Refit, ids: list[str]) -> int:
    """Returns the size of its pages."""
    most = fit.doubts.argsort()[-_DOUBTFUL_KEPT:].tolist()
    doubts = [(float(fit.doubts[i]), ids[i]) for i in most if fit.doubts[i] > _DOUBTFUL_FROM]
    stage.write([("ZADD", "next_doubtful", flatten(doubts))])
    contributions = zip(ids, fit.contributions, strict=True)
    _stage_hash(stage, "next_contributions", contributions, _ROWS_PER_STEP)
    pages = ((page, fit.classifier.page(page)) for page in range(PAGES))
    return _stage_hash(stage, "next_counts", pages, _PAGES_PER_STEP)


def _stage_hash(stage: Stage, name: str, fields: Iterable[tuple[object, bytes]], most: int) -> int:
    size = 0
    for part in batched(fields, lambda field: len(field[1]), most):
        stage.write([("HSET", name, flatten(part))])
        size += sum(len(value) for _, value in part)
        stage.step()
    return size


def _switch(
    stage: Stage,
    mirror: Mirror,
    classifier: Classifier,
    fitted: Head,
    old: Records,
    changed: list[str],
) -> None:
    """Labels that changed during the refit are its first tail."""
    db, latest = mirror.db, require_head(mirror.db)
    fitted.version, fitted.last_seq, fitted.fitted_at = latest.version, latest.last_seq, now_ms()
    fitted.sweep.folded_to = latest.version
    head = fitted.successor()
    classifier.track_changes()
    new = _standing(read_records(db, changed), mirror)
    writes = Recount(db, classifier, head, "next_contributions").replace(old, new, stage.step)
    change = [head.version, take_change(classifier, fitted, head)]
    stage.write([*writes, ("HSET", "next_changes", change), ("ZREM", "next_doubtful", changed)])
    stage.step()
    with mirror.lock:
        stage.write([head.as_write()], promote=COUNTS)
        mirror.adopt(classifier, head)
