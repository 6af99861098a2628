"""Choosing the reader for a file."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from streamnb.errors import InputError
from streamnb.files.decoding import Lines, read_lines
from streamnb.files.jsonl import parse_object, read_json_lines
from streamnb.files.plain import read_folder, read_text_lines
from streamnb.files.rows import STDIN, Row, Source, place
from streamnb.files.table import Table
from streamnb.progress import progress

_FORMAT_OF_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",  # the delimiter is worked out either way
}


def read_rows(source: Source) -> Iterator[Row]:
    path = source.path
    if path != STDIN and path.is_dir():
        yield from read_folder(source)
        return
    size = path.stat().st_size if path != STDIN and path.is_file() else None
    with (
        progress(place(Path(path.name)), size, "B" if size else " lines") as bar,
        closing(read_lines(path, source.options.encoding, bar)) as lines,
    ):
        for number, line in lines:
            if line.strip():
                yield from _choose_reader(source, line, chain([(number, line)], lines))
                return
            source.tally.add("blank")


def _choose_reader(source: Source, first: str, lines: Lines) -> Iterator[Row]:
    options = source.options
    kind = options.format or _FORMAT_OF_SUFFIX.get(source.path.suffix.lower())
    if kind in (None, "jsonl") and _opens_json_document(first):
        raise InputError(
            f"{place(source.path)} is one JSON document, where one object a line is needed: "
            "convert a list with jq -c '.[]'"
        )
    if kind == "jsonl" or (not options.format and parse_object(first) is not None):
        return read_json_lines(source, lines)
    if kind == "lines":
        return read_text_lines(source, lines)
    table = Table(source, lines)
    described = options.delimiter or options.text_column or options.attr_columns or options.header
    if kind or described or source.needs_labels or table.is_evident:
        return table.rows()
    return read_text_lines(source, table.lines)


def _opens_json_document(line: str) -> bool:
    start = "".join(line[:100].split())
    return start in ("[", "{", "[{") or start.startswith('[{"')
