"""Removing messages, by id or by author, from everything that holds their text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from streamnb.counts.mirror import Mirror
from streamnb.counts.stage import Stage, staging
from streamnb.errors import FullError
from streamnb.events import Decision, Fields, batched, label_id_of, readable_name
from streamnb.labels.dead_letters import read_dead_letters
from streamnb.labels.intake import decode_parked
from streamnb.labels.ledger import scan_records
from streamnb.labels.refit import refit_on
from streamnb.labels.revision import revising
from streamnb.messages.lookup import read_item, unpack_message
from streamnb.messages.sightings import forget_sightings
from streamnb.storage.database import Database, flatten
from streamnb.storage.keys import LOOKUPS
from streamnb.storage.scripts import Script
from streamnb.storage.server import read_server_facts
from streamnb.storage.streams import field_names, may_trim

_ERASE_ENTRIES, _COMPACT = Script("labels/erase_entries"), Script("labels/compact")
_ERASE_IDS = Script("labels/erase_ids")
_HASHES_OF_ITEMS = ("queue", "traffic", "offers")
STREAMS_WITH_TEXT = ("messages", "direct", "labels", "dead")


def ids_of_authors(db: Database, authors: Sequence[str]) -> set[str]:
    ids = {
        message_id
        for stream in STREAMS_WITH_TEXT
        for _, message_id, author in _entries(db, stream)
        if author in authors
    }
    for part in db.scan_hash("parked"):
        for label_id, stored in part.items():
            entry = decode_parked(stored)
            if _identify(db, "labels", entry.entry, entry.fields)[1] in authors:
                ids.add(label_id.decode())
    for part in chain(*map(db.scan_hash, _HASHES_OF_ITEMS)):
        messages = (read_item(item).message for item in part.values())
        ids.update(message.id for message in messages if message and message.author in authors)
    for records in scan_records(db):
        ids.update(i for i, r in records.items() if any(act.author in authors for act in r.acts))
    return ids


def erase(mirror: Mirror, ids: set[str]) -> Counter[str]:
    """Returns how much went from each place. Streams go first, as all else is fed from them."""
    db, erased = mirror.db, Counter[str]()
    streams = [name for name in STREAMS_WITH_TEXT if may_trim(db.settings, name)]
    for stream in streams:
        matching = (entry for entry, message_id, _ in _entries(db, stream) if message_id in ids)
        for entries in batched(matching, len):
            erased[f"{stream} entries"] += db.run(_ERASE_ENTRIES, stream=stream, entries=entries)
    forget_sightings(db)
    _erase_reports(db, ids)
    with staging(db) as stage:  # which clears what a killed restore left, and keeps exports off
        for batch in batched(ids, len):
            erased["labels"] += _erase_ids(stage, mirror, batch)
        db.call("UNLINK", db.key["undo"], db.key["traffic_keys"])  # they quote messages and ids
        uncompacted = [db.key[stream] for stream in streams if not _compact(stage, stream)]
        # Subtracting leaves a trace in what later labels contributed, and in old pages.
        if ids:
            refit_on(stage, mirror)
    if uncompacted:
        raise FullError(
            f"no command shows the messages now, but their bytes may stay in {uncompacted[0]},"
            " which Redis has no room to copy: raise its maxmemory, and erase again"
        )
    return erased


def _compact(stage: Stage, stream: str) -> bool:
    """False if the copy would leave applications no room to write."""
    while not stage.db.run(_COMPACT, stream=stream, holder=stage.holder):
        if read_server_facts(stage.db).is_nearly_full:
            stage.clear()
            return False
    return True


def _erase_reports(db: Database, ids: set[str]) -> None:
    """Workers empty this stream within seconds, and its bytes go with its last entry."""
    about = (e for e, fields in db.scan_stream("reports") if readable_name(fields, b"id") in ids)
    for entries in batched(about, len):
        db.call("XDEL", db.key["reports"], *entries)


def _erase_ids(stage: Stage, mirror: Mirror, ids: list[str]) -> int:
    with revising(mirror, ids, stage.step) as revision:
        revision.erases = True
        stage.db.run(_ERASE_IDS, ids=ids, lookups=LOOKUPS)  # while no label can be learned
        labelled = [label_id for label_id in ids if revision.history(label_id)]
        for label_id in labelled:
            revision.rewrite(label_id, [])
            revision.receipts.add_decision(Decision(label_id, "", "", "forgotten", reason="erased"))
    return len(labelled)


def _entries(db: Database, stream: str) -> Iterator[tuple[str, str, str]]:
    """Each entry, with the id and the author of the message that it holds or is about."""
    if stream == "dead":
        for letter in read_dead_letters(db):
            flat = flatten(letter.fields.items())
            yield letter.id, *_identify(db, letter.stream, letter.entry, flat)
    elif stream == "direct":
        for entry, fields in db.scan_stream(stream):
            message = unpack_message(entry, fields[b"message"])
            yield entry, message.id, message.author
    else:
        for entry, fields in db.scan_stream(stream):
            yield entry, *_identify(db, stream, entry, flatten(fields.items()))


def _identify(db: Database, stream: str, entry: str, flat: Sequence[bytes]) -> tuple[str, str]:
    fields: Fields = field_names(db.settings, stream).read(flat)
    message_id = (
        label_id_of(fields) if stream == "labels" else readable_name(fields, b"id") or entry
    )
    return message_id, readable_name(fields, b"author")
