"""Choosing the reader for a file."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from streamnb.errors import InputError
from streamnb.files.decoding import WORKBOOKS, Lines, read_lines
from streamnb.files.delimiters import DelimitedText
from streamnb.files.objects import one_document, parse_json, read_json_array, read_json_lines
from streamnb.files.plain import read_folder, read_text_lines
from streamnb.files.source import STDIN, InputFile, Reading
from streamnb.progress import progress
lazy from streamnb.files.workbook import read_workbook

_FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),  # the delimiter is worked out either way
    **dict.fromkeys(WORKBOOKS, "workbook"),
}
# Text, but with messages in a structure that no reader here knows.
_NOT_READ = {
    **dict.fromkeys((".xml", ".html", ".htm", ".yaml", ".yml"), "convert it to CSV or JSON"),
    ".sql": "load it into its database, and export the table as CSV",
    ".mbox": "save each message's text as a file, and give their folder",
    ".eml": "give the folder that holds such files",
}


def read_rows(file: InputFile) -> Iterator[Reading]:
    path, suffix = file.path, file.path.suffix.lower()
    kind = file.options.format or _FORMAT_OF_SUFFIX.get(suffix)
    if path != STDIN and path.is_dir():
        return read_folder(file)
    if kind == "workbook":
        return read_workbook(file)
    if not kind and suffix in _NOT_READ:
        raise InputError(
            f"{file.place()}: {suffix} files are not read: {_NOT_READ[suffix]}. "
            "If it holds another format, pass --format"
        )
    return _read_text_file(file, kind)


def _read_text_file(file: InputFile, kind: str | None) -> Iterator[Reading]:
    path = file.path
    size = path.stat().st_size if path != STDIN and path.is_file() else None
    with (
        progress(file.place(short=True), size, "B" if size else " lines") as bar,
        closing(read_lines(path, file.options, bar)) as lines,
    ):
        if first := next(file.filled(lines), None):
            yield from _choose_reader(file, kind, first[1], chain([first], lines))


def _choose_reader(
    file: InputFile, kind: str | None, first: str, lines: Lines
) -> Iterator[Reading]:
    options, start = file.options, "".join(first[:100].split())
    if kind in (None, "jsonl"):
        if start in ("[", "[]", "[{") or start.startswith('[{"'):
            return read_json_array(file, lines)
        if start == "{":
            raise one_document(file)
    if kind == "jsonl" or (not options.format and isinstance(parse_json(first), dict)):
        return read_json_lines(file, lines)
    if kind == "lines":
        return read_text_lines(file, lines)
    text = DelimitedText(file, lines)
    described = options.delimiter or options.text_column or options.attr_columns or options.header
    if kind or described or file.needs_labels or text.is_evidently_a_table:
        return text.read()
    return read_text_lines(file, text.lines)
