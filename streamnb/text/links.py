"""The hosts that a text links to.

Where a link starts and ends in prose is a matter of opinion, so a text is read twice: as a
browser reads whatever follows a scheme, and as a person picks out dotted names. Both readings
count. No pattern here goes over a character more than a few times.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import ada_url
import regex

UNKNOWN = ""  # the host of a link that does not resolve, or that programs disagree on
MAX_HOST = 253  # characters, by DNS's rules

# Chinese has no spaces, so only this list tells the end of a host from the next words. These
# are the top-level domains in Han characters, from IANA's root zone.
_HAN_TOP = (
    "世界|中信|中国|中國|中文网|亚马逊|企业|佛山|信息|健康|八卦|公司|公益|台湾|台灣|商城|商店|"
    "商标|嘉里大酒店|嘉里|在线|大拿|天主教|娱乐|家電|广东|微博|慈善|我爱你|手机|招聘|政务|政府|"
    "新加坡|新闻|时尚|書籍|机构|淡马锡|游戏|澳門|澳门|点看|移动|组织机构|网址|网店|网站|网络|联通|"
    "臺灣|谷歌|购物|通販|集团|電訊盈科|飞利浦|食品|餐厅|香格里拉|香港"
)
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_LETTER = rf"[[\p{{Alphabetic}}\p{{Mark}}{_INVISIBLE}]--\p{{Han}}]"
_WORD = rf"[{_LETTER}\p{{Number}}_＿\-－]"
_SCHEME = r"(?:(?i:https?|ftp|wss?):[/\\]*+|:[/\\]{2,}+)"


def _pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.VERSION1 | regex.VERBOSE | regex.DOTALL)


# Hints spare the patterns below, which are slow to pass over prose. Each match of theirs has one.
_NO_LETTER = r"\x00-@\[-`{-\x7f\u4e00-\u9fff，。！？"
_MAY_LINK = re.compile(
    rf"[.．。｡:](?:(?<=:)(?:(?<=[pPsSſ]:)|[/\\]{{2}})"  # a scheme
    rf"|(?<!:)(?:[^{_NO_LETTER}]{{2}}|{_HAN_TOP}|\d++[.．。｡]\d++[.．。｡]\d))"  # the end of a host
).search
_MAY_BE_DISGUISED = re.compile(r"[点點\u202e\])}）】Dd](?:(?<![Dd])|(?<=\s.)[Oo][Tt]\s)").search
_MAY_SPELL_DOT = re.compile(
    r"[点點.。Dd](?:(?<=[点點])(?![\u4e00-\u9fff，。])|(?<=[.。]) ?[\])}）】]|(?<=[Dd])[Oo][Tt])"
).search

# It ends where another link begins, which takes a colon.
_AUTHORITY = _pattern(rf"{_SCHEME} ([^\s/\\?\#:]++(?!:) | (?:(?!{_SCHEME})[^\s/\\?\#])++)")
_HOST_OF_URL = _pattern(
    rf"""
      \[ [^\]]*+ \]                                         # IPv6
    | [^:<>|\[\]]* [.。] (?:{_LETTER}{_WORD}*+|{_HAN_TOP})   # up to the last top-level domain
    | {_WORD}++ (?:[.。]{_WORD}++)*+                        # IPv4 in any notation, or one word
    """
)
_DOTTED = _pattern(
    rf"""
      :// [A-Za-z0-9_.~%:+\-]*+ @                           # a user's name is no host
    | (?P<name>
        (?: (?<!{_WORD}) {_WORD}++ | (?<!\p{{Han}}) \p{{Han}}++ (?=\.) )
        (?: [.。] (?:{_WORD}++|\p{{Han}}++) )++
      )
      (?P<mailbox> @ (?={_WORD}++\.{_WORD}) )?
    """
)
# Forwards from one top-level domain to the next: backing up to the last takes quadratic time.
_HOST_OF_NAME = _pattern(
    rf"""
      (?: .*? [.。] (?:(?i:xn--){_WORD}++|{_LETTER}{{2,}}+|{_HAN_TOP}) )++
    | \d++ (?:[.。]\d++){{3}}
    """
)
# Only what is plainly a path: a name after a comma or a bracket is a link of its own.
_PORT_AND_PATH = _pattern(r"\.? (?::[0-9]*+)? (?:[/\\?\#] [A-Za-z0-9/\\?\#_.~%=&+:@\-]*+)?")
_PROSE = _pattern(r"[。\p{Han}]++")
_SPELLED_DOT = _pattern(
    r"""(?i) (?<=[\p{Latin}\d]) (?:
        \ ?[\[({（【]\ ?(?:[.。点點]|dot)\ ?[\])}）】]\ ? | \p{Zs}dot\p{Zs} | \ ?[点點]\ ?
    ) (?=[\p{Latin}\d])"""
)
_OVERRIDDEN = _pattern(r"\u202e ([^\u202c\n]*+)")  # displayed from right to left
_HAN = _pattern(r"\p{Han}")
_INVISIBLES = _pattern(rf"{_INVISIBLE}++")
_DELIMITER = _pattern(r"[\s/\\?\#@] | :[^\]]*+\Z")


class Links(NamedTuple):
    hosts: set[str]  # where the links lead
    guesses: set[str]  # where they lead if words were glued to them


def find_links(text: str) -> Links:
    """Hosts are as `resolve` gives them.

    >>> sorted(find_links("请看example.com，或 https://example.com@Evil.test:8080/a.html").hosts)
    ['evil.test', 'example.com']
    """
    links = Links(set(), set())
    if not _MAY_LINK(text):
        return links
    text = " ".join(filter(_MAY_LINK, text.split(" ")))
    links.hosts.update(map(_host_of_url, _AUTHORITY.findall(text)))
    for name, path in _dotted_names(text.replace("．", ".").replace("｡", "。")):
        visible = _INVISIBLES.sub("", name)
        links.hosts.update(map(resolve, {name, visible}))
        links.guesses.update(map(resolve, _unglued(visible)))
        if "\\" in path:  # a slash to a browser; to Markdown, part of the host or the user's name
            links.hosts.add(UNKNOWN)
    return links


def host_of(address: str) -> str:
    """The host of one address, which may lack its scheme."""
    authority = _AUTHORITY.match(address) or _AUTHORITY.match(f"://{address.strip()}")
    if not authority:
        return UNKNOWN
    return (_recent_host if len(authority[1]) <= MAX_HOST else _host_of_url)(authority[1])


def site_of(address: str) -> str:
    return host_of(address).removeprefix("www.")


def spelled_hosts(text: str) -> set[str]:
    """The hosts that a reader could make out, but that no program would link to."""
    if not _MAY_BE_DISGUISED(text):
        return set()
    in_order = _OVERRIDDEN.sub(lambda run: f" {run[1][::-1]} ", text)
    plain = in_order if in_order.isascii() else _INVISIBLES.sub("", in_order)
    if _MAY_SPELL_DOT(plain):
        plain = _SPELLED_DOT.sub(".", plain)
    if plain == text:
        return set()
    links = find_links(plain)
    return links.hosts | links.guesses


def resolve(host: str) -> str:
    """A host as a browser looks it up: lower case, punycode, an address in its usual form.

    >>> resolve("Bücher．Example."), resolve("0xC0.0.2.1")
    ('xn--bcher-kva.example', '192.0.2.1')
    """
    return _parse_host(host) if len(host) <= MAX_HOST else UNKNOWN


@lru_cache(maxsize=4096)
def _parse_host(host: str) -> str:
    if _DELIMITER.search(host):
        return UNKNOWN
    try:
        return ada_url.URL(f"http://{host}/").hostname.rstrip(".")
    except ValueError:
        return UNKNOWN


def _host_of_url(authority: str) -> str:
    written = _INVISIBLES.sub("", unquote(authority.rpartition("@")[2]))
    # Normalising can take quadratic time, and what lies this far out is prose.
    host = _HOST_OF_URL.match(unicodedata.normalize("NFKC", written[: 2 * MAX_HOST]))
    return resolve(host[0].rstrip("_-")) if host else UNKNOWN


_recent_host = lru_cache(maxsize=4096)(_host_of_url)


def _dotted_names(text: str) -> Iterator[tuple[str, str]]:
    """Each name that could be a host, with the port and path that follow it."""
    position = 0
    while dotted := _DOTTED.search(text, position):
        position = dotted.end()
        if not dotted["name"] or dotted["mailbox"]:
            continue
        if host := _HOST_OF_NAME.match(dotted["name"].lstrip("_-")):
            path = _PORT_AND_PATH.match(text, position)
            assert path, "it matches the empty string"
            position = path.end()
            yield host[0], path[0]


def _unglued(name: str) -> Iterator[str]:
    """The shorter hosts inside a name that runs into Chinese text at either end."""
    if name.isascii():
        return
    for piece in _PROSE.split(name):
        if host := _HOST_OF_NAME.match(piece.strip(".")):
            yield host[0]
    for character in _HAN.finditer(name[-63:]):  # the length of a label
        yield character.string[character.start() :]
