"""Texts with nothing around them: one a line, or one a file."""

from collections.abc import Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from streamnb.errors import InputError
from streamnb.events import to_fields
from streamnb.files.decoding import Lines, read_lines, with_line_feeds
from streamnb.files.source import InputFile, Reading, unreadable
from streamnb.progress import progress


def read_text_lines(file: InputFile, lines: Lines) -> Iterator[Reading]:
    if file.needs_labels:
        raise InputError(f"{file.place()} has one text a line: give their class with --class")
    for number, line in file.filled(lines):
        yield file.parse(number, {b"text": line.strip().encode()})


def read_folder(folder: InputFile) -> Iterator[Reading]:
    """Each file is a message, named by its path. A subfolder's name is the label of its files."""
    found = list(_find_files(folder, folder.path))
    with progress(folder.place(), len(found), " files", found) as paths:
        for path in paths:
            parts = path.parts[len(folder.path.parts) :]
            if folder.needs_labels and len(parts) == 1:
                raise InputError(
                    f"{folder.place(path)} has no class: give the folder's class with --class, "
                    "or put each file in a subfolder named after its class"
                )
            text = with_line_feeds("".join(line for _, line in read_lines(path, folder.options)))
            fields = to_fields(text=text.strip(), id="/".join(parts), label=parts[0])
            yield folder.parse(path, fields)


def _find_files(folder: InputFile, within: Path) -> Iterator[Path]:
    """Unlike `rglob`, this passes over nothing in silence: not a link, nor a locked folder."""
    try:
        for path in sorted(within.iterdir()):
            if path.name.startswith("."):
                folder.count("hidden and skipped")
            elif S_ISDIR(mode := path.stat().st_mode):
                yield from _find_files(folder, path)
            elif S_ISREG(mode):
                yield path
            else:
                folder.count("skipped as not a file", path)
    except OSError as error:
        raise unreadable(Path(error.filename), error) from None
