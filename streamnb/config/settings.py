"""Every setting and its default. config.toml explains each."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import fields

from streamnb.config.behaviour import BehaviourSettings
from streamnb.config.model import ModelSettings
from streamnb.config.rules import Rule
from streamnb.config.section import Name, Section
from streamnb.events import MESSAGE_FIELDS, Action, Verdict

type Share = Annotated[float, Meta(ge=0, le=1)]
type Count = Annotated[int, Meta(ge=1)]
type Seconds = Annotated[float, Meta(gt=0, le=1e9)]
type Losses = tuple[Annotated[float, Meta(ge=0, le=1e12)], ...]
type Token = Annotated[str, Meta(min_length=16)]

_RENAMEABLE = {
    "message_fields": MESSAGE_FIELDS,
    "label_fields": (
        "label",
        "by",
        "entry",
        "forget",
        "wait",
        *(f for f in MESSAGE_FIELDS if f != "meta"),
    ),
    "verdict_fields": Verdict.__struct_fields__,
}


class RedisSettings(Section, frozen=True):
    url: str = ""  # empty for the private server
    namespace: Annotated[str, Meta(pattern=r"^[\w.:-]{1,100}\Z")] = "streamnb"
    password: str = ""
    data_dir: str = ""  # of the private server


class LossTable(Section, frozen=True):
    """What each action costs, for each class. Two values mean the clean class and all others."""

    allow: Losses = (0, 5)
    review: Losses = (1, 1)
    block: Losses = (50, 0)


class DecisionSettings(Section, frozen=True):
    loss: LossTable | None = None
    review_at: Share | None = None
    block_at: Share | None = None
    warmup_labels: Annotated[int, Meta(ge=0)] = 10
    max_action: Action = "block"

    def __post_init__(self) -> None:
        if self.thresholds and self.loss:
            raise ValueError("give `loss`, or `review_at` and `block_at`, not both")
        if self.thresholds and self.thresholds[0] > self.thresholds[1]:
            raise ValueError("`review_at` is above `block_at`")

    @property
    def thresholds(self) -> tuple[float, float] | None:
        """The scores for review and block, if either is set in place of the loss table."""
        if self.review_at is None and self.block_at is None:
            return None
        block_at = 0.98 if self.block_at is None else self.block_at
        return min(0.2, block_at) if self.review_at is None else self.review_at, block_at


class StreamSettings(Section, frozen=True):
    # Keys of the user's own; empty for {NS}:messages and so on.
    messages: str = ""
    verdicts: str = ""
    labels: str = ""
    decisions: str = ""
    dead: str = ""
    # From streamnb's name for a field to the user's.
    message_fields: frozendict[str, Name] = frozendict()
    label_fields: frozendict[str, Name] = frozendict()
    verdict_fields: frozendict[str, Name] = frozendict()
    max_length: Count = 1_000_000
    trim_named: bool = False

    def __post_init__(self) -> None:
        named = [self.messages, self.verdicts, self.labels, self.decisions, self.dead]
        if any(key and named.count(key) > 1 for key in named):
            raise ValueError("each stream needs its own key")
        for key, known in _RENAMEABLE.items():
            for name in getattr(self, key).keys() - known:
                listed = " ".join(known)
                raise ValueError(f"`{key}` has unknown field `{name}`; the fields are: {listed}")
        unchanged = {field.name: field.name for field in fields(Verdict) if field.required}
        written = list({**unchanged, **self.verdict_fields}.values())
        for name in written:
            if written.count(name) > 1:
                raise ValueError(f"`verdict_fields` gives two fields the name `{name}`")


class LookupSettings(Section, frozen=True):
    seconds: Seconds = 7 * 24 * 3600
    megabytes: Annotated[float, Meta(gt=0, le=1e9)] = 256
    wait_seconds: Annotated[float, Meta(ge=0, le=1e9)] = 15


class ReviewSettings(Section, frozen=True):
    max_items: Count = 5000
    audit_share: Share = 0.005
    claim_seconds: Seconds = 120


class WorkerSettings(Section, frozen=True):
    batch_size: Annotated[int, Meta(ge=1, le=2000)] = 1024  # 512 costs a tenth more CPU
    claim_seconds: Seconds = 10


class HttpSettings(Section, frozen=True):
    address: Annotated[str, Meta(pattern=r"^.*:\d{1,5}\Z")] = "127.0.0.1:9464"
    # From a moderator's or an application's name to its token.
    moderators: frozendict[str, Token] = frozendict()
    applications: frozendict[str, Token] = frozendict()

    def __post_init__(self) -> None:
        if int(self.address.rpartition(":")[2]) > 65535:
            raise ValueError("`address` has a port above 65535")
        holders = [*self.moderators.items(), *self.applications.items()]
        for name, token in holders:
            if not 0 < len(name) <= 100:
                raise ValueError("a token's name needs 1 to 100 characters")
            if not all("!" <= character <= "~" for character in token):
                raise ValueError(f"the token of `{name}` must be ASCII, without spaces")
        if len({token for _, token in holders}) < len(holders):
            raise ValueError("each moderator and application needs a token of its own")


class Settings(Section, frozen=True):
    redis: RedisSettings = RedisSettings()
    model: ModelSettings = ModelSettings()
    decision: DecisionSettings = DecisionSettings()
    behaviour: BehaviourSettings = BehaviourSettings()
    rules: tuple[Rule, ...] = ()
    streams: StreamSettings = StreamSettings()
    lookup: LookupSettings = LookupSettings()
    review: ReviewSettings = ReviewSettings()
    worker: WorkerSettings = WorkerSettings()
    http: HttpSettings = HttpSettings()
