"""Find the tags of BBCode."""

import re
from collections.abc import Iterator

from streamnb.text.tags import (
    EFFECTS,
    HIDE,
    IMAGE,
    INLINE,
    MENTION,
    OPEN_LINK,
    QUOTING,
    Tag,
    closed_names,
)

_UID = r"(?::[mou](?=:))?(?::[a-z0-9]{5,8})?"  # phpBB stores one in each tag
_SOURCE = r"""
    (?:https?(?::|&\#58;)//|//|data:image/|[a-z0-9-]++(?:\.[a-z0-9-]++)++/)[^\s\[\]]*+
  | (?u:[\w./%-]{1,100})\.(?:png|jpe?g|gif|webp|avif|mp4)(?:\?[\w=&]*+)?
  | [\w-]{0,12}+ | [a-z0-9:/]{1,40}+  # an attachment's or a video's id
"""
_BBCODE = re.compile(
    rf"""\[(?:
        (?P<media>img|attach|attachimg|video|media|youtube){_UID}(?:[=\ ](?P<caption>[^\[\]]*+))?\]
        \s*+(?P<address>{_SOURCE})\s*+\[/(?P=media){_UID}\]
      | (?P<person>user|mention|member)(?:[=\ ][^\[\]]{{0,40}}+)?\]
        (?P<mention>[^\[\]]{{1,40}}+)\[/(?P=person)\]
      | (?P<closing>/?)(?P<name>[a-z][a-z0-9]*+|\*)(?:[=\ ](?P<option>[^\[\]\n]*?))?{_UID}\]
    )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# A size, a colour, or whom a quotation is from and in which post.
_BBCODE_SETTING = re.compile(
    r'(?:author=)?"?[\w#.%-]{0,24}"?(?: link=\S++)?(?:[,; ] ?(?:\w+[:=] ?)?(?:\d+|true))*+"?', re.A
)


def bbcode_tags(text: str) -> Iterator[Tag]:
    """Square brackets are common in prose, so a tag counts only if the text also closes one."""
    if "[/" not in text:
        return
    closed = closed_names(text)
    if "list" in closed:
        closed.add("*")
    for found in _BBCODE.finditer(text):
        media, caption, address, person, _, closing, name, option = found.groups()
        start, end = found.span()
        if media:
            yield Tag(start, end, IMAGE, address)
            if caption:
                yield Tag(*found.span("caption"), HIDE)
        elif person:
            yield Tag(start, end, MENTION)
            yield Tag(*found.span("mention"), HIDE)
        elif (name := name.lower()) in closed:
            effect = EFFECTS.get(name, INLINE)[bool(closing)]
            if effect == OPEN_LINK:
                yield Tag(start, end, effect, (option or "").strip("\"'"))
                continue
            yield Tag(start, end, effect, name if effect in QUOTING else "")
            if not (closing or name in EFFECTS):
                yield Tag(*found.span("name"), HIDE)
            if option and not _BBCODE_SETTING.fullmatch(option):
                yield Tag(*found.span("option"), HIDE)
