"""What the model thinks of a message now, beside the verdict that it was given."""

from collections.abc import Iterator, Sequence

import msgspec

from streamnb.engine.causes import Cause
from streamnb.engine.findings import Finding
from streamnb.events import batched
from streamnb.messages.judge import Judge
from streamnb.messages.lookup import Edit, Issued
from streamnb.models.base import Evidence
from streamnb.review.rows import Opinion
from streamnb.review.standing import NEVER_JUDGED


def read_opinions(judge: Judge, edits: Sequence[Edit]) -> Iterator[Opinion]:
    """Explaining is slow, so the stream gets its turn between one batch and the next."""
    for batch in batched(edits, lambda edit: len(edit.fetched.text)):
        messages = [edit.fetched for edit in batch]
        with judge.in_session() as engine:
            verdicts, evidence = engine.judge(messages), engine.explain(messages)
        for row, edit in enumerate(batch):
            label, score = verdicts.classes[verdicts.labels[row]], float(verdicts.scores[row])
            yield _opinion(label, score, evidence[row], edit.issued)


def _opinion(label: str, score: float, evidence: list[Evidence], issued: Issued) -> Opinion:
    if issued is NEVER_JUDGED:
        return Opinion(label, score, evidence, action=None)
    return Opinion(
        label,
        score,
        evidence,
        action=issued.action,
        would_action=issued.uncapped,
        reason=issued.reason,
        issued_score=issued.score,
        finding=msgspec.convert(issued.notes.get("finding"), Finding | None),
        cause=msgspec.convert(issued.notes.get("cause"), Cause | None),
    )
