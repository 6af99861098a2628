"""The operator's files of words: for rules, stop words and dictionaries."""

from collections.abc import Sequence
from pathlib import Path

from streamnb.errors import InputError


def read_word_lists(setting: str, paths: Sequence[str]) -> list[str]:
    """The entries of the files that a setting names, one a line."""
    lines: list[str] = []
    for path in paths:
        try:
            lines += Path(path).read_text(encoding="utf-8-sig").splitlines()
        except (OSError, ValueError) as error:
            raise InputError(f"`{setting}`: cannot read {path} as UTF-8 text: {error}") from None
    return [line.strip() for line in lines if line.strip()]
