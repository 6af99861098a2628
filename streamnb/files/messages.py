"""Messages to be scored, read as they are needed."""

import sys
from collections.abc import Iterator
from pathlib import Path

from streamnb.events import Message
from streamnb.files.formats import read_rows
from streamnb.files.options import FileOptions
from streamnb.files.rows import Source, Unusable, place

__all__ = ["Unusable", "read_messages"]


def read_messages(path: Path | str, options: FileOptions) -> Iterator[Message | Unusable]:
    """One item for each row, in order; `-` is standard input.

    Lines that give no item, such as blank ones, are counted on stderr at the end.
    """
    source = Source(Path(path), options, needs_labels=False)
    keep_ids = options.ids
    for _, _, message, _ in read_rows(source):
        if not (message.id and keep_ids) and isinstance(message, Message):
            message.id = message.fingerprint()
        yield message
    if phrases := source.tally.phrases():
        print(f"Rows of {place(source.path)}: {'; '.join(phrases)}", file=sys.stderr)
