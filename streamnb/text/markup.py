"""What a text displays once its HTML, Markdown and BBCode are rendered.

Sites mix the three, and do not say which they use, so all are read at once.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from urllib.parse import unquote

import msgspec

from streamnb.text import hints, tags
from streamnb.text.bbcode import bbcode_tags
from streamnb.text.escapes import Piece, decode
from streamnb.text.html import html_tags
from streamnb.text.links import host_of, site_of
from streamnb.text.markdown import markdown_tags, quoted_lines
from streamnb.text.tags import Tag

# Features that are not words. They have no weight until labels give them one.
MARKS = ("image", "mention", "profile link", "quotation or code")
IMAGE, MENTION, PROFILE, QUOTATION = range(len(MARKS))
type Mark = tuple[int, str]  # one of those, and its host if it has one

_IS_MENTION = re.compile(r"@\S{1,40}").fullmatch
_IS_HASHTAG = re.compile(r"#(\w{1,40})#?").fullmatch
_IS_ADDRESS = re.compile(r"(?:https?://)?[\w-]++(?:\.[\w-]++)++/\S*+", re.ASCII).fullmatch
_IS_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif)(?:\?|\Z)", re.IGNORECASE).search
_IS_SCREENSHOT = re.compile(  # the name that a computer gives one, which becomes its `alt`
    r"(?i)screen ?shot (?:from )?\d{4}-\d\d-\d\d (?:at )?[\d. -]{5,8}(?:\s[AP]M)?(?:\.png)?"
).fullmatch
_FOLDERS = re.compile(r"\A[!-~]*/")
_ADDRESSEE = re.compile(r"@([\w.-]{1,32}+)[,:：]?\s++")
_IGNORED_IN_ADDRESS = dict.fromkeys(b"\t\n\r")  # by browsers
_START = attrgetter("start")
_LEADS_AWAY = re.compile(r"[/\\]{2}|(?!data:|javascript:)[^/\\?#.:]++[.:]", re.IGNORECASE).match


class Display(msgspec.Struct, gc=False):
    own: list[Piece] = []
    quoted: list[Piece] = []
    hidden: list[Piece] = []
    marks: list[Mark] = []
    addresses: list[str] = []
    only_code: bool = True  # in `quoted`, and some of it has several lines


def display(source: str, kinds: int = hints.ANY) -> Display | None:
    """None if the source is displayed as it stands. It has no markup of other `kinds`."""
    if found := find_tags(source, kinds):
        return _Renderer(source).render(found)
    text = decode(source)
    return Display([(text, 0, len(source))]) if text != source else None


def find_tags(source: str, kinds: int = hints.ANY) -> list[Tag]:
    """In the order in which they start."""
    found: list[Tag] = []
    if kinds & hints.MARKDOWN:
        found += markdown_tags(source)
    if kinds & hints.HTML:
        found += html_tags(source)
    if kinds & hints.QUOTED_LINE:
        found += quoted_lines(source)
    if kinds & hints.BBCODE:
        found += bbcode_tags(source)
    if kinds & hints.ADDRESSEE:
        found += _addressees(source)
    found.sort(key=_START)
    return found


def _addressees(source: str) -> Iterator[Tag]:
    """The names with which a reply opens. A later one may well be a way to get in touch."""
    start = 0
    while name := _ADDRESSEE.match(source, start):
        yield from (Tag(*name.span(), tags.MENTION), Tag(*name.span(1), tags.HIDE))
        start = name.end()


def _shows(text: str, address: str) -> bool:
    """Whether a link's text is its address, perhaps cut short."""
    return "." in text and site_of(text) == site_of(address) != ""


def _has_lines(pieces: list[Piece]) -> bool:
    return "\n" in "".join([piece[0] for piece in pieces]).strip()


