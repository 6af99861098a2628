"""From messages to rows. Every row passes through here, and so no private text gets out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from streamnb.messages.judge import Judge
from streamnb.messages.lookup import Edit, Issued
from streamnb.review import queue
from streamnb.review.opinions import read_opinions
from streamnb.review.rows import Item, Opinion, Original, Post, Row, State, Variant, Why
from streamnb.review.standing import Standing, read_label_ids, read_live_standings
from streamnb.review.triage import MAX_VARIANT_CHARACTERS, Campaign
from streamnb.storage.database import Database, entry_time, now_ms


@dataclass
class Candidate:
    """A row that has yet to be checked and explained."""

    variants: list[list[Edit]]
    more: int = 0
    why: Why | None = None
    audit: bool = False
    chance: float = 1

    @classmethod
    def of(cls, campaign: Campaign, edits: Sequence[Edit], why: Why | None = None) -> Candidate:
        variants = [[edits[index] for index in same] for same in campaign.variants]
        return cls(variants, campaign.size - len(campaign.members), why)

    @property
    def lead(self) -> Edit:
        return self.variants[0][0]

    @property
    def edits(self) -> list[Edit]:
        return [edit for same in self.variants for edit in same]

    @property
    def ids(self) -> list[str]:
        return [edit.fetched.id for edit in self.edits]

    @property
    def source(self) -> int:
        """The place of the spam label that flagged it, or 0."""
        return int(self.lead.issued.notes.get("source", 0))


def show(judge: Judge, candidates: Sequence[Candidate]) -> list[Row]:
    db = judge.mirror.db
    sources = read_label_ids(db, [each.source for each in candidates if each.source])
    ids = [*(item_id for each in candidates for item_id in each.ids), *sources.values()]
    standings = read_live_standings(db, ids)
    queue.hide(db, [standing.id for standing in standings.values() if standing.is_private])
    visible = [each for candidate in candidates if (each := _visible_part(candidate, standings))]
    leads = [each.lead for each in visible if not _is_audit(each, standings)]
    opinions, rows = read_opinions(judge, leads), []
    for candidate in visible:
        opinion = None if _is_audit(candidate, standings) else next(opinions)
        rows.append(row := _row(db, candidate, opinion, standings))
        if source := sources.get(candidate.source):
            row.original = _original(standings[source])
    return rows


def read_posts(db: Database, items: Sequence[Item]) -> list[Post]:
    standings = read_live_standings(db, (item.id for item in items))
    return [_post(db, standings[item.id], item.entry) for item in items]


def is_blind(standing: Standing, edits: Iterable[Edit], entry: str) -> bool:
    """The opinion on an audited message stays hidden until a label stands on it."""
    return any(edit.issued.audit for edit in edits) and not standing.label_on(entry)


def _visible_part(candidate: Candidate, standings: dict[str, Standing]) -> Candidate | None:
    variants = [
        [edit for edit in same if _may_show(edit, standings[edit.fetched.id])]
        for same in candidate.variants
    ]
    return replace(candidate, variants=list(filter(None, variants))) if any(variants) else None


def _is_audit(candidate: Candidate, standings: dict[str, Standing]) -> bool:
    lead = candidate.lead
    return candidate.audit or is_blind(standings[lead.fetched.id], [lead], lead.entry)


def _may_show(edit: Edit, standing: Standing) -> bool:
    """Verifying is about labels' texts. A held edit has said for itself that it is public."""
    is_waiting = edit.stream != "ledger" and edit.issued.is_held
    return not (standing.is_private if is_waiting else standing.is_hidden)


def _row(
    db: Database, candidate: Candidate, opinion: Opinion | None, standings: dict[str, Standing]
) -> Row:
    """With no opinion it is an audit row."""
    variants = [_variant(db, same, standings) for same in candidate.variants]
    posts = [post for variant in variants for post in variant.posts]
    if opinion is None:
        for post in posts:
            post.state = None
    return Row(
        variants,
        candidate.more,
        audit=opinion is None,
        opinion=opinion,
        why=candidate.why,
        published=any(post.state == "published" for post in posts),
        reports=len(candidate.lead.issued.notes.get("reporters", ())),
    )


def _variant(db: Database, edits: Sequence[Edit], standings: dict[str, Standing]) -> Variant:
    first, items = edits[0].fetched, [Item(edit.fetched.id, edit.entry) for edit in edits]
    return Variant(
        first.text,
        first.attrs,
        first.author,
        min(entry_time(edits[0].entry), now_ms()) if edits[0].entry else None,
        items,
        any(standings[item.id].edits.has_later_than(item.entry) for item in items),
        [_post(db, standings[edit.fetched.id], edit.entry, edit.issued) for edit in edits],
        [edit.fetched.author for edit in edits],
        first.title,
        first.author_name,
        first.author_url,
    )


def _post(db: Database, standing: Standing, entry: str, shown: Issued | None = None) -> Post:
    """`shown` is the verdict as the post's row has it, which says whether that row is an audit."""
    label = standing.label_on(entry)
    state = _state(standing, entry, db.settings.model.classes[0], shown)
    by = standing.ruling.by if label else ""
    return Post(standing.id, entry, standing.stamp, state, label, by)


def _state(standing: Standing, entry: str, clean: str, shown: Issued | None) -> State | None:
    known = standing.edits.named(entry)
    issued = known.issued if known else shown
    if standing.is_private:
        return "private"
    if standing.edits.has_later_than(entry):
        return "replaced"
    if not entry:
        return None
    if label := standing.label_on(entry):
        return "published" if label == clean else "removed"
    if issued is None or (shown or issued).audit:
        return None
    return "published" if issued.is_published else "held" if issued.is_held else "blocked"


def _original(standing: Standing) -> Original | None:
    if standing.is_hidden or not standing.seq:
        return None
    act = standing.acts[0]
    return Original(standing.id, act.label or "", (act.text or act.title)[:MAX_VARIANT_CHARACTERS])
