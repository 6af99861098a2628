"""All that a text may display, in its order, so that no markup inside a word cuts it in two."""

import re

from streamnb.text.escapes import decode
from streamnb.text.markup import find_tags
from streamnb.text.tags import BREAK, EFFECTS, OPEN_QUOTE, REPLACE

# The model reads a stray tag as prose, since many sites escape it. Others show nothing of it. A
# browser ends one at the first ">" outside its values, and Markdown lets no "<" into one.
_NAME = r"(?P<name>/?[a-zA-Z][^\s/{}>]*+)".format
_TO_A_BROWSER = (
    rf"""<(?:{_NAME("")}(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+|(?!!--)[!?/][^>]*+)>?"""
)
_TO_MARKDOWN = rf"<{_NAME('<')}[^<>]*+>"
_ANY_TAG = (re.compile(_TO_A_BROWSER), re.compile(_TO_MARKDOWN))
_BETWEEN_READINGS = "\n。\n"  # no word or phrase runs across this


def running_text(source: str) -> str:
    """With its stray tags as prose, and then without them in each way that differs."""
    text = _read(source)
    if "<" not in text:
        return text
    others = (_read(pattern.sub(_bare_tag, source)) for pattern in _ANY_TAG)
    return _BETWEEN_READINGS.join(dict.fromkeys([text, *others]))


def _bare_tag(tag: re.Match[str]) -> str:
    if not tag[0].endswith(">"):
        return tag[0]
    name = (tag["name"] or "").lower()
    return f"<{name}>" if name.lstrip("/") in EFFECTS else ""


def _read(source: str) -> str:
    texts, read_to = [], 0
    for tag in find_tags(source):
        texts.append(decode(source[read_to : tag.start]))
        if tag.effect == REPLACE:
            texts.append(tag.value)
        elif tag.effect in (BREAK, OPEN_QUOTE) and tag.value not in ("q", "span"):
            texts.append("\n")
        read_to = max(read_to, tag.end)
    return "".join(texts) + decode(source[read_to:])
