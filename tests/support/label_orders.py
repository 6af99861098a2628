"""Ordinary ways for labels to arrive. All end with the same labels standing."""

from typing import NamedTuple

from tests.support.traffic import as_messages

UNSEEN = 2000


class Result(NamedTuple):
    error: float
    clean_blocked: float


def _of(rows, label):
    return [row for row in rows if row["label"] == label]


def _flipped(rows):
    return [row | {"label": "ham" if row["label"] == "spam" else "spam"} for row in rows]


def shuffled(site, rows):
    site.teach(rows)


def a_sorted_file(site, rows):
    site.cli("train", site.write_rows(_of(rows, "ham") + _of(rows, "spam")))


def a_ham_file_then_a_spam_file(site, rows):
    for label in ("ham", "spam"):
        site.cli("train", site.write_rows(_of(rows, label)))


def a_sorted_stream(site, rows):
    site.teach(_of(rows, "ham") + _of(rows, "spam"))


def a_day_of_spam_only(site, rows):
    day = _of(rows, "spam")[-800:]
    site.teach([row for row in rows if row not in day])
    for first in range(0, len(day), 100):
        site.teach(day[first : first + 100])


def old_labels_corrected(site, rows):
    site.teach(_flipped(rows[:300]) + rows[300:])
    site.teach(rows[:300])


def old_labels_forgotten(site, rows):
    wrong = [row | {"id": f"wrong-{row['id']}"} for row in _flipped(rows[:300])]
    site.teach(wrong + rows)
    site.teach([{"id": row["id"], "forget": 1} for row in wrong])


ORDERS = (
    shuffled,
    a_sorted_file,
    a_ham_file_then_a_spam_file,
    a_sorted_stream,
    a_day_of_spam_only,
    old_labels_corrected,
    old_labels_forgotten,
)


def measure(site, rows, order):
    """Teach a worker all but the last rows in this order, and judge those."""
    site.start_worker()
    order(site, rows[:-UNSEEN])
    judged = list(zip(rows[-UNSEEN:], site.send(*as_messages(rows[-UNSEEN:])), strict=True))
    clean = [verdict["action"] == "block" for row, verdict in judged if row["label"] == "ham"]
    wrong = [row["label"] != verdict["label"] for row, verdict in judged]
    return Result(sum(wrong) / len(wrong), sum(clean) / len(clean))
