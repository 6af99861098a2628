"""Texts with nothing around them: one a line, or one a file."""

from collections.abc import Iterator
from pathlib import Path

from streamnb.errors import InputError
from streamnb.events import to_fields
from streamnb.files.decoding import Lines, read_text
from streamnb.files.rows import Row, Source, check_message, place
from streamnb.progress import progress


def read_text_lines(source: Source, lines: Lines) -> Iterator[Row]:
    path = source.path
    if source.needs_labels:
        raise InputError(f"{place(path)} has one text a line: give their class with --class")
    for number, line in lines:
        if text := line.strip():
            yield path, number, check_message({b"text": text.encode()}, path, number), ""
        else:
            source.tally.add("blank")


def read_folder(source: Source) -> Iterator[Row]:
    """Each file is a message, named by its path. A subfolder's name is the label of its files."""
    files = sorted(path for path in source.path.rglob("*") if path.is_file())
    with progress(place(source.path), len(files), " files") as bar:
        for path in files:
            bar.update()
            parts = path.relative_to(source.path).parts
            if any(part.startswith(".") for part in parts):
                source.tally.add("hidden and skipped")
                continue
            if source.needs_labels and len(parts) == 1:
                raise _has_no_class(path)
            text = read_text(path, source.options.encoding).strip()
            fields = to_fields(text=text, id="/".join(parts))
            yield path, 0, check_message(fields, path, 0), parts[0] if source.needs_labels else ""


def _has_no_class(path: Path) -> InputError:
    return InputError(
        f"{place(path)} has no class: give the folder's class with --class, "
        "or put each file in a subfolder named after its class"
    )
