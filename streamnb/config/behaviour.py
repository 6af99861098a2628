"""The [behaviour] section."""

from typing import Annotated

from msgspec import Meta

from streamnb.config.section import Name, Section

type Threshold = Annotated[int, Meta(ge=0, le=1_000_000)]  # 0 turns its check off


class BehaviourSettings(Section, frozen=True):
    minutes: Annotated[float, Meta(ge=1, le=1440)] = 10  # the window of floods and waves
    flood_copies: Threshold = 5
    wave_accounts: Threshold = 10
    spam_labels: Threshold = 3
    spam_weeks: Annotated[int, Meta(ge=1, le=104)] = 12
    clean_labels: Threshold = 20
    shared_authors: tuple[Name, ...] = ("guest", "anonymous", "游客", "匿名", "0")