class _Renderer:
    def __init__(self, source: str) -> None:
        self._source = source
        self._display = Display()
        self._pieces = self._display.own  # or `quoted`, while any is open
        self._open: dict[str, int] = {}  # quotations and code, by their tag's name
        self._quote_starts: list[int] = []  # of the outermost ones, in `quoted`
        self._hidden_in_quotes: list[Piece] = []
        self._link: tuple[Tag, list[Piece], int] | None = None  # and where its text begins

    def render(self, found: list[Tag]) -> Display:
        read_to = 0
        for tag in found:
            if tag.start > read_to:
                self._show(read_to, tag.start)
            if tag.end > read_to:
                read_to = tag.end
            _HANDLERS[tag.effect](self, tag)
        if read_to < len(self._source):
            self._show(read_to, len(self._source))
        if self._link:
            self.close_link(Tag(len(self._source), len(self._source), tags.CLOSE_LINK))
        shown = self._display
        if self._quote_starts and shown.only_code:
            bounds = pairwise([*self._quote_starts, len(shown.quoted)])
            shown.only_code = any(_has_lines(shown.quoted[start:end]) for start, end in bounds)
        if shown.hidden or self._hidden_in_quotes:
            addresses = set(shown.addresses)  # an `alt` or a title often just repeats one
            shown.hidden = [piece for piece in shown.hidden if piece[0] not in addresses]
            shown.quoted += [piece for piece in self._hidden_in_quotes if piece[0] not in addresses]
        return shown

    def _show(self, start: int, end: int) -> None:
        written = self._source[start:end]
        if not self._pieces or self._pieces[-1][0][-1] == "\n":
            written = written.lstrip()
        if text := decode(written):
            self._pieces.append((text, end - len(written), end))

    def replace(self, tag: Tag) -> None:
        if (tag.value and self._pieces) or tag.value.strip():
            self._pieces.append((tag.value, tag.start, tag.end))

    def break_line(self, tag: Tag) -> None:
        if self._pieces and self._pieces[-1][0][-1] != "\n":
            self._pieces.append(("\n", tag.start, tag.start))

    def hide(self, tag: Tag) -> None:
        text = decode(self._source[tag.start : tag.end])
        if not _IS_SCREENSHOT(text):
            self._hide((text, tag.start, tag.end))

    def open_quote(self, tag: Tag) -> None:
        if tag.effect == tags.OPEN_QUOTE:
            self.break_line(tag)
        if not self._open:
            self._quote_starts.append(len(self._display.quoted))
        self._open[tag.value] = self._open.get(tag.value, 0) + 1
        self._display.only_code &= tag.effect == tags.OPEN_CODE
        self._pieces = self._display.quoted
        self.break_line(tag)
        self._display.marks.append((QUOTATION, ""))

    def close_quote(self, tag: Tag) -> None:
        """Pasted code may hold any closing tag, so each closes only its own kind."""
        if (depth := self._open.pop(tag.value, 0)) > 1:
            self._open[tag.value] = depth - 1
        if not self._open:
            self._pieces = self._display.own

    def open_link(self, tag: Tag) -> None:
        self.close_link(tag)
        self._link = (tag, self._pieces, len(self._pieces))

    def close_link(self, closing: Tag) -> None:
        """A link is read as its text and then its address, as it would be written in prose."""
        if not self._link:
            return
        (opening, pieces, first), self._link = self._link, None
        address, text = self._address(opening), "".join([piece[0] for piece in pieces[first:]])
        if _IS_MENTION(text):
            self._hide((text, pieces[first][1], pieces[-1][2]))
            del pieces[first:]
            self._display.marks.append((MENTION, host_of(address)))
        elif (topic := _IS_HASHTAG(text)) and topic[1].lower() in address.lower():
            self._display.marks.append((MENTION, host_of(address)))
        elif not text and _IS_IMAGE(address):  # a thumbnail's link to the whole picture
            self._display.marks.append((IMAGE, host_of(address)))
        elif address and not _shows(text, address):
            if _IS_ADDRESS(text):  # with a shortener behind it, this is still one link
                self._hide((text, pieces[first][1], pieces[-1][2]))
                del pieces[first:]
            pieces.append((f" {address} ", opening.start, closing.end))

    def image(self, tag: Tag) -> None:
        self._display.marks.append((IMAGE, host_of(self._address(tag))))

    def mention(self, _tag: Tag) -> None:
        self._display.marks.append((MENTION, ""))

    def _address(self, tag: Tag) -> str:
        """Empty for a place on the same site."""
        written = decode(tag.value).strip().translate(_IGNORED_IN_ADDRESS)
        leads_away = _LEADS_AWAY(written)
        if (tag.effect == tags.IMAGE or not leads_away) and (
            " " in written or not written.isascii()
        ):
            self._hide((_FOLDERS.sub("", written), tag.start, tag.end))
        if not leads_away:
            return ""
        address = "http:" + written if written[0] in "/\\" else written
        self._display.addresses.append(address)
        return unquote(address)

    def _hide(self, piece: Piece) -> None:
        if piece[0] and self._open:
            self._hidden_in_quotes += (" ", piece[1], piece[1]), piece
        elif piece[0]:
            self._display.hidden += piece, (" ", piece[2], piece[2])


_HANDLERS = {
    tags.REPLACE: _Renderer.replace,
    tags.BREAK: _Renderer.break_line,
    tags.HIDE: _Renderer.hide,
    tags.OPEN_QUOTE: _Renderer.open_quote,
    tags.OPEN_CODE: _Renderer.open_quote,
    tags.CLOSE_QUOTE: _Renderer.close_quote,
    tags.OPEN_LINK: _Renderer.open_link,
    tags.CLOSE_LINK: _Renderer.close_link,
    tags.IMAGE: _Renderer.image,
    tags.MENTION: _Renderer.mention,
}
