"""The [[rules]] tables."""

from streamnb.config.section import Name, Section
from streamnb.events import Action, Attrs


class Rule(Section, frozen=True):
    """Sets the action of a message that meets all of the conditions given."""

    action: Action
    authors: tuple[Name, ...] = ()
    attrs: Attrs | None = None
    domains: tuple[Name, ...] = ()
    words: tuple[Name, ...] = ()
    word_files: tuple[Name, ...] = ()  # of more `words`, one a line

    def __post_init__(self) -> None:
        if not (self.authors or self.attrs or self.domains or self.words or self.word_files):
            raise ValueError("a rule needs `authors`, `attrs`, `domains`, `words` or `word_files`")
