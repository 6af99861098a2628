"""From a path to text."""

import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamnb.errors import InputError
from streamnb.files.rows import STDIN, place

Lines = Iterator[tuple[int, str]]

_LINES_PER_UPDATE = 2048
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".zip", ".gz", ".bz2", ".xz", ".zst")


def read_text(path: Path, encoding: str) -> str:
    return "".join(line for _, line in read_lines(path, encoding))


def read_lines(
    path: Path, encoding: str, bar: "tqdm[Any] | None" = None
) -> Generator[tuple[int, str]]:
    """Each line with its number from 1. Every kind of line ending becomes a line feed.

    A `bar` with a total counts bytes, and one without counts lines.
    """
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{place(path)} is not a text file: unpack it, or save it as CSV")
    number = 0
    try:
        opened = sys.stdin.fileno() if path == STDIN else path
        with open(opened, encoding=encoding, closefd=path != STDIN) as file:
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
        raise InputError(f"cannot read {place(path)}: {error.strerror}") from None


def _wrong_encoding(path: Path, line: int, encoding: str) -> InputError:
    name = "UTF-8" if encoding == "utf-8-sig" else encoding
    return InputError(
        f"{place(path, line)}: this is not {name} text. Name the file's encoding with --encoding, "
        "such as gb18030 (Chinese Windows), cp1252 (Western Windows) or utf-16"
    )
