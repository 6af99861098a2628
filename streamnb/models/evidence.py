"""Evidence by leaving out one piece of a message at a time."""

from collections.abc import Callable, Iterable
from math import exp, log

import numpy as np
from msgspec.structs import replace

from streamnb.events import Message
from streamnb.models.base import Evidence, Floats
from streamnb.text.escapes import origins
from streamnb.text.post import Part

type Quoter = Callable[[int, int, float], Evidence]  # from a span's ends and the odds

MAX_LOG_ODDS = 30.0  # without smoothing, odds can be infinite
_NEGLIGIBLE = 1e-9


def weigh(pieces: Iterable[Evidence], log_probs: Floats) -> list[Evidence]:
    """Set the odds. `log_probs` has a row for the whole message, then one without each piece."""
    log_odds = np.logaddexp.reduce(log_probs[:, 1:], axis=1) - log_probs[:, 0]
    log_odds = np.nan_to_num(log_odds, posinf=1e300, neginf=-1e300)
    weights = np.clip(log_odds[0] - log_odds[1:], -MAX_LOG_ODDS, MAX_LOG_ODDS)
    return strongest_first(
        replace(piece, odds=exp(weight))
        for weight, piece in zip(weights.tolist(), pieces, strict=True)
        if abs(weight) > _NEGLIGIBLE
    )


def quoter(message: Message, part: Part) -> Quoter:
    """Makes evidence from a span of the displayed text, in the characters that the user wrote."""
    source = getattr(message, part.field)
    spans = origins(source, part.pieces) if part.pieces else None

    def quote(start: int, end: int, odds: float) -> Evidence:
        if spans:
            start, end = min(spans[start:end])[0], max(last for _, last in spans[start:end])
        return Evidence(source[start:end], odds, (start, end), part.field)

    return quote


def strongest_first(evidence: Iterable[Evidence]) -> list[Evidence]:
    return sorted(evidence, key=lambda piece: -abs(log(piece.odds)))
