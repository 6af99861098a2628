"""From labels as files spell them to classes."""

from collections.abc import Iterable, Mapping, Sequence

from streamnb.errors import InvalidEntryError
from streamnb.events import match_class

HAM_AND_SPAM = ("ham", "spam")
MAX_FOUND_CLASSES = 100  # a column with more values than this is not one of labels
MAX_CLASS_LENGTH = 64

_CLEAN_WORDS = {"ham", "0", "0.0", "false", "no", "clean", "legit", "legitimate", "normal", "ok"}
_CLEAN_WORDS |= {"not spam", "not_spam", "non-spam", "nonspam", "否", "正常"}
_SPAM_WORDS = {"spam", "1", "1.0", "true", "yes", "junk", "是", "垃圾"}
_MEANING = dict.fromkeys(_CLEAN_WORDS, 0) | dict.fromkeys(_SPAM_WORDS, 1)
_NAMELESS = {"0", "1", "0.0", "1.0"}


def is_class_word(cell: str) -> bool:
    """Whether this is one of the usual ways to write "clean" or "spam"."""
    return _key(cell) in _MEANING


class LabelNames:
    """Gives each spelling of a label a number as it is met, and at the end a class."""

    def __init__(self, classes: Sequence[str] | None, label_map: Mapping[str, str]) -> None:
        self._given = classes
        self._map = {_key(label): name for label, name in label_map.items()}
        self._numbers: dict[str, int] = {}
        self._found: dict[str, str] = {}  # the first spelling of each name, by its key

    def number(self, label: str) -> int:
        if label not in self._numbers:
            if self._given:
                self._match(label, self._given)
            else:
                self._find(self._renamed(label))
            self._numbers[label] = len(self._numbers)
        return self._numbers[label]

    @property
    def classes(self) -> tuple[str, ...]:
        """Those given, or else those found, with the clean class first."""
        if self._given:
            return tuple(self._given)
        if self._found.keys() <= {*HAM_AND_SPAM, *_NAMELESS}:
            return HAM_AND_SPAM
        keys = sorted(self._found, key=lambda key: (_MEANING.get(key) != 0, key == "spam", key))
        return tuple(key if key in HAM_AND_SPAM else self._found[key] for key in keys)

    def class_indices(self) -> list[int]:
        """For each number that was given out, its place in `classes`."""
        classes = self.classes
        return [classes.index(self._match(label, classes)) for label in self._numbers]

    def translations(self) -> Iterable[str]:
        """The labels that were read as a class of another name."""
        read_as = {_key(label): self._match(label, self.classes) for label in self._numbers}
        return (
            f"{key!r} read as {name}" for key, name in sorted(read_as.items()) if key != _key(name)
        )

    def _renamed(self, label: str) -> str:
        return self._map.get(_key(label), label.strip())

    def _match(self, label: str, classes: Sequence[str]) -> str:
        name = self._renamed(label)
        try:
            return match_class(name, classes)
        except InvalidEntryError:
            if len(classes) == 2 and is_class_word(name):
                meant = _MEANING[_key(name)]
                # Classes named the other way round keep the meaning of their names.
                return classes[1 - meant if _MEANING.get(_key(classes[0])) else meant]
            raise _bad_label(name, f"is not one of {', '.join(classes)}") from None

    def _find(self, name: str) -> None:
        if len(name) > MAX_CLASS_LENGTH or not name.isprintable():
            raise _bad_label(name, "cannot be the name of a class")
        if _key(name) not in self._found and len(self._found) == MAX_FOUND_CLASSES:
            raise _bad_label(name, f"makes more than {MAX_FOUND_CLASSES} classes")
        self._found.setdefault(_key(name), name)


def _key(label: str) -> str:
    return label.strip().casefold()


def _bad_label(label: str, problem: str) -> InvalidEntryError:
    return InvalidEntryError(
        "unknown_class",
        f"label {label[:MAX_CLASS_LENGTH]!r} {problem}. Say what it means with "
        "--label-map LABEL=CLASS, or choose another column with --label-column",
    )
