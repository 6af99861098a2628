"""Exact words: runs of letters and digits, with Chinese cut as jieba cuts it."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from importlib.metadata import version

lazy import jieba
lazy import rjieba

type Cut = Callable[[str], Iterable[str]]

MAX_RUN = 100  # characters; jieba's time grows with the square of a run's length

_HAN = "\u4e00-\u9fd5"  # what jieba takes for Chinese
# Ranges are spelled out because \w grows with the interpreter's Unicode version.
_LETTERS = (
    "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u05ff"  # Latin, Greek, Cyrillic, Hebrew
    "\u0620-\u06d3\u06d5-\u0963\u0966-\u1bff\u1e00-\u1fff"  # Arabic, Indic, Thai, accented
    "\u3041-\u30fa\u30fc\uac00-\ud7a3"  # kana, Hangul
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"  # full-width
)
_RARE_HAN = "\u3400-\u4dbf\u9fd6-\u9fff\U00020000-\U0003ffff"
_RUN = re.compile(f"[{_LETTERS}{_HAN}]{{1,{MAX_RUN}}}|[{_RARE_HAN}]")
_has_han = re.compile(f"[{_HAN}]").search


class Segmenter:
    """`entries` are the lines of jieba user dictionaries: `word [frequency] [tag]`."""

    def __init__(self, entries: Sequence[str] = ()) -> None:
        self._entries = entries

    @property
    def fingerprint(self) -> str:
        """Another release of the library may cut a text into other words."""
        library = "jieba" if self._entries else "rjieba"
        return f"{library}-{version(library)}"

    def words(self, text: str) -> list[str]:
        """The words in order, as they are written."""
        runs = _RUN.findall(text)
        if text.isascii():
            return runs
        words: list[str] = []
        for run in runs:
            words += self._cut(run) if _has_han(run) else (run,)
        return words

    def lower_words(self, text: str) -> list[str]:
        if text.isascii():
            return _RUN.findall(text.lower())
        return [word.lower() for word in self.words(text)]  # jieba's words have case, as in T恤

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each word starts and ends, in code points."""
        spans, end = [], 0
        for word in self.words(text):
            start = text.index(word, end)
            end = start + len(word)
            spans.append((start, end))
        return spans

    @cached_property
    def _cut(self) -> Cut:
        return load_jieba(self._entries) if self._entries else _load_rjieba()


def cut_han(run: str) -> Iterable[str]:
    return _load_rjieba()(run)


def load_jieba(entries: Sequence[str] = ()) -> Cut:
    with warnings.catch_warnings(action="ignore"):  # jieba predates today's Python
        tokenizer = jieba.Tokenizer()
    # Its own `initialize` logs, and trusts a cache file that any user of the machine can write.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    tokenizer.load_userdict(entries)
    cut: Cut = tokenizer.cut
    return cut


@cache
def _load_rjieba() -> Cut:
    """jieba's Rust port: the same words, many times faster."""
    return rjieba.cut
