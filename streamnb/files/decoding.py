"""From a path to text."""

import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamnb.errors import InputError
from streamnb.files.options import FileOptions
from streamnb.files.source import STDIN, place, unreadable

type Lines = Iterator[tuple[int, str]]

_LINES_PER_UPDATE = 2048
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_REMEDIES = {
    "unpack it": (".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".tar", ".7z", ".rar"),
    "export it as CSV": (".parquet", ".feather", ".pkl", ".db", ".sqlite", ".numbers", ".et"),
    "save its text": (".pdf", ".doc", ".docx"),
    "give a workbook by its own path": WORKBOOKS,
}
_NOT_TEXT = {suffix: remedy for remedy, suffixes in _REMEDIES.items() for suffix in suffixes}


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(
    path: Path, options: FileOptions, bar: tqdm[Any] | None = None
) -> Generator[tuple[int, str]]:
    """Each line with its number from 1, and with its own ending.

    A `bar` with a total counts bytes, and one without counts lines.
    """
    suffix, encoding = path.suffix.lower(), options.encoding
    if suffix in _NOT_TEXT and not options.format:
        raise InputError(f"{place(path)}: {suffix} files are not read as text: {_NOT_TEXT[suffix]}")
    number = 0
    try:
        opened = sys.stdin.fileno() if path == STDIN else path
        with open(opened, encoding=encoding, newline="", closefd=path != STDIN) as file:
            if first := file.readline():
                if "\0" in first[:4]:  # UTF-16 without its mark passes for UTF-8
                    raise _wrong_encoding(path, 1, encoding)
                yield (number := 1), first.removeprefix("\ufeff")
            for number, line in enumerate(file, 2):
                if not number % _LINES_PER_UPDATE and bar is not None:
                    done = os.lseek(file.fileno(), 0, os.SEEK_CUR) if bar.total else number
                    bar.update(done - bar.n)
                yield number, line
    except UnicodeError as error:
        # Text is decoded a block ahead of the lines that were handed out.
        ahead = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise _wrong_encoding(path, number + 1 + ahead.count(b"\n"), encoding) from None
    except OSError as error:
        raise unreadable(path, error) from None


def _wrong_encoding(path: Path, line: int, encoding: str) -> InputError:
    return InputError(
        f"{place(path, line)}: this is not {encoding} text. Name its encoding with --encoding, "
        "such as gb18030 (Chinese Windows), cp1252 (Western Windows) or utf-16"
    )
