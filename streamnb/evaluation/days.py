"""A file cut into a site's days, and what the site lived with, as `evaluate --json` prints it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamnb.config.settings import LossTable, Settings
from streamnb.engine.estimates import Interval
from streamnb.evaluation.confusion import share
from streamnb.evaluation.site import Day
from streamnb.events import ACTIONS, ALLOW, BLOCK, REVIEW
from streamnb.models.base import Ints


@dataclass(frozen=True)
class Period:
    """Shares are of spam or of clean messages, and None where there were none."""

    messages: int
    labels: int
    loss: float  # for 1,000 messages
    spam_share: float
    spam_allowed: float | None
    spam_blocked: float | None
    clean_held: float | None
    clean_blocked: float | None
    estimate: dict[str, Interval | None]  # at its end


@dataclass(frozen=True)
class SiteReport:
    kind: str
    days: list[Period]
    total: Period
    second_half: Period
    loss_unfiltered: float


def cut_into_days(
    labels: Ints, days: int, spam_share: float | None, *, shuffle: bool = True, seed: int = 0
) -> list[Ints]:
    """Each day's rows. One side is thinned out, if that is needed to reach `spam_share`."""
    rows = np.random.default_rng(seed).permutation(len(labels))
    if spam_share is not None:
        spam, clean = rows[labels[rows] > 0], rows[labels[rows] == 0]
        size = min(len(spam) / spam_share, len(clean) / (1 - spam_share))
        kept = np.append(spam[: round(size * spam_share)], clean[: round(size * (1 - spam_share))])
        rows = np.random.default_rng(seed).permutation(kept)
    return np.array_split(rows if shuffle else np.sort(rows), days)


def build_site_report(settings: Settings, days: Sequence[Day]) -> SiteReport:
    table = settings.decision.loss or LossTable()

    def loss(counts: Ints) -> float:
        costs = [getattr(table, action) for action in ACTIONS]
        total = sum(
            count * costs[action][min(label, len(costs[action]) - 1)]
            for (label, action), count in np.ndenumerate(counts)
        )
        return float(1000 * total / counts.sum())

    def period(days: Sequence[Day]) -> Period:
        counts = np.sum([day.counts for day in days], axis=0)
        clean, spam = counts[0], counts[1:].sum(axis=0)
        return Period(
            messages=int(counts.sum()),
            labels=sum(day.labels for day in days),
            loss=loss(counts),
            spam_share=float(spam.sum() / counts.sum()),
            spam_allowed=_share(spam, ALLOW),
            spam_blocked=_share(spam, BLOCK),
            clean_held=_share(clean, REVIEW),
            clean_blocked=_share(clean, BLOCK),
            estimate=days[-1].estimate,
        )

    all_allowed = np.zeros_like(days[0].counts)
    all_allowed[:, ALLOW] = sum(day.counts.sum(axis=1) for day in days)
    each = [period([day]) for day in days]
    halfway = len(days) // 2
    return SiteReport(
        settings.model.kind, each, period(days), period(days[halfway:]), loss(all_allowed)
    )


def _share(by_action: Ints, action: int) -> float | None:
    return share(by_action[action], by_action.sum())
