"""A message as its readers see it: a body, and the asides that stand around it."""

from operator import attrgetter

import msgspec

from streamnb.events import BYLINE, Message
from streamnb.text.escapes import Piece, decode
from streamnb.text.links import site_of
from streamnb.text.markup import PROFILE, Display, Mark

MOST_PARTS = 5
_MOST_MARKS = 8

byline_of = attrgetter(*BYLINE)


class Part(msgspec.Struct, gc=False):
    text: str
    field: str = "text"  # of the message
    pieces: list[Piece] | None = None  # where `text` came from, unless it is the field itself
    is_quoted: bool = False  # or code: it may not be the author's own
    is_listing: bool = False  # several lines of code, such as a log

    @property
    def is_vouched_for(self) -> bool:
        """By a clean label on its post. A reply may quote spam in order to warn of it."""
        return self.is_listing or not self.is_quoted


class Post(msgspec.Struct, gc=False):
    body: Part
    asides: list[Part]  # the title, the nickname, quotations with code, and hidden text
    marks: list[Mark]
    addresses: list[str]  # behind its links and images

    @property
    def parts(self) -> list[Part]:
        return [self.body, *self.asides]

    @property
    def has_quotation(self) -> bool:
        return any(part.is_quoted for part in self.parts)

    @property
    def is_only_asides(self) -> bool:
        return bool(self.asides) and not (self.body.text or self.marks)


def build_post(message: Message, shown: Display | None, *, markup: bool) -> Post:
    """`shown` is the display of its text, if that has any markup."""
    if shown:
        marks = list(dict.fromkeys(shown.marks))[:_MOST_MARKS] if shown.marks else []
        post = Post(_join(shown.own), [], marks, shown.addresses)
        if shown.quoted:
            quoted = _join(shown.quoted)
            quoted.is_quoted, quoted.is_listing = True, shown.only_code and "\n" in quoted.text
            post.asides.append(quoted)
        if shown.hidden and (hidden := _join(shown.hidden)).text:
            post.asides.append(hidden)
    else:
        post = Post(Part(message.text), [], [], [])
    for field, written in (("title", message.title), ("author_name", message.author_name)):
        if written:
            text = decode(written) if markup else written
            post.asides.append(Part(text, field, [(text, 0, len(written))]))
    if message.author_url:
        post.marks.append((PROFILE, site_of(message.author_url)))
    if not post.body.text:
        _promote_aside(post)
    return post


def _join(pieces: list[Piece]) -> Part:
    return Part("".join([piece[0] for piece in pieces]).rstrip(), "text", pieces)


def _promote_aside(post: Post) -> None:
    """A post that is only a quotation or a title is judged as that."""
    for aside in post.asides:
        if aside.is_quoted or aside.field == "title":
            post.asides.remove(aside)
            post.body = aside
            return
